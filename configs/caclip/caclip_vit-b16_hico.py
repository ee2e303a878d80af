_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/hico.py",
    "../_base_/teachers/caclip_vit-b16.py",
]

runner_type = "CalibrationRunner"
