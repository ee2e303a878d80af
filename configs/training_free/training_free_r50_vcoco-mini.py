_base_ = "training_free_r50.py"

data_root = "data/vcoco_mini"
dataset = "jsonl"
vocabulary = "vcoco"
test_evaluator = dict(protocols=["verb"])
