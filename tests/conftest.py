import os
from pathlib import Path

import pytest

import mmhoi  # noqa: F401  # Lets the workers import MMEngine at the same time.

# Before torch loads. Tests run side by side, and some fork, which OpenMP's threads do not survive.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def shared_data():
    root = os.environ.get("MMHOI_TEST_DATA")
    if not root:
        pytest.skip("set MMHOI_TEST_DATA to a folder of real annotations and photos")
    return Path(root)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMHOI_CACHE", str(tmp_path / "mmhoi-cache"))


@pytest.fixture(autouse=True, scope="session")
def unformatted_configs():
    """Formatting a config for the log takes longer than a tiny run."""
    with pytest.MonkeyPatch.context() as patch:
        formatter = "mmengine.config.config.FormatCode"
        patch.setattr(formatter, lambda text, **_: (text, False), raising=False)
        yield


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    from mmhoi.data.synthetic import write_dataset

    return write_dataset(tmp_path_factory.mktemp("drawn"), train=5, val=3, size=(160, 120))


def train_tiny(name, data_root, folder):
    from tiny import tiny_config

    from mmhoi.apis.runs import train

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMHOI_CACHE", str(folder / "cache"))
        train(tiny_config(name, data_root, folder, val_cfg=None))
    return folder / "model.pth"


@pytest.fixture(scope="session")
def tiny_checkpoint(tiny_data, tmp_path_factory):
    return train_tiny("camlq_r50_hico", tiny_data, tmp_path_factory.mktemp("camlq"))


@pytest.fixture(scope="session")
def tiny_plus_checkpoint(tiny_data, tmp_path_factory):
    return train_tiny("camlq_plus_r50_vcoco-mini", tiny_data, tmp_path_factory.mktemp("plus"))


@pytest.fixture(scope="session")
def tiny_free_config(tiny_data, tmp_path_factory):
    """The training-free config, as a file."""
    from tiny import tiny_config

    path = tmp_path_factory.mktemp("free") / "tiny_free.py"
    settings = tiny_config("training_free_r50", tiny_data).to_dict()
    path.write_text("".join(f"{key} = {value!r}\n" for key, value in settings.items()))
    return path
