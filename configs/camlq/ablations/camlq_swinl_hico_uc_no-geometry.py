# Eq. 6 as printed, without the pair's geometry.
_base_ = "../camlq_swinl_hico_uc.py"

model = dict(encoder=dict(geometry=False))
