from mmhoi.evaluation.hoi_metric import HOIMetric

__all__ = ["HOIMetric"]
