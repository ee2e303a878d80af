"""Whole runs on annotations that are valid but awkward."""

import pytest
from runs import edited_copy, trained


def awkward(records):
    first, second = records[0]["interactions"]
    first["object_box"] = [50, 50, 50, 50]
    second["human_box"] = [-40, -40, 500, 500]
    first, second = records[1]["interactions"]
    first["object_box"] = [900, 900, 950, 950]
    second["human_box"] = [10, 20, 10, 90]
    records[2]["interactions"] = records[3]["interactions"] = []


@pytest.mark.parametrize("amp", [False, True])
@pytest.mark.parametrize("selector", ["GivenBoxes", "PairSelector"])
def test_empty_photos_and_boxes_without_area_or_outside(selector, amp, tiny_data, tmp_path):
    data = edited_copy(tiny_data, tmp_path / "data", awkward)
    options = dict(model__selector__type=selector, train_dataloader__sampler__shuffle=False)
    weights = trained("camlq_r50_hico", data, tmp_path, amp=amp, **options)
    assert all(tensor.isfinite().all() for tensor in weights.values())
