# DETR with ResNet-50: the paper's small detector.
model = dict(
    proposals=dict(
        type="FrozenDetector",
        weights="coco",
        detector=dict(
            type="DETR",
            num_queries=100,
            backbone=dict(
                type="ResNet",
                depth=50,
                out_indices=[3],
                frozen_stages=1,
                norm_cfg=dict(type="BN", requires_grad=False),
            ),
            neck=dict(
                type="ChannelMapper",
                in_channels=[2048],
                out_channels=256,
                kernel_size=1,
                act_cfg=None,
            ),
            positional_encoding=dict(num_feats=128, normalize=True),
            encoder=dict(
                num_layers=6,
                layer_cfg=dict(
                    self_attn_cfg=dict(embed_dims=256, num_heads=8),
                    ffn_cfg=dict(embed_dims=256, feedforward_channels=2048),
                ),
            ),
            decoder=dict(
                num_layers=6,
                layer_cfg=dict(
                    self_attn_cfg=dict(embed_dims=256, num_heads=8),
                    cross_attn_cfg=dict(embed_dims=256, num_heads=8),
                    ffn_cfg=dict(embed_dims=256, feedforward_channels=2048),
                ),
            ),
            bbox_head=dict(type="DETRHead", embed_dims=256),
        ),
    )
)
