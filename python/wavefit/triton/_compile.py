"""Compiles a kernel as a launch would, and measures it."""

import json
import math
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import Error, Kernel, report
from . import _hooks

# The key that the command reads labels from, in Triton's `.json`.
LABELS = "wavefit_constexprs"


class Tensor:
    """Stands for a tensor: `Tensor("float16", 4096, 4096)`. Its size and its alignment change the code."""

    def __init__(self, dtype: object, *shape: int, aligned: bool = True) -> None:
        import triton.language as tl

        # Triton also has short names, such as `fp16`.
        named = {str(each): each for each in vars(tl).values() if isinstance(each, tl.dtype)}
        self.dtype = getattr(tl, dtype, named.get(dtype, dtype)) if isinstance(dtype, str) else dtype
        if isinstance(self.dtype, str):
            raise Error(f"`{dtype}` is no type in triton.language, as `float16` is")
        self.shape = shape
        self._address = 0 if aligned else 1

    def data_ptr(self) -> int:
        return self._address

    def ptr_range(self) -> int:
        return math.prod(self.shape) * int(getattr(self.dtype, "itemsize", 1))

    def stride(self, dimension: int) -> int:
        return math.prod(self.shape[dimension % len(self.shape) + 1 :])


class Compiled(Kernel):
    """A measured kernel. `path` is a directory that any command reads, for as long as this object lives."""

    path: Path
    code_object: bytes
    # The constexprs and options that it was given by name.
    config: dict[str, object]


def compile_one(function: Any, target: str, arguments: Sequence[object], keywords: Mapping[str, object]) -> Compiled:
    if not re.fullmatch(r"gfx[0-9a-f]{3,4}", target):
        raise Error(f"`{target}` is not the name of an AMD GPU, as gfx942 is")
    built = _hooks.warm_up(function, target, arguments, keywords)
    root = Path(tempfile.mkdtemp(prefix="wavefit-"))
    # A baseline leaves a hash out of a file's path.
    directory = root / built.hash
    try:
        directory.mkdir()
        for name, cached in built.metadata_group.items():
            if name.endswith((".json", ".hsaco", ".amdgcn", ".ttir")):
                shutil.copyfile(cached, directory / name)
        _label(next(directory.glob("*.json")), built.src)
        compiled = Compiled()
        vars(compiled).update(
            vars(report(directory)[0]), path=directory, code_object=built.asm["hsaco"], config=dict(keywords)
        )
    except BaseException:
        shutil.rmtree(root)
        raise
    weakref.finalize(compiled, shutil.rmtree, root, ignore_errors=True)
    return compiled


def with_heuristics(
    layers: Sequence[Any], arguments: Sequence[object], keywords: Mapping[str, object]
) -> dict[str, object]:
    keywords = dict(keywords)
    for layer in layers:
        for name, rule in getattr(layer, "values", {}).items():
            keywords[name] = rule(dict(zip(layer.arg_names, arguments)) | keywords)
    return keywords


def compile(kernel: Any, /, *arguments: object, target: str, **keywords: object) -> Compiled:
    """Compiles what `kernel[grid](*arguments, **keywords)` would on that GPU.

    For a kernel with `@triton.autotune`, the keywords take the place of a configuration.
    """
    layers = _hooks.layers(kernel)
    needed = {name for layer in layers for config in getattr(layer, "configs", []) for name in config.kwargs}
    if missing := sorted(needed - keywords.keys()):
        raise Error(f"the kernel is autotuned: give {', '.join(missing)}, or use compile_all")
    compiled = compile_one(layers[-1], target, arguments, with_heuristics(layers, arguments, keywords))
    compiled.config = dict(keywords)
    return compiled


def compile_all(kernel: Any, /, *arguments: object, target: str, **keywords: object) -> list[Compiled]:
    """The same for each configuration of `@triton.autotune`, pruned or not."""
    configs = [config.all_kwargs() for layer in _hooks.layers(kernel) for config in getattr(layer, "configs", [])]
    return [compile(kernel, *arguments, target=target, **(config | keywords)) for config in configs or [{}]]


def label_cache() -> None:
    """From now on, each kernel that Triton compiles or loads gets its constexprs as labels in Triton's cache."""
    import triton

    _hooks.require(triton, "knobs")
    _hooks.require(triton.knobs.compilation, "listener")
    before = triton.knobs.compilation.listener

    def listener(**event: Any) -> None:
        for name, cached in event["metadata_group"].items():
            if name.endswith(".json"):
                _label(Path(cached), event["src"])
        if before is not None:
            before(**event)

    triton.knobs.compilation.listener = listener


def _label(path: Path, source: Any) -> None:
    metadata = json.loads(path.read_bytes())
    if LABELS not in metadata:
        # Other processes may be reading the cache.
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        partial.write_text(json.dumps(metadata | {LABELS: _hooks.constexprs(source)}))
        partial.replace(path)
