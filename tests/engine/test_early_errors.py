"""Mistakes in a command are reported before any frozen network runs."""

import shutil

import pytest
from tiny import tiny_config

from mmhoi.cache import cache_root
from mmhoi.cli import main


@pytest.fixture
def fails(tiny_data, tmp_path, capsys):
    config = tmp_path / "config.py"
    tiny_config("camlq_r50_hico", tiny_data, tmp_path / "run").dump(config)

    def run(*arguments, config=config):
        assert main(["train", str(config), *map(str, arguments)]) == 2
        assert not (cache_root() / "clip-crops").exists()
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("split=uc9", "no split 'uc9'; its splits are uc0"),
        ("train_cfg.max_epoch=1", "did you mean train_cfg.max_epochs?"),
        ("model.head.num_layer=1", "did you mean model.head.num_layers?"),
        ("optim_wrapper.optimizer.learning_rate=1", "no such key"),
        ("train_dataloader.batchsize=1", "did you mean train_dataloader.batch_size?"),
        ("spilt=uv", "did you mean split?"),
        ("split", "write it as KEY=VALUE"),
        ("test_evaluator.protocols=oficial", "oficial"),
        ("teacher.pairs.scope=some", "scope is 'some'"),
        ("teacher.checkpoint=nowhere.pth", "nowhere.pth"),
        ("load_from=nowhere.pth", "nowhere.pth"),
        ("model.proposals.weights=detr-r50-hicodet.pth", "drive.google.com"),
    ],
)
def test_a_wrong_option(fails, option, message):
    assert message in fails("--cfg-options", option)


def test_a_wrong_data_root(fails, tmp_path):
    assert "is not a folder" in fails("--data-root", tmp_path / "nowhere")
    assert "looked for train.jsonl" in fails("--data-root", tmp_path)


@pytest.mark.parametrize("name", ["train_0004.jpg", "val_0002.jpg"])
def test_a_missing_photo(fails, name, tiny_data, tmp_path):
    data = shutil.copytree(tiny_data, tmp_path / "data")
    (data / "images" / name).unlink()
    assert name in fails("--data-root", data)


def test_an_unknown_config(fails):
    assert "camlq_r50_hico_uc" in fails(config="camlq_r50_hico_cu")
