_base_ = "30e.py"

train_cfg = dict(max_epochs=12)
optim_wrapper = dict(optimizer=dict(lr=3e-4))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.04, by_epoch=False, end=100),
    dict(type="CosineAnnealingLR", by_epoch=False, begin=0),
]
auto_scale_lr = dict(base_batch_size=4)
