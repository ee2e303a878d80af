_base_ = "hico.py"

data_root = "data/v-coco"
dataset = "vcoco"
vocabulary = "vcoco"
test_evaluator = dict(protocols=["vcoco-s1", "vcoco-s2"])
