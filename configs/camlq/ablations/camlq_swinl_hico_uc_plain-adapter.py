# The teacher as the authors' code has it: no residual, and unseen prompts as negatives.
_base_ = "../camlq_swinl_hico_uc.py"

teacher = dict(model=dict(adapter_ratio=1, unseen_as_negatives=True))
