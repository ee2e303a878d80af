_base_ = ["../_base_/detectors/dino_swinl.py", "../_base_/detectors/fine_tuning.py"]

# Merged into the detector's mmdet config: DINO's own losses and matching.
fine_tuning = dict(
    backbone=dict(drop_path_rate=0.2, with_cp=True),
    bbox_head=dict(
        sync_cls_avg_factor=True,
        loss_bbox=dict(type="L1Loss", loss_weight=5.0),
        loss_iou=dict(type="GIoULoss", loss_weight=2.0),
    ),
    train_cfg=dict(
        assigner=dict(
            type="HungarianAssigner",
            match_costs=[
                dict(type="FocalLossCost", weight=2.0),
                dict(type="BBoxL1Cost", weight=5.0, box_format="xywh"),
                dict(type="IoUCost", weight=2.0, iou_mode="giou"),
            ],
        )
    ),
    test_cfg=dict(max_per_img=100),
)
optim_wrapper = dict(optimizer=dict(lr=2e-5))
