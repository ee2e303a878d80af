_base_ = "../camlq_swinl_vcoco_uv.py"

teacher = dict(calibration=dict(epochs=10))
