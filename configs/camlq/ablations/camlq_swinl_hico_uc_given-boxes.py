# Oracle boxes: the annotated ones, in training and in testing.
_base_ = "../camlq_swinl_hico_uc.py"

model = dict(selector=dict(type="GivenBoxes"))
