# The paper's UC.
_base_ = "camlq_r50_hico.py"

split = "uc0"
