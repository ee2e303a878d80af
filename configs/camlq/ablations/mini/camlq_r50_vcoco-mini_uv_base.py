# No spatial priors and no teacher.
_base_ = "../../camlq_r50_vcoco-mini_uv.py"

teacher = None
model = dict(encoder=dict(spatial_prior=False, geometry=False), head=dict(spatial_prior=False))
