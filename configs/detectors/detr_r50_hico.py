_base_ = ["../_base_/detectors/detr_r50.py", "../_base_/detectors/fine_tuning.py"]

attention = dict(attn_drop=0.1, proj_drop=0.1)
feed_forward = dict(ffn_drop=0.1)
fine_tuning = dict(
    encoder=dict(layer_cfg=dict(self_attn_cfg=attention, ffn_cfg=feed_forward)),
    decoder=dict(
        layer_cfg=dict(self_attn_cfg=attention, cross_attn_cfg=attention, ffn_cfg=feed_forward)
    ),
    bbox_head=dict(loss_cls=dict(type="CrossEntropyLoss", class_weight=1.0, bg_cls_weight=0.1)),
)
_base_.fine_tuning.train_cfg.assigner.match_costs.insert(
    0, dict(type="ClassificationCost", weight=1.0)
)
del attention, feed_forward
