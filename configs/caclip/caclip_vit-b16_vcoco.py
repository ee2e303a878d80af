_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/vcoco.py",
    "../_base_/teachers/caclip_vit-b16.py",
]

runner_type = "CalibrationRunner"
teacher = dict(calibration=dict(epochs=27))
