"""Lets a library's wrappers ask PyTorch for a GPU that is not there."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from ._runtime import Runtime


@contextmanager
def absent_gpu(runtime: Runtime, device: str) -> Iterator[None]:
    """What is asked for on "cuda" is made on `device`."""
    if not find_spec("torch"):
        yield
        return
    import torch

    def moved(value: Any) -> Any:
        return device if isinstance(value, str | torch.device) and str(value).split(":")[0] == "cuda" else value

    class Elsewhere(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if getattr(function, "__self__", None) is torch.Tensor.is_cuda:
                return True
            if function is torch.Tensor.cuda:
                return args[0].to(device)
            if function is not torch.device:
                args, kwargs = map(moved, args), {name: moved(value) for name, value in (kwargs or {}).items()}
            return function(*args, **kwargs or {})

    facts = runtime.facts
    properties = SimpleNamespace(
        name=runtime.name,
        gcnArchName=runtime.processor,
        multi_processor_count=facts["units"],
        warp_size=facts["wave_size"],
        max_threads_per_multi_processor=facts["threads_in_unit"],
        shared_memory_per_block=facts["lds_bytes"],
        L2_cache_size=facts["l2_bytes"],
        major=facts["major"],
        minor=facts["minor"],
    )
    answers = {
        "current_device": 0,
        "current_stream": SimpleNamespace(cuda_stream=0, synchronize=lambda: None),
        "device": nullcontext(),
        "get_device_capability": (properties.major, properties.minor),
        "get_device_name": properties.name,
        "get_device_properties": properties,
        "set_device": None,
        "synchronize": None,
    }
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch.object(torch.cuda, name, lambda *_, answer=answer, **__: answer))
        stack.enter_context(Elsewhere())
        yield
