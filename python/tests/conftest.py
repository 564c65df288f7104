import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import triton
import wavefit.triton as wt
from triton.backends.compiler import GPUTarget

REPOSITORY = Path(__file__).parents[2]
sys.path.insert(0, str(REPOSITORY / "examples/triton"))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    (tmp_path / "é dir").mkdir()
    monkeypatch.chdir(tmp_path / "é dir")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def gpu(monkeypatch):
    driver = Mock(**{"get_current_target.return_value": GPUTarget("hip", "gfx942", 64)})
    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    with wt._hooks._torch_or_stand_in():
        yield
