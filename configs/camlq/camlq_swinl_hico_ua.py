# The paper's UV: 22 verbs.
_base_ = "camlq_swinl_hico.py"

split = "ua"
