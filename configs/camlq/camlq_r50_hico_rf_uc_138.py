# The paper's RF-UC: all 138 rare classes.
_base_ = "camlq_r50_hico.py"

split = "rf_uc_138"
