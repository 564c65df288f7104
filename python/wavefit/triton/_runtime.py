"""`wavefit record`, for launches that this process makes itself, through the stand-in for HIP's runtime."""

import ctypes
import struct
import subprocess
import sys
import weakref
from collections.abc import Sequence
from typing import Any

from .._command import Error, PathLike, environment, executable, outcome

# It stands for the program while this process does the work.
WAITER = "import os, sys; print(os.environ['LD_PRELOAD'].split(':')[0], flush=True); sys.stdin.read()"
NO_LIMIT = str(2**40)
# `hipDeviceProp_t`, and the numbers of `hipDeviceAttribute_t`.
PROPERTIES_BYTES, TARGET_AT = 1472, 1160
ATTRIBUTES = {
    "units": 63,
    "lds_bytes": 74,
    "wave_size": 87,
    "threads_in_unit": 57,
    "major": 23,
    "minor": 61,
    "l2_bytes": 19,
}
# Triton adds pointers of its own after a kernel's arguments.
SPARE_ARGUMENTS = 4


def processor_in(properties: bytes) -> str:
    return properties[TARGET_AT:].split(b"\0")[0].decode().split(":")[0]


class Runtime:
    def __init__(self, path: PathLike, gpu: str) -> None:
        options = [f"--output={path}", f"--gpu={gpu}", "--max-launches", NO_LIMIT, "--timeout", NO_LIMIT]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [executable(), "record", *options, "--", sys.executable, "-c", WAITER],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
            errors="replace",
            env=environment(),
        )
        library = self._process.stdout.readline().strip() if self._process.stdout else ""
        if not library:
            self.finish()
        self._hip = ctypes.CDLL(library)
        self._functions: dict[str, ctypes.c_void_p] = {}
        self._addresses: dict[int, int] = {}
        properties = ctypes.create_string_buffer(PROPERTIES_BYTES)
        self._call("hipGetDevicePropertiesR0600", properties, 0)
        self.name = properties.value.decode()
        self.processor = processor_in(properties.raw)
        self.facts = {name: self._attribute(number) for name, number in ATTRIBUTES.items()}

    def finish(self) -> None:
        """Has the recording written."""
        _, messages = self._process.communicate()
        outcome(self._process.returncode, messages)

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._hip, name)(*arguments):
            raise Error(f"{name} fails with HIP's error {status}, as it would on a GPU")

    def _attribute(self, number: int) -> int:
        value = ctypes.c_int()
        self._call("hipDeviceGetAttribute", ctypes.byref(value), number, 0)
        return value.value

    def address(self, tensor: Any) -> int:
        """A tensor on the CPU is data. Any other is a buffer whose contents are unknown."""
        if isinstance(tensor, int):
            return tensor
        # Triton's own wrapper gives a tensor another type.
        while not hasattr(tensor, "untyped_storage"):
            tensor = tensor.base
        storage = tensor.untyped_storage()
        if id(storage) not in self._addresses:
            start, size = ctypes.c_void_p(storage.data_ptr()), ctypes.c_size_t(max(storage.nbytes(), 1))
            if start.value and storage.device.type == "cpu":
                self._call("hipHostRegister", start, size, 0)
            else:
                self._call("hipMalloc", ctypes.byref(start), size)
            self._addresses[id(storage)] = start.value or 0
            weakref.finalize(storage, self._free, id(storage)).atexit = False
        return int(self._addresses[id(storage)] + tensor.storage_offset() * tensor.element_size())

    def _free(self, storage: int) -> None:
        self._hip.hipFree(ctypes.c_void_p(self._addresses.pop(storage)))

    def _bytes(self, kind: str, value: Any) -> bytes:
        """The recorder takes as many of them as the kernel does."""
        if kind.startswith("*"):
            return struct.pack("<Q", 0 if value is None else self.address(value))
        if kind == "bf16":
            return struct.pack("<f", value)[2:]
        code = {"fp16": "e", "fp32": "f", "fp64": "d"}.get(kind)
        return struct.pack(f"<{code}", value) if code else struct.pack("<Q", int(value) % 2**64)

    def launch(
        self, built: Any, specialisation: str, grid: Sequence[int], arguments: Sequence[tuple[str, Any]]
    ) -> None:
        if built.hash not in self._functions:
            module, function = ctypes.c_void_p(), ctypes.c_void_p()
            self._call("hipModuleLoadData", ctypes.byref(module), built.asm["hsaco"])
            self._call("hipModuleGetFunction", ctypes.byref(function), module, built.name.encode())
            self._call("wavefit_specialise", function, specialisation.encode())
            self._functions[built.hash] = function
        values = [self._bytes(kind, value) for kind, value in arguments] + [b""] * SPARE_ARGUMENTS
        slots = [ctypes.create_string_buffer(value, 8) for value in values]
        pointers = (ctypes.c_void_p * len(slots))(*map(ctypes.addressof, slots))
        shape = [*grid, 1, 1][:3] + [built.metadata.num_warps * built.metadata.warp_size, 1, 1]
        self._call(
            "hipModuleLaunchKernel", self._functions[built.hash], *shape, built.metadata.shared, None, pointers, None
        )
