_base_ = ["../detectors/detr_r50.py", "camlq.py"]

model = _base_.pop("camlq")
