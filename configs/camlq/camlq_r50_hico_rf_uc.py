# RF-UC as most other work has it: 120 rare classes.
_base_ = "camlq_r50_hico.py"

split = "rf_uc"
