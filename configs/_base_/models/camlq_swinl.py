_base_ = ["../detectors/h_deformable_detr_swinl.py", "camlq.py"]

model = _base_.pop("camlq")
model.phi = 0.37
