# UV as most other work has it: 20 verbs.
_base_ = "camlq_r50_hico.py"

split = "uv"
