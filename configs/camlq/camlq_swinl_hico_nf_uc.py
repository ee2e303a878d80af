# The paper's NF-UC.
_base_ = "camlq_swinl_hico.py"

split = "nf_uc"
