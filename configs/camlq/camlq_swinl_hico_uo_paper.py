# The paper's UO, whose detector was fine-tuned on the unseen objects' boxes too.
_base_ = "camlq_swinl_hico.py"

split = "uo"
allow_detector_leak = True
