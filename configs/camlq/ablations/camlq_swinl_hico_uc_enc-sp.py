# Spatial priors in the encoder only; no teacher.
_base_ = "../camlq_swinl_hico_uc.py"

teacher = None
model = dict(head=dict(spatial_prior=False))
