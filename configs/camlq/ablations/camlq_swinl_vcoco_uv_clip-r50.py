# Raw CLIP R50 as the teacher.
_base_ = "../camlq_swinl_vcoco_uv.py"

teacher = dict(model=dict(clip=dict(architecture="RN50-quickgelu"), adapter_ratio=0))
