"""Whatever a batch holds, each image's result is its own and the loss is finite."""

import pytest
import torch
from scenes import batch_of, random_detections, sample_for
from tiny import tiny_model

MODELS = ["camlq_r50_hico", "camlq_plus_r50_vcoco-mini"]


@pytest.mark.parametrize("name", [*MODELS, "training_free_r50"])
def test_predictions_do_not_depend_on_the_rest_of_the_batch(name):
    model = tiny_model(name, **({} if "free" in name else dict(model__empty_roles=True)))
    model.return_attention = True
    images = [random_detections(1, 12, model, cells) for cells in [(3, 5), (6, 2), (1, 1), (4, 4)]]
    images[1].mask[:, 4:] = False
    images[2].labels[:] = 1  # no person

    def predict(some):
        with torch.no_grad():
            return model.test_step(batch_of(some, [sample_for(each) for each in some]))

    together = predict(images)
    assert [len(sample.pred_interactions) > 0 for sample in together] == [True, True, False, True]
    for image, batched in zip(images, together, strict=True):
        (alone,) = predict([image])
        expected, actual = (dict(sample.pred_interactions.items()) for sample in (alone, batched))
        torch.testing.assert_close(actual, expected, equal_nan=True)
        if "attention" in alone:
            used = alone.pred_interactions.pairs
            torch.testing.assert_close(batched.attention[used], alone.attention[used])


def no_person(image):
    return image._replace(labels=torch.ones_like(image.labels))


def no_pair(image):
    return image._replace(mask=torch.arange(image.mask.shape[1])[None] < 1)


def nothing_found(image):
    return image._replace(mask=torch.zeros_like(image.mask))


def no_area(image):
    return image._replace(boxes=image.boxes[..., [0, 1, 0, 1]])


def specks_and_giants(image):
    boxes = image.boxes.clone()
    boxes[:, 0], boxes[:, 1] = torch.tensor([[0, 0, 1e-3, 1e-3], [-1e4, -1e4, 1e4, 1e4]])
    return image._replace(boxes=boxes, scores=torch.ones_like(image.scores))


def ordinary(image):
    return image


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return tiny_model(request.param, model__empty_roles=True).train()


@pytest.mark.parametrize("dtype", [None, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize(
    "damage", [no_person, no_pair, nothing_found, no_area, specks_and_giants, ordinary]
)
def test_the_loss_is_finite_and_reaches_every_weight(model, damage, annotated, dtype):
    torch.manual_seed(0)
    images = [damage(random_detections(1, 6, model)) for _ in range(2)]
    batch = batch_of(images, [sample_for(image, annotated) for image in images])
    model.zero_grad()
    with torch.autocast("cpu", dtype, enabled=dtype is not None):
        loss = sum(model(**batch, mode="loss").values())
    loss.backward()
    assert loss.isfinite()
    for name, weights in model.named_parameters():
        # A weight without a gradient would leave the other ranks waiting for it.
        assert not weights.requires_grad or weights.grad.isfinite().all(), name
