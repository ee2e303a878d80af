_base_ = "caclip_vit-b16_hico_uc.py"

teacher = dict(model=dict(clip=dict(architecture="RN50-quickgelu")))
