_base_ = "../camlq_swinl_hico_uc.py"

teacher = dict(calibration=dict(epochs=15))
