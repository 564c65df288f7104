"""Records what Triton launches, with no GPU."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from .. import Error, Kernel, estimate
from .._command import PathLike
from . import _hooks
from ._cache import grid_of, label
from ._compile import Trial
from ._runtime import Runtime
from ._torch import absent_gpu


class Recording:
    """`path` is for `--launches`, and `directories` are those of Triton's cache that hold the kernels."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.directories: list[Path] = []

    def estimate(self) -> list[Kernel]:
        """Each kernel with its `calls`, `total_seconds` and `share`, the costliest first. Call it after the `with`."""
        return estimate(*self.directories, launches=self.path)


@contextmanager
def record(path: PathLike, *, target: str = "gfx942", device: str = "cpu") -> Iterator[Recording]:
    """Inside, a launch is compiled and written to `path`, and not run.

    `target` is a processor or a GPU's name. What PyTorch is asked to make on "cuda", it makes on `device`.
    """
    import triton
    from triton.runtime.autotuner import Autotuner
    from triton.runtime.errors import OutOfResources

    _hooks.require(Autotuner, "_bench", "check_disk_cache")
    runtime, recording = Runtime(path, target), Recording(path)
    gpu = _hooks.AbsentGpu(runtime.processor, runtime.facts, device)
    real_run, real_tune = triton.JITFunction.run, Autotuner.run
    specialisations: dict[str, str] = {}
    functions: set[Any] = set()
    choices: dict[Any, dict[Any, Any]] = {}

    def run(function: Any, /, *arguments: object, grid: Any, warmup: bool, **keywords: object) -> Any:
        functions.add(function)
        built = _hooks.finished(real_run(function, *arguments, grid=grid, warmup=True, **keywords))
        if warmup:
            return built
        if built.metadata.shared > runtime.facts["lds_bytes"]:
            raise OutOfResources(built.metadata.shared, runtime.facts["lds_bytes"], "shared memory")
        values = _hooks.bound(function, arguments, keywords)
        if 0 not in (blocks := grid_of(grid, values)):
            if built.hash not in specialisations:
                directory, specialisations[built.hash] = label(built, values, blocks)
                recording.directories.append(directory)
            runtime.launch(built, specialisations[built.hash], blocks, _hooks.passed(built, values))
        return built

    def estimated(tuner: Any, /, *arguments: object, config: Any, grid: Any, **keywords: object) -> list[float]:
        keywords.pop("warmup", None)
        with suppress(triton.TritonError):
            given = keywords | config.all_kwargs()
            trial = Trial(tuner.fn, target, grid, config.pre_hook, arguments, given).compile()
            return [trial.estimate.seconds or math.inf] * 3
        return [math.inf] * 3

    def tune(tuner: Any, /, *arguments: object, **keywords: object) -> Any:
        """The autotuner chooses by the estimate, and forgets that afterwards."""
        with patch.object(tuner, "cache", choices.setdefault(tuner, dict(tuner.cache))):
            return real_tune(tuner, *arguments, **keywords)

    try:
        with ExitStack() as stack:
            for replacement in (
                # It looks for the real PyTorch, so it goes before `active`, which may stand in for that.
                absent_gpu(runtime, device),
                _hooks.active(gpu),
                patch.object(triton.JITFunction, "run", run),
                patch.object(Autotuner, "run", tune),
                patch.object(Autotuner, "_bench", estimated),
                patch.object(Autotuner, "check_disk_cache", lambda _, key, configs, benchmark: benchmark()),
            ):
                stack.enter_context(replacement)
            yield recording
    except BaseException:
        with suppress(Error):
            runtime.finish()
        raise
    finally:
        for function in functions:
            function.device_caches.pop(gpu, None)
    if not recording.directories:
        with suppress(Error):
            runtime.finish()
        raise Error("nothing is recorded, since Triton launched no kernel")
    runtime.finish()
