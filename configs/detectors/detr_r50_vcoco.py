_base_ = "detr_r50_hico.py"

data_root = "data/v-coco"
dataset = "vcoco"
vocabulary = "vcoco"
