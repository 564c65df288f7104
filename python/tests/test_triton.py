import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import triton
import wavefit
import wavefit.triton as wt
from conftest import REPOSITORY
from kernels import attention, matmul, softmax

HALVES, FLOATS = wt.Tensor("float16", 4096, 4096), wt.Tensor("fp32", 64, 1024)
ROWS = (FLOATS, FLOATS, 1024)
# To end the scratch is not enough.
EACH_REMEDY_GAINS = """
for old, new in [(before.estimate, each.after.estimate) for each in explanation.remedies]:
    assert min(new.cycles / old.cycles, new.cycles_alone / old.cycles_alone) < 0.95
"""


@pytest.mark.parametrize(
    "kernel, arguments, keywords",
    [
        (matmul, (HALVES, HALVES, HALVES, 4096, 4096, 4096), {"BLOCK_M": 64, "BLOCK_N": 64, "BLOCK_K": 32}),
        (softmax, (FLOATS, wt.Tensor("float32", 2**30, aligned=False), 1), {"BLOCK": 256, "num_warps": 2}),
        (attention, (HALVES,) * 4 + (1000,), {"BLOCK": 32, "WIDTH": 32}),
    ],
)
def test_the_code_is_that_of_tritons_own_warmup(kernel, arguments, keywords, request, monkeypatch):
    ours = wt.compile(kernel, *arguments, target="gfx942", **keywords)
    assert triton.runtime.driver._active is None and not kernel.device_caches
    request.getfixturevalue("gpu")
    monkeypatch.setenv("TRITON_CACHE_DIR", "another")
    assert ours.code_object == kernel.warmup(*arguments, grid=(1,), **keywords).asm["hsaco"]
    kernel.device_caches.clear()


def tuned(**limits):
    configs = [triton.Config({"BLOCK": block}, num_warps=1) for block in (64, 8192)]
    said = []
    return wt.prune(say=said.append, **limits)(triton.autotune(configs, key=[])(softmax)), said


def test_pruning_says_what_it_drops_and_never_drops_all(gpu):
    kernel, said = tuned(min_occupancy=8)
    assert len(kernel.warmup(*ROWS, grid=(1,))) == 1 and "BLOCK: 8192" in said[0]
    kernel, said = tuned(min_occupancy=9)
    assert len(kernel.warmup(*ROWS, grid=(1,))) == 2 and "no configuration" in said[0]
    assert [each.config["BLOCK"] for each in wt.compile_all(kernel, *ROWS, target="gfx950")] == [64, 8192]
    softmax.device_caches.clear()


def test_labels_tell_configurations_apart_and_old_baselines_still_match():
    both = [wt.compile(softmax, *ROWS, target="gfx942", BLOCK=1024, SCALE=scale) for scale in (1, 3)]
    assert [each.variant.split(" | ")[1] for each in both] == ["BLOCK=1024 SCALE=1", "BLOCK=1024 SCALE=3"]
    assert wavefit.check(os.environ["TRITON_CACHE_DIR"], baseline="old.json", update=True)
    assert "SCALE" not in Path("old.json").read_text()
    assert [each.outcome for each in wavefit.check(*(each.path for each in both), baseline="old.json").kernels] == [
        "unchanged"
    ] * 2


def test_a_cache_of_binaries_alone_is_read_and_labelled(monkeypatch):
    monkeypatch.setenv("TRITON_STORE_BINARY_ONLY", "1")
    monkeypatch.setattr(triton.knobs.compilation, "listener", None)
    monkeypatch.setattr(triton.JITFunction, "run", triton.JITFunction.run)
    wt.label_cache()
    wt.compile(softmax, *ROWS, target="gfx942", BLOCK=1024)
    [kernel] = wavefit.report(os.environ["TRITON_CACHE_DIR"])
    assert kernel.variant.endswith("BLOCK=1024 SCALE=1") and kernel.occupancy == 8


def test_gluon():
    from gluon_kernel import copy

    assert wt.compile(copy, FLOATS, FLOATS, target="gfx942", BLOCK=256).variant.endswith("BLOCK=256")


def test_budgets_and_baselines_can_fail(monkeypatch):
    small = wt.compile(softmax, *ROWS, target="gfx942", BLOCK=1024)
    with pytest.raises(AssertionError, match="the budget is at most 1"):
        wt.assert_budget(small, max={"vgpr": 1})
    monkeypatch.setenv("WAVEFIT_UPDATE", "1")
    wt.assert_baseline(small, "baseline.json")
    monkeypatch.delenv("WAVEFIT_UPDATE")
    wt.assert_baseline(small, "baseline.json")
    with pytest.raises(AssertionError, match="worse"):
        wt.assert_baseline(wt.compile(softmax, *ROWS, target="gfx942", BLOCK=16384), "baseline.json")


def test_a_triton_whose_hooks_differ_is_named(monkeypatch):
    monkeypatch.delattr(softmax, "device_caches")
    with pytest.raises(wavefit.Error, match="has no `device_caches`"):
        wt.compile(softmax, *ROWS, target="gfx942", BLOCK=64)


def test_pruning_hides_no_error(monkeypatch):
    def pruned(*blocks):
        configs, said = [triton.Config({"BLOCK": block}) for block in blocks], []
        tuner = wt.prune(target="gfx942", say=said.append)(triton.autotune(configs, key=[])(softmax))
        return tuner.early_config_prune(configs, dict(zip(tuner.arg_names, ROWS))), said

    kept, [said] = pruned(64, 100)
    assert len(kept) == 2 and re.search("unmeasured: BLOCK: 100.*power of 2", said)
    monkeypatch.setattr(wt._hooks, "RELEASE", (3, 0))
    monkeypatch.setattr(softmax, "warmup", Mock(side_effect=ImportError("no module")))
    with pytest.raises(wavefit.Error, match=r"fails where wavefit drives it \(no module\); it is tried with 3.7"):
        pruned(64)


def test_the_tutorial_runs_as_written():
    shutil.copy(REPOSITORY / "examples/triton/kernels.py", ".")
    blocks = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/tutorial-triton.md").read_text(), re.DOTALL)
    Path("test_tutorial.py").write_text("\n".join([*blocks, EACH_REMEDY_GAINS]))
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-s", "test_tutorial.py"], capture_output=True, check=False, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"peak: \d+ live.* at .*kernels.py:\d+", done.stdout), done.stdout
    assert re.search(r"before: [1-9]\d* B, after: 0 B", done.stdout), done.stdout
    assert re.search(r"^BLOCK_M=128 .* µs\nBLOCK_M=32 .* µs\nBLOCK_M=100 .*not compile", done.stdout, re.MULTILINE), (
        done.stdout
    )
