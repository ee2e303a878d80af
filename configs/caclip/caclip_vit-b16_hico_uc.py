_base_ = "caclip_vit-b16_hico.py"

split = "uc0"
