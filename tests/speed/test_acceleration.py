"""The fast paths compute what stock mmdet does."""

import pytest
import torch
from tiny import DETECTORS, tiny_config
from tiny_detectors import TINY_DETR
from torch import nn

from mmhoi.data import load_vocabulary
from mmhoi.models import FrozenDetector, onednn
from mmhoi.models.heads.assignment import assign
from mmhoi.registry import MODELS
from mmhoi.structures import Targets

BOTTLENECKS = {
    **TINY_DETR["detector"],
    "backbone": {**TINY_DETR["detector"]["backbone"], "depth": 50},
    "neck": {**TINY_DETR["detector"]["neck"], "in_channels": [256]},
}
ARCHITECTURES = {name: config["detector"] for name, config in DETECTORS.items()}


def network(architecture, fast):
    """With batch norms that do something, which random weights lack."""
    detector = FrozenDetector(architecture, "random", fast=fast)
    model = detector.weights.build()
    random = torch.Generator().manual_seed(0)
    for name, values in model.state_dict().items():
        if name.endswith(("running_mean", "bias")):
            values += 0.1 * torch.randn(values.shape, generator=random)
        elif name.endswith("running_var"):
            values.uniform_(0.8, 2, generator=random)
    detector.weights.build = lambda: model
    return detector


def images(*sizes):
    random = torch.Generator().manual_seed(1)
    return [torch.randint(256, (3, *size), generator=random, dtype=torch.uint8) for size in sizes]


@pytest.mark.parametrize("with_onednn", [True, False])
@pytest.mark.parametrize("name", [*ARCHITECTURES, "bottlenecks"])
def test_fast_detector_equals_stock_mmdet(name, with_onednn, monkeypatch):
    monkeypatch.setattr(onednn, "AVAILABLE", onednn.AVAILABLE and with_onednn)
    architecture, photos = ARCHITECTURES.get(name, BOTTLENECKS), images((75, 100), (64, 33))
    fast, stock = (network(architecture, fast)(photos) for fast in (True, False))
    torch.testing.assert_close(fast, stock, rtol=1e-3, atol=2e-3)


def test_padded_batch_equals_stock_mmdet():
    """As on a GPU, where attention must hide the padding."""
    photos = images((75, 100), (64, 33))
    fast, stock = (network(TINY_DETR["detector"], fast)._detect(photos) for fast in (True, False))
    torch.testing.assert_close(fast, stock, rtol=1e-3, atol=1e-3)


@pytest.mark.skipif(not onednn.AVAILABLE, reason="needs an x86 processor")
def test_onednn_is_used_by_default_and_not_by_the_baseline():
    def operators(fast):
        with torch.autograd.profiler.profile() as profile:
            network(TINY_DETR["detector"], fast)(images((64, 64)))
        return {event.name for event in profile.function_events}

    fused = {"mkldnn::_linear_pointwise", "mkldnn::_convolution_pointwise_"}
    assert fused <= operators(fast=True)
    assert not fused & operators(fast=False)


def test_fast_linears_leave_gradients_alone():
    layer = nn.Linear(4, 3)
    with onednn.FastLinears():
        layer(torch.ones(2, 4)).sum().backward()
    assert layer.weight.grad.eq(2).all()


def test_head_and_loss_never_read_a_value_on_the_host(tmp_path):
    """Meta tensors have no values, so whatever would make a GPU wait raises here."""
    vocabulary = load_vocabulary("hico")
    settings = tiny_config("camlq_r50_hico", tmp_path).model
    model = MODELS.build(settings, default_args=dict(vocabulary=vocabulary))
    found = model.selector(model.proposals(images((64, 96), (96, 64))), model.person)
    boxes, ids = torch.zeros(2, 3, 4), torch.zeros(2, 3, dtype=torch.long)
    annotated = Targets(boxes, boxes, ids, ids, torch.zeros(2, 3, len(vocabulary.classes)))
    instances, pairs, targets = (
        part._make(column.to("meta") for column in part) for part in (*found, annotated)
    )
    model.to("meta")

    labels = assign(pairs, targets, model.classes_of_label[pairs.labels], model.valid_verbs(pairs))
    losses = model.pair_losses(pairs, model.decode(instances, pairs).queries, labels)
    sum(losses.values()).backward()
    assert all(weights.grad is not None for weights in model.parameters())
