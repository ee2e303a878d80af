import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    root = os.environ.get("MMHOI_TEST_DATA")
    if not root:
        pytest.skip("set MMHOI_TEST_DATA to a folder of real annotations and photos")
    return Path(root)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMHOI_CACHE", str(tmp_path / "mmhoi-cache"))
