"""The packaged detectors scaled down, with random weights: values for `model.proposals`."""

from pathlib import Path

from mmengine import Config

BASES = Path(__file__).parents[1] / "configs/_base_/detectors"


def scaled_down(name, changes):
    config = Config.fromfile(BASES / f"{name}.py")
    config.merge_from_dict({f"model.proposals.detector.{k}": v for k, v in changes.items()})
    return {**config.model.proposals.to_dict(), "weights": "random"}


_TRANSFORMER = {
    "num_queries": 20,
    "encoder.num_layers": 1,
    "decoder.num_layers": 2,
    "encoder.layer_cfg.ffn_cfg.feedforward_channels": 32,
    "decoder.layer_cfg.ffn_cfg.feedforward_channels": 32,
}
_SWIN = {
    "backbone.embed_dims": 8,
    "backbone.depths": [1, 2, 1, 1],
    "backbone.num_heads": [1, 2, 2, 4],
    "backbone.window_size": 4,
}

TINY_DETR = scaled_down(
    "detr_r50",
    {
        **_TRANSFORMER,
        "backbone.depth": 18,
        "backbone.base_channels": 8,
        "neck.in_channels": [64],
        "neck.out_channels": 32,
        "positional_encoding.num_feats": 16,
        "encoder.layer_cfg.self_attn_cfg.embed_dims": 32,
        "encoder.layer_cfg.ffn_cfg.embed_dims": 32,
        "decoder.layer_cfg.self_attn_cfg.embed_dims": 32,
        "decoder.layer_cfg.cross_attn_cfg.embed_dims": 32,
        "decoder.layer_cfg.ffn_cfg.embed_dims": 32,
        "bbox_head.embed_dims": 32,
    },
)
# mmdet fixes the width of these two transformers at 256.
TINY_DINO = scaled_down(
    "dino_swinl", {**_TRANSFORMER, **_SWIN, "neck.in_channels": [8, 16, 32, 64]}
)
TINY_H_DETR = scaled_down(
    "h_deformable_detr_swinl",
    {**_TRANSFORMER, **_SWIN, "neck.in_channels": [16, 32, 64], "num_queries_one2many": 10},
)
