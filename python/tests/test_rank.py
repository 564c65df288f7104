"""Configurations that are kept in a list."""

import gc
import os
import signal

import pytest
import triton
import wavefit
import wavefit.triton as wt
from more_kernels import described, rows
from triton.tools.tensor_descriptor import TensorDescriptor

HALVES = wt.Tensor("float16", 4096, 4096)


def ranked(configs, **keywords):
    return wt.rank(rows, configs, HALVES, HALVES, 4096, target="gfx942", **keywords)


def test_neither_an_error_nor_a_crash_loses_the_others(monkeypatch):
    def dies_on_one(*arguments, real=rows.warmup, **keywords):
        if keywords["BLOCK"] == 512:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments, **keywords)

    monkeypatch.setattr(rows, "warmup", dies_on_one)
    configs, said = [{"BLOCK": 64}, {"BLOCK": 100}, {"BLOCK": 512}, {"BLOCK": 0}, triton.Config({"BLOCK": 2048})], []
    ranking = ranked(configs, grid=lambda meta: (2**22 // meta["BLOCK"],), say=said.append)
    assert [each.config["BLOCK"] for each in ranking] == [2048, 64] and len(said) == 5
    assert ranking[0].estimate.seconds < ranking[1].estimate.seconds
    reasons = {each.config["BLOCK"]: each.reason for each in ranking.failed}
    assert "power of 2" in reasons[100] and "crashed" in reasons[512] and "ZeroDivisionError" in reasons[0]
    path = ranking[0].path
    assert wavefit.report(path)[0].vgpr == ranking[0].vgpr
    del ranking
    gc.collect()
    assert not path.exists()


def test_without_a_grid_a_small_block_does_not_win_by_doing_less():
    large, small = ranked([{"BLOCK": 16}, {"BLOCK": 2048}])
    assert large.config == {"BLOCK": 2048} and large.estimate.cycles > small.estimate.cycles


def test_each_configuration_is_compiled_after_its_own_hook():
    def resize(named):
        named["source"].block_shape = named["result"].block_shape = [named["BLOCK"]] * 2

    configs = [triton.Config({"BLOCK": block}, pre_hook=resize) for block in (16, 64)]
    descriptors = [TensorDescriptor.from_tensor(HALVES, [1, 8]) for _ in range(2)]
    ranking = wt.rank(described, configs, *descriptors, target="gfx942", workers=2)
    one_by_one = wt.compile_all(triton.autotune(configs, key=[])(described), *descriptors, target="gfx942")
    assert {each.config["BLOCK"]: each.code_object for each in ranking} == {
        each.config["BLOCK"]: each.code_object for each in one_by_one
    }


def test_an_empty_ranking_is_an_error():
    with pytest.raises(wavefit.Error, match="no configuration compiles.*BLOCK"):
        ranked([{}])
    with pytest.raises(wavefit.Error, match="no configuration to rank"):
        ranked([])
