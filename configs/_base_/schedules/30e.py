train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=30, val_interval=1000)
# The last epoch is scored on the test set, unless a config gives a val_dataloader.
val_cfg = dict(type="ValLoop")
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=1e-4, fused=True),
    clip_grad=dict(max_norm=0.1),
)
param_scheduler = [dict(type="MultiStepLR", milestones=[20], gamma=0.2)]
auto_scale_lr = dict(enable=False, base_batch_size=16)
