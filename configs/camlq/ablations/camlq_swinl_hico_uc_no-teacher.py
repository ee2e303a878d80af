# Both spatial priors and no teacher: unseen classes are negatives.
_base_ = "../camlq_swinl_hico_uc.py"

teacher = None
