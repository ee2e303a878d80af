# Fully supervised.
_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/vcoco.py",
    "../_base_/models/camlq_swinl.py",
    "../_base_/teachers/caclip_vit-b16.py",
    "../_base_/schedules/30e.py",
]

model = dict(
    proposals=dict(weights="checkpoints/h-defm-detr-swinL-dp0-mqs-lft-iter-2stg-vcoco.pth")
)
teacher = dict(calibration=dict(epochs=27))
