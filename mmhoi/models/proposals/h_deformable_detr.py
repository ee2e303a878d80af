"""H-Deformable-DETR (Jia et al., 2023), the paper's large detector, which mmdet lacks."""

from typing import Any

from torch import Tensor, nn

import mmhoi.registry  # noqa: F401  # mmdet does not import without its workarounds.

# isort: split
from mmdet.models import DeformableDETR
from mmdet.registry import MODELS


@MODELS.register_module()
class HDeformableDETR(DeformableDETR):
    """Two-stage Deformable DETR whose queries start from learned content, for inference.

    The one-to-many queries only help training, and the others cannot attend to them. So their
    embeddings are loaded but never run.
    """

    def __init__(self, *args: Any, num_queries_one2many: int = 0, **kwargs: Any) -> None:
        super().__init__(*args, as_two_stage=True, with_box_refine=True, **kwargs)
        rows = self.num_queries + num_queries_one2many
        self.query_embedding = nn.Embedding(rows, self.embed_dims)

    def pre_decoder(self, memory: Tensor, **levels: Any) -> tuple[dict, dict]:
        decoder_inputs, head_inputs = super().pre_decoder(memory, **levels)
        content = self.query_embedding.weight[: self.num_queries]
        decoder_inputs["query"] = content.expand(memory.shape[0], -1, -1)
        return decoder_inputs, head_inputs
