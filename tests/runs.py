"""Short real runs, and what they leave behind."""

import json
import shutil

import torch
from tiny import tiny_config

from mmhoi.apis.runs import train

# A random detector matches no annotation, so these runs are given the boxes.
GIVEN = dict(model__selector__type="GivenBoxes")


def trained(name, data_root, work_dir, amp=False, resume=None, **options):
    """The final weights."""
    cfg = tiny_config(name, data_root, work_dir, **{"val_cfg": None, **GIVEN, **options})
    train(cfg, amp=amp, resume=resume)
    return weights_in(work_dir / "model.pth")


def weights_in(path):
    return torch.load(path, weights_only=True)["state_dict"]


def same_weights(first, second):
    return first.keys() == second.keys() and all(first[key].equal(second[key]) for key in first)


def edited_copy(data_root, folder, edit, subset="train"):
    """`edit` changes the list of a subset's records in place."""
    shutil.copytree(data_root, folder)
    path = folder / f"{subset}.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    edit(records)
    path.write_text("\n".join(map(json.dumps, records)))
    return folder
