_base_ = "camlq_plus_r50_vcoco-mini.py"

split = "uv"
