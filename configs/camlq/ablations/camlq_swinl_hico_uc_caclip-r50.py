# CaCLIP R50 as the teacher.
_base_ = "../camlq_swinl_hico_uc.py"

teacher = dict(model=dict(clip=dict(architecture="RN50-quickgelu")))
