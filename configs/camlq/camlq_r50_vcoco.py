# Fully supervised.
_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/vcoco.py",
    "../_base_/models/camlq_r50.py",
    "../_base_/teachers/caclip_vit-b16.py",
    "../_base_/schedules/30e.py",
]

model = dict(proposals=dict(weights="checkpoints/detr-r50-vcoco.pth"))
teacher = dict(calibration=dict(epochs=27))
