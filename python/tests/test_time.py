"""Launches with a grid, and advice that is safe to paste."""

import re

import pytest
import triton
import wavefit
import wavefit.triton as wt
from kernels import attention, matmul
from more_kernels import described, product, rows, summed
from triton.tools.tensor_descriptor import TensorDescriptor

HALVES = wt.Tensor("float16", 4096, 4096)
TILE = {"BLOCK_M": 64, "BLOCK_N": 64, "BLOCK_K": 32}
SIZES = (4096, 4096, 256)


def tiles(meta):
    return triton.cdiv(meta["M"], meta["BLOCK_M"]), triton.cdiv(meta["N"], meta["BLOCK_N"])


def test_a_gpus_name_chooses_the_processor_and_the_model():
    def built(target):
        return wt.compile(rows, HALVES, HALVES, 4096, target=target, grid=(4096,), BLOCK=2048)

    small, usual = built("mi308x"), built("gfx942")
    assert (small.target, small.estimate.gpu, usual.estimate.gpu) == ("gfx942", "MI308X", "MI300X")
    assert small.code_object == usual.code_object and small.estimate.seconds > usual.estimate.seconds
    with pytest.raises(wavefit.Error, match="`H100` is not the name of an AMD GPU.*MI300A"):
        built("H100")


def test_a_stage_is_added_and_the_verdict_comes_first():
    said = []
    keywords = {"target": "gfx950", "grid": (4, 64), "num_stages": 1, "BLOCK": 64}
    found = wt.explain(product, HALVES, HALVES, HALVES, 4096, say=said.append, **keywords)
    assert {"num_stages": 2} in [each.change for each in found.remedies]
    assert all(each.after.estimate.seconds < 0.95 * found.kernel.estimate.seconds for each in found.remedies)
    assert re.match(r"Try .*lowers the estimated time by \d+%", str(found))
    assert len(said) == len(found.remedies) + len(found.tried)


def test_the_estimate_has_the_launch():
    def estimate(depth):
        sizes = (4096, 4096, depth)
        return wt.compile(matmul, HALVES, HALVES, HALVES, *sizes, target="gfx942", grid=tiles, **TILE).estimate

    short, long = estimate(1024), estimate(8192)
    assert short.grid == [64, 64, 1] and 4 < long.seconds / short.seconds < 10
    assert long.lines[0].file.endswith("kernels.py")


def test_a_configurations_hook_runs():
    def resize(named):
        named["source"].block_shape = named["result"].block_shape = [named["BLOCK"]] * 2

    configs = [triton.Config({"BLOCK": block}, pre_hook=resize) for block in (16, 256)]
    kernel = triton.autotune(configs, key=[])(described)
    descriptors = [TensorDescriptor.from_tensor(HALVES, [1, 8]) for _ in range(2)]
    small, large = wt.compile_all(kernel, *descriptors, target="gfx942")
    assert large.instructions > 4 * small.instructions
    assert wt.compile(kernel, *descriptors, target="gfx942", BLOCK=16).code_object == small.code_object


def test_arguments_after_a_descriptor_reach_the_estimate():
    def seconds(turns):
        source = TensorDescriptor.from_tensor(HALVES, [32, 32])
        return wt.compile(summed, source, HALVES, turns, target="gfx942", grid=(1024,)).estimate.seconds

    assert 3 < (seconds(100) - seconds(1)) / (seconds(20) - seconds(1)) < 7


def test_without_a_grid_waves_are_no_remedy_in_themselves():
    found = wt.explain(matmul, *(HALVES,) * 3, *SIZES, target="gfx942", tunable=list(TILE), **TILE)
    assert not any(name in TILE for change in found.tried for name in change)
    assert all(each.after.estimate.cycles < 0.9 * found.kernel.estimate.cycles for each in found.remedies)
    assert any(
        after and after.occupancy > found.kernel.occupancy or after.vgpr < found.kernel.vgpr
        for after in found.tried_kernels
    )


def test_without_a_grid_a_tile_that_cannot_launch_is_made_smaller():
    tile = {"BLOCK_M": 64, "BLOCK_N": 64, "BLOCK_K": 512}
    found = wt.explain(matmul, *(HALVES,) * 3, *SIZES, target="gfx942", tunable=["BLOCK_K"], **tile)
    assert found.kernel.occupancy == 0
    assert {"BLOCK_K": 256} in [each.change for each in found.remedies]


def test_only_what_is_tunable_changes_or_is_written():
    arguments = (HALVES,) * 4 + (512,)
    keywords = {"target": "gfx942", "grid": lambda meta: (65536 // meta["BLOCK"],), "BLOCK": 32, "WIDTH": 32}
    for tunable in ([], ["BLOCK"]):
        found = wt.explain(attention, *arguments, tunable=tunable, **keywords)
        advice = repr(found.tried) + "".join(each.config for each in found.remedies)
        assert found.remedies and "WIDTH" not in advice and ("BLOCK" in advice) == bool(tunable)


def test_with_a_grid_a_small_tile_pays_for_its_traffic():
    kernel = triton.autotune([triton.Config(TILE | {"BLOCK_M": size}) for size in (16, 64, 128)], key=[])(matmul)
    found = wt.explain(kernel, *(HALVES,) * 3, *SIZES, target="gfx942", grid=tiles, **TILE)
    smaller = found.tried_kernels[found.tried.index({"BLOCK_M": 16})]
    assert smaller.vgpr < found.kernel.vgpr and smaller.estimate.seconds > found.kernel.estimate.seconds
    assert {"BLOCK_M": 128, "num_warps": 8} in found.tried + [each.change for each in found.remedies]


def test_pruning_keeps_the_best_by_the_estimate(gpu):
    configs = [triton.Config(TILE | {"BLOCK_M": size, "BLOCK_N": size}) for size in (16, 128, 32)]
    said = []
    kernel = wt.prune(keep=1, say=said.append)(triton.autotune(configs, key=[])(matmul))
    assert len(kernel.warmup(*(HALVES,) * 3, *SIZES, grid=tiles)) == 1
    assert len(said) == 2 and "BLOCK_M: 128" not in "".join(said)
    matmul.device_caches.clear()


def test_narrow_loads_are_seen_but_pass_while_memory_is_the_limit(monkeypatch):
    def built(stride):
        return wt.compile(rows, HALVES, HALVES, stride, target="gfx942", grid=(4096,), BLOCK=2048)

    monkeypatch.setenv("WAVEFIT_UPDATE", "1")
    wt.assert_baseline(built(4096), "baseline.json")
    monkeypatch.delenv("WAVEFIT_UPDATE")
    wt.assert_baseline(built(4096), "baseline.json")
    narrow = built(4097)
    assert {(found.kind, found.matters) for found in narrow.estimate.slowdowns} == {("narrow_access", False)}
    wt.assert_baseline(narrow, "baseline.json")
