"""Drops an autotuner's hopeless configurations before they are timed."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from .. import Error, Kernel
from . import _hooks
from ._compile import compile_one, with_heuristics

Tuner = TypeVar("Tuner")


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def prune(
    *,
    max_scratch_bytes: int | None = None,
    min_occupancy: int = 1,
    target: str | None = None,
    say: Callable[[str], object] = _to_stderr,
) -> Callable[[Tuner], Tuner]:
    """A decorator to put just above `@triton.autotune`.

    It drops what cannot launch, and what breaks a limit. If that is everything, those that can
    launch stay, or else all. `target` is the GPU that is present, unless it is given.
    """

    def fault(kernel: Kernel) -> str | None:
        if kernel.occupancy == 0:
            return f"it cannot launch, with {kernel.lds_bytes} B of LDS and {kernel.vgpr} VGPRs"
        if max_scratch_bytes is not None and (kernel.scratch_bytes or 0) > max_scratch_bytes:
            return f"it uses {kernel.scratch_bytes} B of scratch"
        if kernel.occupancy is not None and kernel.occupancy < min_occupancy:
            return f"its occupancy is {kernel.occupancy}"
        return None

    def decorate(tuner: Any) -> Any:
        if not hasattr(tuner, "configs"):
            raise Error("@wavefit.triton.prune goes just above @triton.autotune")
        _hooks.require(tuner, "early_config_prune")
        layers, earlier = _hooks.layers(tuner), tuner.early_config_prune

        def early_config_prune(configs: list[Any], named: dict[str, object], **keywords: object) -> list[Any]:
            configs = list(earlier(configs, named, **keywords) if earlier else configs)
            processor = target or _hooks.present_gpu()
            if processor is None:
                return configs
            given = {name: value for name, value in keywords.items() if name not in ("grid", "warmup")}
            arguments, faults, stuck = list(named.values()), {}, set()
            for at, config in enumerate(configs):
                try:
                    all_keywords = with_heuristics(layers, arguments, given | config.all_kwargs())
                    kernel = compile_one(layers[-1], processor, arguments, all_keywords)
                except Error:
                    raise
                except Exception:  # noqa: BLE001, S112
                    # The autotuner has its own way with what does not compile.
                    continue
                if why := fault(kernel):
                    faults[at] = why
                if kernel.occupancy == 0:
                    stuck.add(at)
            name = layers[-1].__name__
            if len(faults) == len(configs):
                say(f"wavefit: no configuration of {name} is within the limits, so they were set aside")
                faults = {at: faults[at] for at in stuck if len(stuck) < len(configs)}
            for at, why in sorted(faults.items()):
                say(f"wavefit: dropped from {name}: {configs[at]}: {why}")
            return [config for at, config in enumerate(configs) if at not in faults]

        tuner.early_config_prune = early_config_prune
        return tuner

    return decorate
