# Sees no box of the 12 unseen objects.
_base_ = "dino_swinl_hico.py"

split = "uo"
