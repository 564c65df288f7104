"""The Python lines that hold a kernel's registers, and other configurations that do better."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .. import Error, Kernel, registers
from .._command import run, run_json
from . import _hooks
from ._cache import Grid
from ._compile import Compiled, Trial, compile, configs_of, configured_names, pre_hook_for, summary
from ._parallel import Say, compile_each, to_stderr

# What `triton.Config` takes by name. Everything else goes in its dictionary.
NAMED = ("num_warps", "num_stages", "num_ctas")
# Triton's defaults on AMD GPUs.
DEFAULTS = {"num_warps": 4, "num_stages": 2}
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
    _tunable: Collection[str] = ()
    # For each of `tried`; `None` if it did not compile.
    tried_kernels: list[Compiled | None] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [self._verdict(), f"Now: {summary(self.kernel)}"]
        for remedy in self.remedies:
            lines += [f"remedy: {remedy.config}", f"  measured: {summary(remedy.after)}"]
            if any(name in self._tunable for name in remedy.change):
                lines.append("  be sure: the grid follows the block size, and the kernel is right for any size")
        if self.tried:
            lines.append("Too little gain, or none, from:")
        for change, after in zip(self.tried, self.tried_kernels):
            lines.append(f"  {_in_words(change)}: {summary(after) if after else 'it does not compile'}")
        if self.kernel.estimate.seconds is None:
            lines.append(
                "Give `grid` for the time of the whole launch. Without it, a size changes only to end scratch."
            )
        return "\n".join([*lines, "", self._source.rstrip()])

    def _verdict(self) -> str:
        count = len(self.remedies) + len(self.tried)
        if not self.remedies:
            return f"No other configuration did better, of {count} tried."
        best = self.remedies[0]
        old, new = self.kernel.estimate.seconds, best.after.estimate.seconds
        gain = f", which lowers the estimated time by {1 - new / old:.0%}" if old and new else ""
        return f"Try {_in_words(best.change)}{gain}. Of {count} configurations tried, {len(self.remedies)} did better."


def _in_words(change: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={value}" for name, value in change.items())


def _option_changes(kernel: Compiled, now: Mapping[str, Any]) -> Iterator[dict[str, int]]:
    warps, stages = now["num_warps"], now["num_stages"]
    if warps < MAX_WARPS:
        yield {"num_warps": warps * 2}
    if warps > 1:
        yield {"num_warps": warps // 2}
    yield {"num_stages": stages + 1}
    if stages > 1:
        yield {"num_stages": stages - 1}
    if now.get("waves_per_eu"):
        yield {"waves_per_eu": 0}
    if kernel.occupancy and not kernel.scratch_bytes and kernel.occupancy_limit.step_up:
        yield {"waves_per_eu": kernel.occupancy + 1}
    if kernel.matrix_instructions and kernel.target.startswith("gfx9"):
        shape = {"matrix_instr_nonkdim": 32 if now.get("matrix_instr_nonkdim") == 16 else 16}
        yield shape
        # Triton ignores it on gfx950.
        if kernel.target != "gfx950":
            pack = {"kpack": 1 if now.get("kpack") == 2 else 2}
            yield from (pack, shape | pack)


def _size_changes(
    choices: Mapping[str, Collection[object]], sizes: Mapping[str, Any], warps: int
) -> Iterator[dict[str, int]]:
    for name, values in choices.items():
        for value in values:
            if type(value) is int and value != sizes[name]:
                yield {name: value}
                # A larger tile often fits only if more warps share it.
                if type(sizes[name]) is int and value >= 2 * sizes[name] > 1 and warps < MAX_WARPS:
                    yield {name: value, "num_warps": warps * 2}


def _steps(size: object, may_grow: bool) -> list[object]:
    if type(size) is not int or size < 1 or size.bit_count() != 1:
        return []
    return [*[size // 2] * (size > 1), *[size * 2] * may_grow]


def _varied(kernel: Any) -> dict[str, list[object]]:
    """The values that the autotuner gives each constexpr, where they differ."""
    values: dict[str, list[object]] = {}
    for config in configs_of(kernel):
        for name, value in config.kwargs.items():
            if name in kernel.arg_names and value not in values.setdefault(name, []):
                values[name].append(value)
    return {name: each for name, each in values.items() if len(each) > 1}


def _written(config: Mapping[str, object], hook: Any) -> str:
    rest = {name: value for name, value in config.items() if name not in NAMED}
    named = [f"{name}={config[name]}" for name in NAMED if name in config]
    named += [f"pre_hook={getattr(hook, '__name__', hook)}"] if hook else []
    return f"triton.Config({rest}, {', '.join(named)})"


def explain(
    kernel: Any,
    /,
    *arguments: object,
    target: str,
    grid: Grid | None = None,
    tunable: Collection[str] = (),
    workers: int | None = None,
    say: Say = to_stderr,
    **keywords: object,
) -> Explanation:
    """Takes what `compile` does, and compiles the kernel again for each change.

    It changes Triton's options, the constexprs in `tunable`, and those that the autotuner varies.
    It judges by estimated time. With a grid, sizes change only if the grid is a function of them.
    `workers` and `say` are as for `rank`.
    """
    if unnamed := sorted(set(tunable) - keywords.keys()):
        raise Error(f"give {', '.join(unnamed)} by name, to be tunable")
    before = compile(kernel, *arguments, target=target, grid=grid, **keywords)
    # The launch gives the other parameters, and Triton refuses a configuration that repeats one.
    of_launch = set(kernel.arg_names) - configured_names(kernel) - set(tunable)
    now: dict[str, Any] = DEFAULTS | {
        name: value for name, value in keywords.items() if name not in of_launch and value is not None
    }

    varied = _varied(kernel)
    changes = list(_option_changes(before, now))
    if callable(grid) or grid is None and (before.scratch_bytes or before.occupancy == 0):
        steps = {name: _steps(keywords[name], may_grow=grid is not None) for name in tunable}
        changes += _size_changes(varied | steps, keywords, now["num_warps"])
    sizes = {*tunable, *varied}

    configs = [keywords | change for change in changes]
    trials = [partial(Trial, kernel, target, grid, pre_hook_for(kernel, own), arguments, own) for own in configs]
    outcomes = compile_each(_hooks.layers(kernel)[-1].__name__, trials, workers, say)
    builds = [(change, after if isinstance(after, Compiled) else None) for change, after in zip(changes, outcomes)]
    source = run("registers", [before.path], {}) + run("estimate", [before.path], {})
    explanation = Explanation(before, registers(before.path)[0], [], [], source, sizes)
    built = {str(after.path): (change, after) for change, after in builds if after}
    resized = [path for path, (change, _) in built.items() if not sizes.isdisjoint(change)]
    others = [path for path in built if path not in resized]
    better = [
        built[each["file"]] for each in run_json("better", [before.path, *others], {"resized": resized})["kernels"]
    ]
    for change, after in better:
        config = _written(now | change, pre_hook_for(kernel, keywords | change))
        explanation.remedies.append(Remedy(change, after, config))
    rest = [build for build in builds if build not in better]
    explanation.tried, explanation.tried_kernels = [change for change, _ in rest], [after for _, after in rest]
    return explanation
