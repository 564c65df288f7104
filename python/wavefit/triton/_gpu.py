"""Which GPU a `target` is. The command has the table of names."""

import os
import re
import subprocess
import sys
from functools import cache
from typing import NamedTuple

from .._command import Error, environment, executable
from ._runtime import PROPERTIES_BYTES, processor_in

# The stand-in for HIP's runtime answers in another process, since this one may have the real runtime.
ASKER = (
    f"import ctypes, sys; properties = ctypes.create_string_buffer({PROPERTIES_BYTES}); "
    "ctypes.CDLL(None).hipGetDevicePropertiesR0600(properties, 0); sys.stdout.buffer.write(properties)"
)


class Gpu(NamedTuple):
    processor: str
    # `None` stands for the usual GPU with that processor.
    name: str | None = None


@cache
def gpu_named(target: str) -> Gpu:
    """It takes a processor, such as gfx942, or a GPU's name, such as MI300A."""
    if re.fullmatch(r"gfx[0-9a-f]{3,4}", target):
        return Gpu(target)
    command = [executable(), "record", f"--output={os.devnull}", f"--gpu={target}", "--", sys.executable, "-Ic", ASKER]
    done = subprocess.run(command, capture_output=True, check=False, env=environment(), stdin=subprocess.DEVNULL)
    if len(done.stdout) != PROPERTIES_BYTES:
        why = done.stderr.decode(errors="replace").strip().removeprefix("error: ")
        raise Error(f"`{target}` is not the name of an AMD GPU, as gfx942 and MI300X are: {why}")
    return Gpu(processor_in(done.stdout), None if target.startswith("gfx") else target)
