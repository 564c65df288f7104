import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
sys.path.insert(0, str(REPOSITORY / "examples/triton"))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    (tmp_path / "é dir").mkdir()
    monkeypatch.chdir(tmp_path / "é dir")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
