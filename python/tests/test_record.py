"""Launches through a wrapper, with no GPU."""

import json
import os
from pathlib import Path

import pytest
import triton
import wavefit
import wavefit.triton as wt
from kernels import softmax

ROWS = wt.Tensor("float32", 512, 4096)


def wrapper(length, kernel=softmax, **config):
    units = triton.runtime.driver.active.utils.get_device_properties(0)["multiprocessor_count"]
    kernel[(units,)](ROWS, ROWS, length, **config)


def test_launches_are_counted_for_each_specialisation():
    with wt.record("launches.json", target="MI300A") as recording:
        for _ in range(3):
            wrapper(4096, BLOCK=4096)
        wrapper(2048, BLOCK=4096)
        wrapper(1000, BLOCK=1024)
    wt.compile(softmax, ROWS, ROWS, 4096, target="gfx942", BLOCK=8192)
    long, short = recording.estimate()
    assert (long.calls, short.calls, long.grid, long.gpu, long.basis) == (4, 1, [228, 1, 1], "MI300A", "stated")
    assert long.roofline.bytes == pytest.approx(228 * 4096 * 8, rel=0.02)
    in_cache = wavefit.estimate(os.environ["TRITON_CACHE_DIR"], launches="launches.json")
    assert [kernel.calls for kernel in in_cache] == [4, 1, None]


def test_the_autotuner_chooses_by_the_estimate_and_forgets_it():
    tuned = triton.autotune([triton.Config({"BLOCK": 16384}, num_warps=warps) for warps in (1, 8)], ["length"])(softmax)
    with wt.record("launches.json"):
        wrapper(16384, tuned)
    [launch] = json.loads(Path("launches.json").read_text())["launches"]
    assert (launch["calls"], launch["block"], tuned.cache) == (1, [512, 1, 1], {})


def test_a_failure_keeps_what_was_launched():
    with pytest.raises(ZeroDivisionError), wt.record("launches.json"):
        wrapper(1000, BLOCK=1024)
        wrapper(1 // 0)
    assert Path("launches.json").exists()
    with pytest.raises(wavefit.Error, match="launched no kernel"), wt.record("none.json"):
        pass
    with pytest.raises(wavefit.Error, match="--gpu takes"), wt.record("none.json", target="H100"):
        pass


def test_the_cache_keeps_a_real_launch(monkeypatch):
    def on_a_gpu(function, *arguments, grid, warmup, **keywords):
        return real(function, *arguments, grid=grid, warmup=True, **keywords)

    real = triton.JITFunction.run
    monkeypatch.setattr(triton.JITFunction, "run", on_a_gpu)
    monkeypatch.setattr(triton.knobs.compilation, "listener", None)
    wt.label_cache()
    with wt._hooks.active(wt._hooks.AbsentGpu("gfx942")):
        softmax[(77,)](ROWS, ROWS, 1000, BLOCK=1024)
    [kernel] = wavefit.estimate(os.environ["TRITON_CACHE_DIR"])
    assert (kernel.grid, kernel.basis) == ([77, 1, 1], "stated")
    softmax.device_caches.clear()
