"""Assertions for a test file. A failure has the command's own words."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from .._command import PathLike, run, run_json
from ._compile import Compiled

POLICY = "wavefit.toml"


def _assert_passes(kernels: Iterable[Compiled], options: Mapping[str, object]) -> None:
    paths = [each.path for each in kernels]
    if not run_json("check", paths, options)["passed"]:
        # Its advice is for the command line, and names files that are about to go.
        raise AssertionError(run("check", paths, options).split("\nThe check fails.")[0])


def assert_budget(
    kernels: Compiled | Iterable[Compiled],
    *,
    max: Mapping[str, int] | None = None,
    min: Mapping[str, int] | None = None,
) -> None:
    """For example `max={"scratch_bytes": 0}, min={"occupancy": 2}`."""
    kernels = [kernels] if isinstance(kernels, Compiled) else list(kernels)
    lines = ['[[budget]]\nkernel = "*"']
    for side, limits in (("max", max), ("min", min)):
        lines += [f"{side}.{json.dumps(figure)} = {int(limit)}" for figure, limit in (limits or {}).items()]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, POLICY).write_text("\n".join(lines))
        _assert_passes(kernels, {"baseline": Path(directory, "baseline.json"), "update": True})


def assert_baseline(kernels: Compiled | Iterable[Compiled], baseline: PathLike) -> None:
    """With WAVEFIT_UPDATE=1 in the environment, it writes the baseline's entries for kernels of these names."""
    kernels = [kernels] if isinstance(kernels, Compiled) else list(kernels)
    update = os.environ.get("WAVEFIT_UPDATE") == "1"
    options: dict[str, object] = {
        "baseline": baseline,
        "update": update,
        "kernel": sorted({each.name for each in kernels}),
        "target": sorted({each.target for each in kernels}),
    }
    _assert_passes(kernels, options)
