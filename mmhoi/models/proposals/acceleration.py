"""Rewrites of a frozen mmdet detector that compute the same function in less time."""

from typing import Any

import torch
from mmcv.cnn.bricks.transformer import MultiheadAttention
from mmdet.models.backbones import ResNet
from mmdet.models.backbones.swin import ShiftWindowMSA
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from mmhoi.models import onednn


def accelerate(detector: Any) -> None:
    """Rewrite `detector`, which is in eval mode and has its weights, in place."""
    if _is_foldable(detector.backbone):
        detector.backbone = FoldedResNet(detector.backbone)
    for module in list(detector.modules()):
        if isinstance(module, MultiheadAttention):
            module.attn = FusedAttention(module.attn)
        elif isinstance(module, ShiftWindowMSA):
            module.w_msa = FusedWindowAttention(module.w_msa)
    if hasattr(detector.decoder, "post_norm"):  # Plain DETR: only its last layer is read.
        detector.decoder.return_intermediate = False
    detector.to(memory_format=torch.channels_last)


def _is_foldable(backbone: nn.Module) -> bool:
    return (
        isinstance(backbone, ResNet)
        and not (backbone.deep_stem or backbone.avg_down)
        and isinstance(backbone.norm1, nn.BatchNorm2d)
    )


class FoldedConv(nn.Module):
    """A convolution, its batch norm, and then optionally a shortcut and a ReLU."""

    def __init__(self, conv: nn.Conv2d, norm: nn.BatchNorm2d, relu: bool = True) -> None:
        super().__init__()
        self.conv: Any = fuse_conv_bn_eval(conv, norm)
        self.relu = relu

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        """`shortcut` may be overwritten."""
        if onednn.applies_to(x):
            return onednn.convolve(x, self.conv, shortcut, self.relu)
        x = self.conv(x)
        if shortcut is not None:
            x += shortcut
        return x.relu_() if self.relu else x


class FoldedBlock(nn.Module):
    """A basic or bottleneck residual block."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        depth = 3 if hasattr(block, "conv3") else 2
        *body, self.last = (
            FoldedConv(getattr(block, f"conv{n}"), getattr(block, f"norm{n}"))
            for n in range(1, depth + 1)
        )
        self.body = nn.Sequential(*body)
        self.shortcut: nn.Module = nn.Identity()
        if block.downsample is not None:
            self.shortcut = FoldedConv(block.downsample[0], block.downsample[1], relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.last(self.body(x), self.shortcut(x))


class FoldedResNet(nn.Module):
    """mmdet's ResNet with its batch norms folded away, in channels-last memory."""

    def __init__(self, resnet: ResNet) -> None:
        super().__init__()
        self.stem = nn.Sequential(FoldedConv(resnet.conv1, resnet.norm1), resnet.maxpool)
        self.stages = nn.ModuleList(
            nn.Sequential(*map(FoldedBlock, getattr(resnet, name))) for name in resnet.res_layers
        )
        self.out_indices = resnet.out_indices

    def forward(self, images: Tensor) -> list[Tensor]:
        x = self.stem(images.contiguous(memory_format=torch.channels_last))
        maps = []
        for index, stage in enumerate(self.stages):
            x = stage(x)
            if index in self.out_indices:
                maps.append(x)  # Safe from the next stage, whose first shortcut is a convolution.
        return maps


class FusedAttention(nn.Module):
    """`nn.MultiheadAttention` as mmcv calls it, but the attention weights are never formed."""

    def __init__(self, attention: nn.MultiheadAttention) -> None:
        super().__init__()
        self.in_weight, self.in_bias = attention.in_proj_weight, attention.in_proj_bias
        self.output, self.num_heads = attention.out_proj, attention.num_heads

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: None,
        key_padding_mask: Tensor | None,
    ) -> tuple[Tensor, None]:
        """Tokens are [L, B, C]. Only a detector in training has an `attn_mask`."""
        layers = zip(
            (query, key, value), self.in_weight.chunk(3), self.in_bias.chunk(3), strict=True
        )
        query, key, value = (
            F.linear(*layer).unflatten(2, (self.num_heads, -1)).permute(1, 2, 0, 3)
            for layer in layers
        )
        visible = None if key_padding_mask is None else ~key_padding_mask[:, None, None]
        attended = F.scaled_dot_product_attention(query, key, value, visible)
        return self.output(attended.permute(2, 0, 1, 3).flatten(2)), None


class FusedWindowAttention(nn.Module):
    """Swin's attention within windows, likewise."""

    position_bias: Tensor

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.qkv, self.proj = attention.qkv, attention.proj
        self.num_heads, self.scale = attention.num_heads, attention.scale
        bias = attention.relative_position_bias_table[attention.relative_position_index]
        self.register_buffer("position_bias", bias.detach().permute(2, 0, 1).contiguous())

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """x: [B * windows, tokens, C]. mask: [windows, tokens, tokens], added to the logits."""
        query, key, value = self.qkv(x).unflatten(2, (3, self.num_heads, -1)).permute(2, 0, 3, 1, 4)
        bias = self.position_bias[None].to(query.dtype)
        if mask is not None:
            bias = bias + mask.to(query.dtype).repeat(x.shape[0] // mask.shape[0], 1, 1)[:, None]
        attended = F.scaled_dot_product_attention(query, key, value, bias, scale=self.scale)
        return self.proj(attended.transpose(1, 2).flatten(2))
