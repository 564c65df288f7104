"""The Python lines that hold a kernel's registers, and other configurations that do better."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .. import Error, Kernel, registers
from .._command import run
from .._results import figures
from . import _hooks
from ._compile import Compiled, compile

# What `triton.Config` takes by name. Everything else goes in its dictionary.
NAMED = ("num_warps", "num_stages", "num_ctas")
# Triton's defaults on AMD GPUs.
DEFAULTS = {"num_warps": 4, "num_stages": 2}
# `tl.dot` takes nothing smaller.
SMALLEST_BLOCK = 16
MAX_WARPS = 16


@dataclass
class Remedy:
    change: dict[str, int]
    after: Compiled
    # The `triton.Config(...)` to write.
    config: str


@dataclass
class Explanation:
    kernel: Compiled
    # The kernel with `peak`, `holders` and `lines`.
    registers: Kernel
    # Best first.
    remedies: list[Remedy]
    # The changes that did not help, or did not compile.
    tried: list[dict[str, int]]
    _source: str

    def __str__(self) -> str:
        lines = [self._source, f"Now: {figures(self.kernel)}"]
        for remedy in self.remedies:
            lines += [f"remedy: {remedy.config}", f"  measured: {figures(remedy.after)}"]
            if any(_is_block_size(name) for name in remedy.change):
                lines.append("  be sure: the grid follows the block size, and the kernel is right for any size")
        if self.tried and not self.remedies:
            lines.append(f"No other configuration did better. Tried: {', '.join(map(str, self.tried))}")
        return "\n".join(lines)


def _is_block_size(name: str) -> bool:
    return re.search(r"BLOCK|TILE|^B[MNK]$", name.upper()) is not None


def _changes(kernel: Compiled, now: Mapping[str, Any]) -> Iterator[dict[str, int]]:
    warps, stages = now["num_warps"], now["num_stages"]
    if warps < MAX_WARPS:
        yield {"num_warps": warps * 2}
    if stages > 1:
        yield {"num_stages": stages - 1}
    if now.get("waves_per_eu"):
        yield {"waves_per_eu": 0}
    if kernel.occupancy and not kernel.scratch_bytes:
        yield {"waves_per_eu": kernel.occupancy + 1}
    if kernel.matrix_instructions and kernel.target.startswith("gfx9"):
        shape = {"matrix_instr_nonkdim": 32 if now.get("matrix_instr_nonkdim") == 16 else 16}
        yield shape
        # Triton ignores it on gfx950.
        if kernel.target != "gfx950":
            pack = {"kpack": 1 if now.get("kpack") == 2 else 2}
            yield from (pack, shape | pack)
    for name, value in now.items():
        if _is_block_size(name) and type(value) is int and value >= 2 * SMALLEST_BLOCK and value % 2 == 0:
            yield {name: value // 2}


def explain(kernel: Any, /, *arguments: object, target: str, **keywords: object) -> Explanation:
    """Takes what `compile` does, and compiles the kernel again for each change. Give block sizes by name."""
    before = compile(kernel, *arguments, target=target, **keywords)
    runtime = {parameter.name for parameter in _hooks.layers(kernel)[-1].params if not parameter.is_constexpr}
    now = DEFAULTS | {name: value for name, value in keywords.items() if name not in runtime and value is not None}
    remedies, tried = [], []
    has_room = before.scratch_bytes or before.occupancy_limit and before.occupancy_limit.step_up
    for change in _changes(before, now) if has_room else []:
        try:
            after = compile(kernel, *arguments, target=target, **(keywords | change))
        except Error:
            raise
        except Exception:  # noqa: BLE001
            # Triton refuses a configuration with exceptions of many types.
            after = before
        if after.rank < before.rank:
            config = now | change
            rest = {name: value for name, value in config.items() if name not in NAMED}
            named = ", ".join(f"{name}={config[name]}" for name in NAMED if name in config)
            remedies.append(Remedy(change, after, f"triton.Config({rest}, {named})"))
        else:
            tried.append(change)
    # A change of options alone is safe for any kernel, so it goes first among those that end the scratch.
    remedies.sort(key=lambda each: (each.after.rank[:-1], any(map(_is_block_size, each.change)), each.after.rank))
    return Explanation(before, registers(before.path)[0], remedies, tried, run("registers", [before.path], {}))
