# The paper's UV: 22 verbs.
_base_ = "camlq_r50_hico.py"

split = "ua"
