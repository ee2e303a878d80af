"""Runs docs/own-data.md, with its configs scaled down."""

import json
import re
import shlex
from pathlib import Path

from runs import edited_copy
from tiny import PIPELINE, tiny_config
from tiny_detectors import TINY_DETR

from mmhoi.cli import main
from mmhoi.data import Interactions
from mmhoi.engine.config import config_folder, load_config

TUTORIAL = (Path(__file__).parents[1] / "docs" / "own-data.md").read_text()


def a_class_of_its_own(records):
    records[0]["interactions"][0].update(verb="lift", object="kite")


def test_every_command(tiny_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = edited_copy(tiny_data, tmp_path / "my_data", a_class_of_its_own, "val")
    model = tiny_config("camlq_plus_r50_custom", data, vocabulary=None)
    detector = load_config("detr_r50_custom", {"train_cfg.max_epochs": 1})
    detector.model.proposals = TINY_DETR
    for loader in (detector.train_dataloader, detector.test_dataloader):
        loader.num_workers, loader.dataset.pipeline = 0, PIPELINE
    for name, cfg in {"camlq_plus_r50_custom": model, "detr_r50_custom": detector}.items():
        cfg.dump(f"{name}.py")

    for line in re.findall(r"^mmhoi .*", TUTORIAL, re.MULTILINE):
        assert main(shlex.split(re.sub(r"_custom\b", "_custom.py", line))[1:]) == 0, line

    assert len(list(Path("pictures").iterdir())) == 3
    assert len(Path("results/predictions.jsonl").read_text().splitlines()) == 8
    assert all(Path(run, "model.pth").exists() for run in ("tuned", "on_my_detector"))


def test_the_example_record_and_config(tmp_path):
    (record,) = re.findall(r"```json\n(.*?)```", TUTORIAL, re.DOTALL)
    assert Interactions.from_records([json.loads(record)]).verb_names == ("ride",)
    (config,) = re.findall(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)
    (tmp_path / "mine.py").write_text(config.replace("mmhoi::", f"{config_folder()}/"))
    assert load_config(tmp_path / "mine.py").test_dataloader.dataset.type == "HOIDataset"
