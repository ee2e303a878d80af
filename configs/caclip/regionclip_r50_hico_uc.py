# RegionCLIP's region-text matching, for Figure 1. Nothing is calibrated.
_base_ = "caclip_vit-b16_hico_uc.py"

teacher = dict(
    model=dict(
        clip=dict(
            architecture="RN50-quickgelu", weights="checkpoints/regionclip_pretrained-cc_rn50.pth"
        ),
        adapter_ratio=0,
    )
)
