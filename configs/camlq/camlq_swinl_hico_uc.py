# The paper's UC.
_base_ = "camlq_swinl_hico.py"

split = "uc0"
