# RegionCLIP R50 as the teacher. Its file is in microsoft/RegionCLIP's model zoo.
_base_ = "../camlq_swinl_vcoco_uv.py"

teacher = dict(
    model=dict(
        clip=dict(
            architecture="RN50-quickgelu", weights="checkpoints/regionclip_pretrained-cc_rn50.pth"
        ),
        adapter_ratio=0,
    )
)
