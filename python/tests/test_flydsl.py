"""The FlyDSL tutorial, with FlyDSL's own compiler."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from conftest import REPOSITORY

# FlyDSL imports PyTorch to register its types. The tutorial passes none of them, which spares a download of gigabytes.
TORCH = """
import sys
from unittest.mock import Mock

sys.modules["torch"] = Mock(Tensor=type("Tensor", (), {}), **{"cuda.Stream": type("Stream", (), {})})
"""


def test_the_tutorial_runs_as_written():
    major = (REPOSITORY / "llvm-version.txt").read_text().strip()
    llvm = Path(os.environ.get("LLVM_BIN_FOR_FLYDSL") or f"/usr/lib/llvm-{major}/bin")
    Path("rocm/llvm").mkdir(parents=True)
    Path("rocm/llvm/bin").symlink_to(llvm)
    Path("torch.py").write_text(TORCH)
    shutil.copy(REPOSITORY / "examples/flydsl/look_up.py", ".")
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/tutorial-flydsl.md").read_text(), re.DOTALL)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "ROCM_PATH": os.path.abspath("rocm"), "WAVEFIT_LLVM_BIN": str(llvm)}
    done = subprocess.run(
        ["/bin/sh", "-ec", "".join(blocks)], capture_output=True, check=False, env=environment, text=True
    )
    expected = r"1 with scratch.*Estimated [\d.]+ µs.*scratch_bytes \d+ → 0: better.*scratch_bytes 0 → \d+: worse"
    assert done.returncode == 1 and re.search(expected, done.stdout, re.DOTALL), done.stdout + done.stderr
