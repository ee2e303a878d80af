# DINO with Swin-L at five scales: mmdet's nearest to the paper's large detector.
model = dict(
    proposals=dict(
        type="FrozenDetector",
        weights="coco",
        detector=dict(
            type="DINO",
            num_queries=900,
            as_two_stage=True,
            with_box_refine=True,
            dn_cfg=dict(group_cfg=dict(num_dn_queries=100)),
            num_feature_levels=5,
            backbone=dict(
                type="SwinTransformer",
                embed_dims=192,
                depths=[2, 2, 18, 2],
                num_heads=[6, 12, 24, 48],
                window_size=12,
                out_indices=[0, 1, 2, 3],
            ),
            neck=dict(
                type="ChannelMapper",
                in_channels=[192, 384, 768, 1536],
                out_channels=256,
                num_outs=5,
                kernel_size=1,
                norm_cfg=dict(type="GN", num_groups=32),
                act_cfg=None,
            ),
            positional_encoding=dict(num_feats=128, normalize=True, temperature=20),
            encoder=dict(
                num_layers=6,
                layer_cfg=dict(
                    self_attn_cfg=dict(embed_dims=256, num_levels=5, dropout=0.0),
                    ffn_cfg=dict(embed_dims=256, feedforward_channels=2048),
                ),
            ),
            decoder=dict(
                num_layers=6,
                post_norm_cfg=None,
                layer_cfg=dict(
                    self_attn_cfg=dict(embed_dims=256, num_heads=8),
                    cross_attn_cfg=dict(embed_dims=256, num_levels=5, dropout=0.0),
                    ffn_cfg=dict(embed_dims=256, feedforward_channels=2048),
                ),
            ),
            bbox_head=dict(type="DINOHead", loss_cls=dict(type="FocalLoss", use_sigmoid=True)),
        ),
    )
)
