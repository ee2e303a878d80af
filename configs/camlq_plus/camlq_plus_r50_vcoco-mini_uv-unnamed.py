# Training knows the unseen verbs not even by name. Testing gives them as phrases.
_base_ = "camlq_plus_r50_vcoco-mini_uv.py"

train_dataloader = dict(dataset=dict(hide_unseen_names=True))
val_cfg = None
