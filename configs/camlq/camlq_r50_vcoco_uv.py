# The paper's 10 unseen verbs.
_base_ = "camlq_r50_vcoco.py"

split = "uv"
