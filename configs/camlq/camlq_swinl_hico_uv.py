# UV as most other work has it: 20 verbs.
_base_ = "camlq_swinl_hico.py"

split = "uv"
