_base_ = ["../detectors/dino_swinl.py", "camlq.py"]

model = _base_.pop("camlq")
