# The paper's NF-UC.
_base_ = "camlq_r50_hico.py"

split = "nf_uc"
