# Raw CLIP ViT-B/16 as the teacher.
_base_ = "../camlq_swinl_hico_uc.py"

teacher = dict(model=dict(adapter_ratio=0))
