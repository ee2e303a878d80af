"""Mean average precision in the Runner."""

from collections.abc import Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmhoi.data import Interactions, write_interactions
from mmhoi.registry import METRICS
from mmhoi.scoring import evaluate
from mmhoi.structures import prediction_table


@METRICS.register_module()
class HOIMetric(BaseMetric):
    """Scores as `mmhoi eval` does. Results are named `protocol/full`, `protocol/unseen`...

    Args:
        protocols: By default, the one that suits the annotations.
        per_class: Also print each class's AP and recall.
        out_file: Also write the predictions there, as an interaction file.
    """

    default_prefix = ""  # MMEngine warns if there is none

    def __init__(
        self,
        protocols: Sequence[str | None] = (None,),
        per_class: bool = False,
        out_file: str | None = None,
    ) -> None:
        # "gpu" gathers through the process group, on gloo too, and needs no shared folder.
        super().__init__(collect_device="gpu")
        self.protocols = [protocols] if isinstance(protocols, str) else protocols
        self.per_class = per_class
        self.out_file = out_file

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            if not sample["is_padding"]:
                table = prediction_table(sample, self.dataset_meta["vocabulary"])
                self.results.append((sample["sample_idx"], table))

    def compute_metrics(self, results: list[tuple[int, Interactions]]) -> dict[str, float]:
        by_image = dict(results)
        predictions = Interactions.concatenate([by_image[index] for index in sorted(by_image)])
        if self.out_file:
            write_interactions(self.out_file, predictions.records())
        meta = self.dataset_meta
        metrics: dict[str, float] = {}
        for protocol in self.protocols:
            result = evaluate(predictions, meta["annotations"], protocol, meta["vocabulary"])
            print_log(f"\n{result.table(self.per_class)}\nDetector: {meta['detector']}", "current")
            metrics |= {f"{result.protocol}/{key}": ap for key, ap in result.summary.items()}
        return metrics
