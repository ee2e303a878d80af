# Raw CLIP ViT-B/16 as the teacher.
_base_ = "../camlq_swinl_vcoco_uv.py"

teacher = dict(model=dict(adapter_ratio=0))
