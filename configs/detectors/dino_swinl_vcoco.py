_base_ = "dino_swinl_hico.py"

data_root = "data/v-coco"
dataset = "vcoco"
vocabulary = "vcoco"
