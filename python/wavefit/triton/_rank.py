"""Orders a list of configurations by their estimated time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

from .. import Error
from . import _hooks
from ._cache import Grid
from ._compile import Compiled, Trial, pre_hook_for, summary
from ._parallel import Say, compile_each, to_stderr


@dataclass
class Failure:
    config: dict[str, object]
    reason: str


class Ranking(list[Compiled]):
    """The kernels, the best first. Those that cannot launch are last, and those that do not compile are in `failed`."""

    def __init__(self, kernels: Iterable[Compiled], failed: Iterable[Failure]) -> None:
        super().__init__(kernels)
        self.failed = list(failed)

    def __str__(self) -> str:
        labels = _differences([each.config for each in self] + [each.config for each in self.failed])
        results = ["cannot launch: " * (kernel.occupancy == 0) + summary(kernel) for kernel in self]
        results += [f"does not compile: {failure.reason}" for failure in self.failed]
        width = max(map(len, labels), default=0)
        return "\n".join(f"{label:{width}}  {result}" for label, result in zip(labels, results))


def _differences(configs: Sequence[Mapping[str, object]]) -> list[str]:
    words = [[f"{name}={value}" for name, value in config.items()] for config in configs]
    return [" ".join(word for word in own if any(word not in other for other in words)) for own in words]


def _time(kernel: Compiled) -> float:
    """For the grid, or else for each byte of the result, which is fair to tiles of any size."""
    estimate = kernel.estimate
    if kernel.occupancy == 0 or not getattr(estimate, "cycles", None):
        return inf
    return float(estimate.seconds or estimate.cycles / (estimate.result_bytes or 1))


def rank(
    kernel: Any,
    configs: Iterable[Any],
    /,
    *arguments: object,
    target: str,
    grid: Grid | None = None,
    workers: int | None = None,
    say: Say = to_stderr,
    **keywords: object,
) -> Ranking:
    """Takes what `compile` does, and configurations: each a `triton.Config`, or a dictionary of keywords.

    `workers` compile at once, by default one for each core. `say` is told the progress.
    """
    launches, trials = [], []
    for config in configs:
        is_plain = isinstance(config, Mapping)
        own = keywords | (dict(config) if is_plain else config.all_kwargs())
        hook = pre_hook_for(kernel, own) if is_plain else config.pre_hook
        launches.append(own)
        trials.append(partial(Trial, kernel, target, grid, hook, arguments, own))
    if not trials:
        raise Error("there is no configuration to rank")
    outcomes = compile_each(_hooks.layers(kernel)[-1].__name__, trials, workers, say)
    failed = [Failure(own, why) for own, why in zip(launches, outcomes) if isinstance(why, str)]
    kernels = [each for each in outcomes if isinstance(each, Compiled)]
    if not kernels:
        raise Error(f"no configuration compiles; the first fails with {failed[0].reason}")
    return Ranking(sorted(kernels, key=lambda each: (_time(each), each.rank)), failed)
