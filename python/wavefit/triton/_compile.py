"""Compiles a kernel as a launch would, and measures it."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import Error, Kernel, estimate, report
from . import _hooks
from ._cache import Grid, add, fields, grid_of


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


def compile_one(
    kernel: Any, target: str, grid: Grid | None, hook: Any, arguments: Sequence[object], given: Mapping[str, object]
) -> Compiled:
    """Does what the decorators do before a launch. `hook` is the configuration's `pre_hook`, or `None`."""
    if not re.fullmatch(r"gfx[0-9a-f]{3,4}", target):
        raise Error(f"`{target}` is not the name of an AMD GPU, as gfx942 is")
    layers = _hooks.layers(kernel)
    function = layers[-1]
    if hook is not None:
        hook(dict(zip(function.arg_names, arguments)) | dict(given))
    keywords = _with_heuristics(layers, arguments, given)
    built = _hooks.warm_up(function, target, arguments, keywords)
    values = _hooks.bound(function, arguments, keywords)
    blocks = None if grid is None else grid_of(grid, values)
    root = Path(tempfile.mkdtemp(prefix="wavefit-"))
    # A baseline leaves a hash out of a file's path.
    directory = root / built.hash
    try:
        directory.mkdir()
        for name, cached in built.metadata_group.items():
            if name.endswith((".json", ".hsaco", ".amdgcn", ".ttir")):
                shutil.copyfile(cached, directory / name)
        add(next(directory.glob("*.json")), fields(built, values, blocks))
        compiled = Compiled()
        vars(compiled).update(
            vars(report(directory)[0]), path=directory, code_object=built.asm["hsaco"], config=dict(given)
        )
    except BaseException:
        shutil.rmtree(root)
        raise
    weakref.finalize(compiled, shutil.rmtree, root, ignore_errors=True)
    return compiled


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
    """Compiles what `kernel[grid](*arguments, **keywords)` would on that GPU.

    For a kernel with `@triton.autotune`, the keywords take the place of a configuration.
    """
    if missing := sorted(configured_names(kernel) - keywords.keys()):
        raise Error(f"the kernel is autotuned: give {', '.join(missing)}, or use compile_all")
    return compile_one(kernel, target, grid, pre_hook_for(kernel, keywords), arguments, keywords)


def compile_all(
    kernel: Any, /, *arguments: object, target: str, grid: Grid | None = None, **keywords: object
) -> list[Compiled]:
    """The same for each configuration of `@triton.autotune`, pruned or not."""
    configs = [(config.pre_hook, config.all_kwargs()) for config in configs_of(kernel)] or [(None, {})]
    return [compile_one(kernel, target, grid, hook, arguments, own | keywords) for hook, own in configs]
