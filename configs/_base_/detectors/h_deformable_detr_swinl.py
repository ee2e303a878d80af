# H-Deformable-DETR with Swin-L: the paper's large detector.
model = dict(
    proposals=dict(
        type="FrozenDetector",
        weights="coco",
        detector=dict(
            type="HDeformableDETR",
            num_queries=900,
            num_queries_one2many=1500,
            num_feature_levels=4,
            backbone=dict(
                type="SwinTransformer",
                embed_dims=192,
                depths=[2, 2, 18, 2],
                num_heads=[6, 12, 24, 48],
                window_size=7,
                out_indices=[1, 2, 3],
            ),
            neck=dict(
                type="ChannelMapper",
                in_channels=[384, 768, 1536],
                out_channels=256,
                num_outs=4,
                kernel_size=1,
                bias=True,
                norm_cfg=dict(type="GN", num_groups=32),
                act_cfg=None,
            ),
            positional_encoding=dict(num_feats=128, normalize=True, offset=-0.5),
            encoder=dict(
                num_layers=6,
                layer_cfg=dict(
                    self_attn_cfg=dict(embed_dims=256, num_levels=4, dropout=0.0),
                    ffn_cfg=dict(embed_dims=256, feedforward_channels=2048),
                ),
            ),
            decoder=dict(
                num_layers=6,
                post_norm_cfg=None,
                layer_cfg=dict(
                    self_attn_cfg=dict(embed_dims=256, num_heads=8),
                    cross_attn_cfg=dict(embed_dims=256, num_levels=4, dropout=0.0),
                    ffn_cfg=dict(embed_dims=256, feedforward_channels=2048),
                ),
            ),
            bbox_head=dict(
                type="DeformableDETRHead", loss_cls=dict(type="FocalLoss", use_sigmoid=True)
            ),
        ),
    )
)
