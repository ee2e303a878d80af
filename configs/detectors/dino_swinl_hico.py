_base_ = ["../_base_/detectors/dino_swinl.py", "../_base_/detectors/fine_tuning.py"]

fine_tuning = dict(
    backbone=dict(drop_path_rate=0.2, with_cp=True), bbox_head=dict(sync_cls_avg_factor=True)
)
_base_.fine_tuning.train_cfg.assigner.match_costs.insert(0, dict(type="FocalLossCost", weight=2.0))
optim_wrapper = dict(optimizer=dict(lr=2e-5))
