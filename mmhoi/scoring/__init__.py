"""Average precision under every protocol of the field. Nothing here imports torch."""

from mmhoi.scoring.evaluation import evaluate
from mmhoi.scoring.protocols import PROTOCOLS, choose_protocol, infer_vocabulary
from mmhoi.scoring.result import Result

__all__ = ["PROTOCOLS", "Result", "choose_protocol", "evaluate", "infer_vocabulary"]
