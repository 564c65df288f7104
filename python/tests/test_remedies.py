"""Each remedy, pasted as it is printed, computes what the original does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import triton
import wavefit.triton as wt
from conftest import REPOSITORY
from kernels import attention, matmul, softmax

HALVES, FLOATS = wt.Tensor("float16", 4096, 4096), wt.Tensor("float32", 4096, 4000)
TILE = {"BLOCK_M": 32, "BLOCK_N": 32, "BLOCK_K": 32}


def errors(name, configs):
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": str(REPOSITORY / "examples/triton")}
    command = [sys.executable, Path(__file__).with_name("interpreted.py"), name, *configs]
    done = subprocess.run(command, capture_output=True, check=False, env=environment, text=True)
    assert done.returncode == 0, done.stderr
    return [float(line) for line in done.stdout.split()]


def tiles(meta):
    return triton.cdiv(4096, meta["BLOCK_M"]), triton.cdiv(4096, meta["BLOCK_N"])


@pytest.mark.parametrize(
    "kernel, arguments, keywords",
    [
        (matmul, (HALVES,) * 3 + (4096, 4096, 256), TILE | {"tunable": list(TILE), "grid": tiles}),
        (softmax, (FLOATS, FLOATS, 4000), {"BLOCK": 4096, "num_warps": 1, "grid": (64,)}),
        (
            attention,
            (HALVES,) * 4 + (512,),
            {"BLOCK": 32, "WIDTH": 64, "tunable": ["BLOCK"], "grid": lambda meta: (65536 // meta["BLOCK"],)},
        ),
    ],
    ids=["matmul", "softmax", "attention"],
)
def test_a_pasted_remedy_gives_the_same_results(kernel, arguments, keywords):
    printed = re.findall(
        r"^remedy: (.*)", str(wt.explain(kernel, *arguments, target="gfx942", **keywords)), re.MULTILINE
    )
    found = errors(kernel.__name__, printed)
    assert printed and len(found) == len(printed) and max(found) < 0.005


def test_a_configuration_that_computes_something_else_would_be_seen():
    assert errors("softmax", ["triton.Config({'SCALE': 2})"])[0] > 0.1
