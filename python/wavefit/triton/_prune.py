"""Drops an autotuner's hopeless configurations before they are timed."""

from collections.abc import Callable
from typing import Any, TypeVar

from .. import Error, Kernel
from . import _hooks
from ._compile import Trial
from ._parallel import Say, reason, to_stderr

Tuner = TypeVar("Tuner")


def prune(
    *,
    max_scratch_bytes: int | None = None,
    min_occupancy: int = 1,
    keep: int | None = None,
    target: str | None = None,
    say: Say = to_stderr,
) -> Callable[[Tuner], Tuner]:
    """A decorator to put just above `@triton.autotune`.

    It drops what cannot launch, and what breaks a limit. If that is everything, those that can
    launch stay, or else all. `target` is the GPU that is present, unless it is given.
    Of the rest, `keep` leaves that many with the least estimated time, and any that have no estimate.
    """
    if keep is not None and keep < 1:
        raise Error("`keep` is at least 1")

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
        name, earlier = _hooks.layers(tuner)[-1].__name__, tuner.early_config_prune

        def early_config_prune(configs: list[Any], named: dict[str, object], **keywords: Any) -> list[Any]:
            configs = list(earlier(configs, named, **keywords) if earlier else configs)
            gpu = target or _hooks.present_gpu()
            if gpu is None:
                return configs
            given = {key: value for key, value in keywords.items() if key not in ("grid", "warmup")}
            arguments, grid = list(named.values()), keywords.get("grid")
            faults, stuck, seconds = {}, set(), {}
            for at, config in enumerate(configs):
                try:
                    own = given | config.all_kwargs()
                    kernel = Trial(tuner, gpu, grid, config.pre_hook, arguments, own).compile()
                except Error:
                    raise
                except Exception as error:  # noqa: BLE001
                    # The autotuner has its own way with what does not compile.
                    say(f"wavefit: kept in {name} unmeasured: {config}: {reason(error)}")
                    continue
                if why := fault(kernel):
                    faults[at] = why
                if kernel.occupancy == 0:
                    stuck.add(at)
                elif keep is not None and kernel.estimate.seconds is not None:
                    seconds[at] = kernel.estimate.seconds
            if len(faults) == len(configs):
                say(f"wavefit: no configuration of {name} is within the limits, so they were set aside")
                faults = {at: faults[at] for at in stuck if len(stuck) < len(configs)}
            ranked = sorted(seconds.keys() - faults.keys(), key=lambda at: (seconds[at], at))
            for at in ranked[keep:]:
                faults[at] = f"its estimated time is {seconds[at] / seconds[ranked[0]]:.2f} times the best"
            for at, why in sorted(faults.items()):
                say(f"wavefit: dropped from {name}: {configs[at]}: {why}")
            return [config for at, config in enumerate(configs) if at not in faults]

        tuner.early_config_prune = early_config_prune
        return tuner

    return decorate
