"""What the command needs to know of a kernel, and Triton's cache lacks. It goes into the kernel's `.json` there."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

from . import _hooks

LABELS = "wavefit_constexprs"
LAUNCH = "wavefit_launch"
SPECIALISATION = "wavefit_specialisation"
OPTIONS = ("num_warps", "num_stages", "waves_per_eu", "matrix_instr_nonkdim", "kpack")

Grid = Sequence[int] | Callable[[dict[str, object]], Sequence[int]]


def grid_of(grid: Grid, values: dict[str, object]) -> list[int]:
    return [int(axis) for axis in (grid(values) if callable(grid) else grid)]


def fields(
    built: Any, values: Mapping[str, object], blocks: Sequence[int] | None, gpu: str | None = None
) -> dict[str, object]:
    """For a kernel that is launched so."""
    passed = enumerate(value for _, value in _hooks.passed(built, values))
    numbers = {at: value * 1 for at, value in passed if isinstance(value, int | float) and isfinite(value)}
    labels = _hooks.constexprs(built.src)
    # It leaves the source out, so that a recording still fits after an edit.
    identity = [labels, built.src.signature, built.src.attrs, [getattr(built.metadata, name, None) for name in OPTIONS]]
    return {
        LABELS: labels,
        LAUNCH: {"args": numbers, "grid": blocks and [max(axis, 1) for axis in blocks], "gpu": gpu},
        SPECIALISATION: hashlib.sha256(repr(identity).encode()).hexdigest()[:16],
    }


def label(built: Any, values: Mapping[str, object], blocks: Sequence[int]) -> tuple[Path, str]:
    """Returns the kernel's directory in the cache, and its specialisation."""
    path = next(Path(cached) for name, cached in built.metadata_group.items() if name.endswith(".json"))
    own = fields(built, values, blocks)
    add(path, own)
    return path.parent, str(own[SPECIALISATION])


def label_cache() -> None:
    """From now on, each kernel gets its constexprs in Triton's cache, and the grid and the arguments of its first launch."""
    import triton

    _hooks.require(triton, "knobs")
    _hooks.require(triton.knobs.compilation, "listener")
    before, real_run = triton.knobs.compilation.listener, triton.JITFunction.run
    launched: set[str] = set()

    def listener(**event: Any) -> None:
        for name, cached in event["metadata_group"].items():
            if name.endswith(".json"):
                add(Path(cached), {LABELS: _hooks.constexprs(event["src"])})
        if before is not None:
            before(**event)

    def run(function: Any, /, *arguments: object, grid: Any, warmup: bool, **keywords: object) -> Any:
        built = real_run(function, *arguments, grid=grid, warmup=warmup, **keywords)
        if not warmup and hasattr(built, "metadata_group") and built.hash not in launched:
            launched.add(built.hash)
            values = _hooks.bound(function, arguments, keywords)
            label(built, values, grid_of(grid, values))
        return built

    triton.knobs.compilation.listener, triton.JITFunction.run = listener, run


def add(path: Path, more: Mapping[str, object]) -> None:
    metadata = json.loads(path.read_bytes())
    changed = json.loads(json.dumps(metadata | dict(more)))
    if changed != metadata:
        # Other processes may be reading the cache.
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        partial.write_text(json.dumps(changed))
        partial.replace(path)
