_base_ = ["../_base_/detectors/detr_r50.py", "../_base_/detectors/fine_tuning.py"]

attention = dict(attn_drop=0.1, proj_drop=0.1)
feed_forward = dict(ffn_drop=0.1)
# Merged into the detector's mmdet config: DETR's own dropout, losses and matching.
fine_tuning = dict(
    encoder=dict(layer_cfg=dict(self_attn_cfg=attention, ffn_cfg=feed_forward)),
    decoder=dict(
        layer_cfg=dict(self_attn_cfg=attention, cross_attn_cfg=attention, ffn_cfg=feed_forward)
    ),
    bbox_head=dict(
        loss_cls=dict(type="CrossEntropyLoss", class_weight=1.0, bg_cls_weight=0.1),
        loss_bbox=dict(type="L1Loss", loss_weight=5.0),
        loss_iou=dict(type="GIoULoss", loss_weight=2.0),
    ),
    train_cfg=dict(
        assigner=dict(
            type="HungarianAssigner",
            match_costs=[
                dict(type="ClassificationCost", weight=1.0),
                dict(type="BBoxL1Cost", weight=5.0, box_format="xywh"),
                dict(type="IoUCost", weight=2.0, iou_mode="giou"),
            ],
        )
    ),
    test_cfg=dict(max_per_img=100),
)
del attention, feed_forward
