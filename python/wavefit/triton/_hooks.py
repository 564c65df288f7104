"""All that wavefit uses of Triton's insides."""

import re
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .._command import Error

try:
    import triton
except ImportError as missing:
    raise ImportError("wavefit.triton needs Triton: pip install triton") from missing

RELEASE = tuple(map(int, re.findall(r"\d+", triton.__version__)[:2]))
TRIED = ((3, 7), (3, 8), (3, 9))
MAX_DESCRIPTOR_FLAGS = 3
# Triton has one active driver for the whole process.
_swapping = threading.RLock()


def _unsupported(fault: str) -> Error:
    tried = ", ".join(f"{major}.{minor}" for major, minor in TRIED)
    return Error(f"Triton {triton.__version__} {fault}; it is tried with {tried}")


@contextmanager
def _blaming_the_release() -> Iterator[None]:
    """A module or an attribute that Triton lacks is no fault of a configuration's."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        if RELEASE in TRIED:
            raise
        raise _unsupported(f"fails where wavefit drives it ({error})") from error


def require(owner: object, *names: str) -> None:
    for name in names:
        if not hasattr(owner, name):
            raise _unsupported(f"has no `{name}`, which wavefit needs")


class AbsentGpu:
    """What a launch asks its driver before it compiles. It is also its own device."""

    def __init__(self, processor: str, facts: Mapping[str, int] | None = None, device: str = "cpu") -> None:
        from triton.backends.compiler import GPUTarget

        self._target = GPUTarget("hip", processor, 64 if processor.startswith("gfx9") else 32)
        self._facts, self._device, self.utils = facts or {}, device, self

    def get_device_properties(self, device: object = None) -> dict[str, object]:
        facts = self._facts
        return {
            "arch": self._target.arch,
            "warpSize": self._target.warp_size,
            "multiprocessor_count": facts["units"],
            "max_shared_mem": facts["lds_bytes"],
            "max_threads_per_sm": facts["threads_in_unit"],
        }

    def get_active_torch_device(self) -> Any:
        return sys.modules["torch"].device(self._device)

    def get_current_device(self) -> object:
        return self

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_current_target(self) -> Any:
        return self._target


def layers(kernel: Any) -> list[Any]:
    """The decorators around a kernel, outermost first, and then the kernel itself."""
    found = [kernel]
    while not isinstance(found[-1], triton.JITFunction):
        if (
            not hasattr(found[-1], "arg_names")
            or not hasattr(found[-1], "configs")
            and not hasattr(found[-1], "values")
        ):
            raise Error(f"{kernel!r} is not a kernel that @triton.jit made, or TRITON_INTERPRET is set")
        found.append(found[-1].fn)
    return found


@contextmanager
def _torch_or_stand_in() -> Iterator[None]:
    """Before 3.8, Triton imports PyTorch to ask a tensor's size, and then does not use it for ours."""
    is_needed = RELEASE < (3, 8) and "torch" not in sys.modules and not find_spec("torch")
    if is_needed:
        sys.modules["torch"] = ModuleType("torch")
    try:
        yield
    finally:
        if is_needed:
            del sys.modules["torch"]


@contextmanager
def active(gpu: AbsentGpu) -> Iterator[None]:
    drivers = triton.runtime.driver
    require(drivers, "_active", "set_active")
    with _swapping, _torch_or_stand_in():
        before = drivers._active
        try:
            drivers.set_active(gpu)
            yield
        finally:
            drivers._active = before


def warm_up(function: Any, processor: str, arguments: Sequence[object], keywords: Mapping[str, object]) -> Any:
    """Compiles through the launch's own code, which specialises on the arguments."""
    gpu = AbsentGpu(processor)
    require(function, "device_caches", "pre_run_hooks")
    with active(gpu), _blaming_the_release():
        # They prepare tensors for a launch, and there is none.
        hooks, function.pre_run_hooks = function.pre_run_hooks, []
        try:
            return finished(function.warmup(*arguments, grid=(1,), **keywords))
        finally:
            function.pre_run_hooks = hooks
            function.device_caches.pop(gpu, None)


def prepare_to_fork() -> None:
    """Triton hashes all of its own files once in a process, which takes as long as a small kernel does."""
    getattr(triton.runtime.cache, "triton_key", lambda: None)()


def finished(compiled: Any) -> Any:
    if compiled is None:
        raise Error("Triton compiled nothing, since its `jit_cache_hook` told it not to")
    compiled = compiled.result() if hasattr(compiled, "result") else compiled
    require(compiled, "metadata_group", "src")
    return compiled


def present_gpu() -> str | None:
    """`None` if it is not AMD's."""
    target = triton.runtime.driver.active.get_current_target()
    return str(target.arch) if target.backend == "hip" else None


def constexprs(source: Any) -> dict[str, str]:
    """The values of a kernel's `tl.constexpr` parameters, as text that is the same in every run."""
    parameters = source.fn.params if hasattr(source, "fn") else []
    values = {}
    for path, value in getattr(source, "constants", {}).items():
        parameter = parameters[path[0]]
        if parameter.is_constexpr:
            value = getattr(value, "value", value)
            values[".".join([parameter.name, *map(str, path[1:])])] = str(getattr(value, "__name__", value))
    return values


def dtype_named(name: str) -> Any:
    """It takes Triton's names, long and short, and PyTorch's. `None` if there is no such type."""
    import triton.language as tl

    with _blaming_the_release():
        from triton._utils import type_canonicalisation_dict as short_names

    name = name.removeprefix("torch.")
    types = {str(each): each for each in vars(tl).values() if isinstance(each, tl.dtype)}
    types |= {short_names.get(long, long): each for long, each in types.items()}
    return types.get(name) or types.get(short_names.get(name))


def bound(function: Any, arguments: Sequence[object], keywords: Mapping[str, object]) -> dict[str, object]:
    """The value of each parameter, in the kernel's order."""
    given = dict(zip(function.arg_names, arguments)) | dict(keywords)
    return {each.name: given.get(each.name, each.default) for each in function.params}


def passed(built: Any, values: Mapping[str, object]) -> list[tuple[str, Any]]:
    """The arguments that the machine code takes, each with its type."""

    def parts(kind: Any, value: Any, flags: int) -> Iterator[tuple[str, Any]]:
        if isinstance(kind, tuple):
            for own, part in zip(kind, value):
                yield from parts(own, part, flags)
        elif kind.startswith("tensordesc"):
            yield "*", value.base
            yield from (
                ("i64", size) for size in (*value.shape, *value.strides, *[0] * flags, *value.shape, *value.strides)
            )
        elif kind != "constexpr":
            yield kind, value

    def with_flags(flags: int) -> list[tuple[str, Any]]:
        return [part for name, kind in built.src.signature.items() for part in parts(kind, values[name], flags)]

    if not any("tensordesc" in str(kind) for kind in built.src.signature.values()):
        return with_flags(0)
    header = re.search(r"tt\.func public .*", built.asm.get("ttir", ""))
    count = len(re.findall(r"%[\w.]+: ", header[0])) if header else 0
    # How many flags a descriptor has depends on the release.
    return next((every for every in map(with_flags, range(MAX_DESCRIPTOR_FLAGS + 1)) if len(every) == count), [])
