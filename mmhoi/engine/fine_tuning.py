"""Starting from a checkpoint that was trained on another vocabulary."""

from pathlib import Path

from mmhoi.data import Vocabulary
from mmhoi.engine.checkpoint import Checkpoint, load_weights
from mmhoi.models import CaMLQ
from mmhoi.models.heads.classifiers import matching_verbs

PER_VERB = ("head.classifier.linear.weight", "head.classifier.linear.bias")
OF_THE_DATA = ("encoder.no_object", "crop_scorer.")  # empty roles, and the teacher's adapters


def start_from(model: CaMLQ, checkpoint: Checkpoint, path: str | Path) -> None:
    """Load all that does not depend on the data, and the classifier's rows of shared verbs."""
    own, given = model.state_dict(), checkpoint["state_dict"]
    state = {key: value for key, value in given.items() if not key.startswith(OF_THE_DATA)}
    state |= {key: value for key, value in own.items() if key.startswith(OF_THE_DATA)}
    if "encoder.no_object" in own and "encoder.no_object" in given:
        state["encoder.no_object"] = given["encoder.no_object"]

    rows = matching_verbs(model.vocabulary, Vocabulary.from_dict(checkpoint["meta"]["vocabulary"]))
    for key in PER_VERB:
        if key in own and key in given and own[key].shape[1:] == given[key].shape[1:]:
            state[key] = own[key].clone()
            for verb, row in enumerate(rows):
                if row >= 0:
                    state[key][verb] = given[key][row]
    load_weights(model, {**checkpoint, "state_dict": state}, path)
