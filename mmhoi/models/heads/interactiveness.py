"""Whether a pair interacts at all."""

from torch import Tensor, nn

from mmhoi.models.layers import mlp
from mmhoi.models.proposals.geometry import GEOMETRY_CHANNELS, pair_geometry
from mmhoi.structures import Detections, Pairs
from mmhoi.structures.boxes import normalise


class Interactiveness(nn.Module):
    def __init__(self, channels: int = 64) -> None:
        super().__init__()
        self.layers = mlp(GEOMETRY_CHANNELS, channels, 1)

    def forward(self, instances: Detections, pairs: Pairs) -> Tensor:
        humans = normalise(pairs.human_boxes, instances.image_sizes)
        objects = normalise(pairs.object_boxes, instances.image_sizes)
        return self.layers(pair_geometry(humans, objects))[..., 0]
