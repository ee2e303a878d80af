_base_ = "caclip_vit-b16_vcoco.py"

split = "uv"
