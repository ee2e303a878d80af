# Sees no box of the 12 unseen objects.
_base_ = "detr_r50_hico.py"

split = "uo"
