"""What a frozen detector finds in a batch of images."""

from typing import NamedTuple

from torch import Tensor


class Detections(NamedTuple):
    """B images, padded to N boxes and an H x W feature map.

    Attributes:
        boxes: [B, N, 4] xyxy, in pixels of the network's input.
        scores: [B, N] confidence in 0..1.
        labels: [B, N] index into the detector's `classes`.
        features: [B, N, C] the feature of the query that produced each box.
        mask: [B, N] false for padding.
        feature_map: [B, D, H, W] the backbone's last stage (C5).
        map_mask: [B, H, W] false for padding, which lies at the right and bottom.
        image_sizes: [B, 2] width and height of each input before padding, as floats.
    """

    boxes: Tensor
    scores: Tensor
    labels: Tensor
    features: Tensor
    mask: Tensor
    feature_map: Tensor
    map_mask: Tensor
    image_sizes: Tensor
