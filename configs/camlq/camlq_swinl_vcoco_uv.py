# The paper's 10 unseen verbs.
_base_ = "camlq_swinl_vcoco.py"

split = "uv"
