# Unseen objects, on a COCO detector: the fine-tuned one saw those objects' boxes in HICO-DET.
_base_ = "camlq_r50_hico.py"

split = "uo"
model = dict(proposals=dict(weights="coco"))
