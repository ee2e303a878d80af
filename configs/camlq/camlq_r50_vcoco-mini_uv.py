_base_ = "camlq_r50_vcoco-mini.py"

split = "uv"
