_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/vcoco-mini.py",
    "../_base_/teachers/caclip_vit-b32_mini.py",
]

runner_type = "CalibrationRunner"
split = "uv"
