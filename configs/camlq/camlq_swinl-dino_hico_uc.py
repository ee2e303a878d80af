# On mmdet's COCO DINO Swin-L, or one fine-tuned with configs/detectors.
_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/hico.py",
    "../_base_/models/camlq_swinl-dino.py",
    "../_base_/teachers/caclip_vit-b16.py",
    "../_base_/schedules/30e.py",
]

split = "uc0"
