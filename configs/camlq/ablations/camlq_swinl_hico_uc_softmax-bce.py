# The paper's words: calibrate with binary cross-entropy after the softmax.
_base_ = "../camlq_swinl_hico_uc.py"

teacher = dict(model=dict(loss="softmax_bce"))
