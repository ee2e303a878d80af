# RF-UC as most other work has it: 120 rare classes.
_base_ = "camlq_swinl_hico.py"

split = "rf_uc"
