"""Compiles a kernel as a launch would, and measures it."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import Error, Kernel, estimate, report
from .._results import figures
from . import _hooks
from ._cache import Grid, add, fields, grid_of
from ._gpu import gpu_named


class Compiled(Kernel):
    """A measured kernel. `path` is a directory that any command reads, for as long as this object lives."""

    path: Path
    code_object: bytes
    # The constexprs and options that it was given by name.
    config: dict[str, object]

    @cached_property
    def estimate(self) -> Kernel:
        """What `wavefit estimate` gives: `seconds` if there was a grid, `bound`, `slowdowns` and more."""
        return estimate(self.path)[0]


def summary(kernel: Compiled) -> str:
    time = kernel.estimate
    if time.seconds:
        return f"{figures(kernel)}, estimated {time.seconds * 1e6:,.1f} µs"
    if getattr(time, "cycles", None):
        return f"{figures(kernel)}, estimated {time.cycles:,.0f} cycles a program, or {time.cycles_alone:,.0f} alone"
    return figures(kernel)


class Trial:
    """One configuration of a launch, after what the decorators do to it. `hook` is its `pre_hook`, or `None`."""

    def __init__(
        self,
        kernel: Any,
        target: str,
        grid: Grid | None,
        hook: Any,
        arguments: Sequence[object],
        config: Mapping[str, object],
    ) -> None:
        self._gpu, layers = gpu_named(target), _hooks.layers(kernel)
        self._function, self._arguments, self._config = layers[-1], arguments, dict(config)
        if hook is not None:
            hook(dict(zip(self._function.arg_names, arguments)) | self._config)
        self._keywords = _with_heuristics(layers, arguments, config)
        self._values = _hooks.bound(self._function, arguments, self._keywords)
        self._blocks = None if grid is None else grid_of(grid, self._values)
        self._root = Path(tempfile.mkdtemp(prefix="wavefit-"))
        self._cleanup = weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)

    def measure(self) -> Compiled:
        """Runs none of the caller's functions, so it is safe in a forked process. `adopt` completes the result."""
        built = _hooks.warm_up(self._function, self._gpu.processor, self._arguments, self._keywords)
        # A baseline leaves a hash out of a file's path.
        directory = self._root / built.hash
        directory.mkdir()
        for name, cached in built.metadata_group.items():
            if name.endswith((".json", ".hsaco", ".amdgcn", ".ttir")):
                shutil.copyfile(cached, directory / name)
        add(next(directory.glob("*.json")), fields(built, self._values, self._blocks, self._gpu.name))
        compiled = Compiled()
        vars(compiled).update(vars(report(directory)[0]), path=directory, code_object=built.asm["hsaco"])
        return compiled

    def adopt(self, compiled: Compiled) -> Compiled:
        """From now on the files live as long as the kernel does."""
        compiled.config = self._config
        self._cleanup.detach()
        weakref.finalize(compiled, shutil.rmtree, self._root, ignore_errors=True)
        return compiled

    def compile(self) -> Compiled:
        return self.adopt(self.measure())


def _with_heuristics(
    layers: Sequence[Any], arguments: Sequence[object], keywords: Mapping[str, object]
) -> dict[str, object]:
    keywords = dict(keywords)
    for layer in layers:
        for name, rule in getattr(layer, "values", {}).items():
            keywords[name] = rule(dict(zip(layer.arg_names, arguments)) | keywords)
    return keywords


def configs_of(kernel: Any) -> list[Any]:
    return [config for layer in _hooks.layers(kernel) for config in getattr(layer, "configs", [])]


def configured_names(kernel: Any) -> set[str]:
    return {name for config in configs_of(kernel) for name in config.kwargs}


def pre_hook_for(kernel: Any, keywords: Mapping[str, object]) -> Any:
    """That of the autotuner's configuration that is most like the keywords."""

    def likeness(config: Any) -> int:
        return sum(name in keywords and keywords[name] == value for name, value in config.all_kwargs().items())

    return getattr(max(configs_of(kernel), key=likeness, default=None), "pre_hook", None)


def compile(kernel: Any, /, *arguments: object, target: str, grid: Grid | None = None, **keywords: object) -> Compiled:
    """Compiles what `kernel[grid](*arguments, **keywords)` would on that GPU, such as gfx942 or MI300A.

    For a kernel with `@triton.autotune`, the keywords take the place of a configuration.
    """
    if missing := sorted(configured_names(kernel) - keywords.keys()):
        raise Error(f"the kernel is autotuned: give {', '.join(missing)}, or use compile_all")
    return Trial(kernel, target, grid, pre_hook_for(kernel, keywords), arguments, keywords).compile()


def compile_all(
    kernel: Any, /, *arguments: object, target: str, grid: Grid | None = None, **keywords: object
) -> list[Compiled]:
    """The same for each configuration of `@triton.autotune`, pruned or not. `rank` goes on where one does not compile."""
    configs = [(config.pre_hook, config.all_kwargs()) for config in configs_of(kernel)] or [(None, {})]
    return [Trial(kernel, target, grid, hook, arguments, own | keywords).compile() for hook, own in configs]
