import shutil

import pytest
import wavefit
from conftest import REPOSITORY

RELEASED = REPOSITORY / "tests/cli/data/released"


def test_report_gives_the_json_fields():
    shutil.copy(RELEASED / "kernels.hsaco", "-k.hsaco")
    kernel = wavefit.report("-k.hsaco", block_size=64)[0]
    assert (kernel.launch.block_size, kernel.target) == (64, "gfx942")


def test_check_gives_a_verdict_and_errors_have_the_commands_words():
    assert wavefit.check(RELEASED / "kernels.hsaco", baseline=RELEASED / "baseline.json")
    failed = wavefit.check(RELEASED / "kernels.hsaco", baseline=RELEASED / "baseline.json", dynamic_lds=100000)
    assert not failed and failed.kernels[0].verdict == "fail"
    with pytest.raises(wavefit.Error, match="absent.so: No such file"):
        wavefit.report("absent.so")
