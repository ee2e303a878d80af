from mmhoi.datasets.boxes import BoxDataset
from mmhoi.datasets.hoi_dataset import HOIDataset
from mmhoi.datasets.sampler import GlobalBatchSampler
from mmhoi.datasets.transforms import ColorJitter, LoadPhoto, PackHOIInputs, Resize

__all__ = [
    "BoxDataset",
    "ColorJitter",
    "GlobalBatchSampler",
    "HOIDataset",
    "LoadPhoto",
    "PackHOIInputs",
    "Resize",
]
