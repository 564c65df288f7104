"""Tries the plugin, and the IR that `wavefit cc` makes, on AMD's own build of libLLVM.

usage: rocm_llvm.py LIBRARY PLUGIN OPT BITCODE

PLUGIN and OPT are upstream's, of the library's major version. BITCODE went through `wavefit cc`.
"""

import ctypes
import re
import subprocess
import sys
import tempfile
from ctypes import byref, c_char_p, c_int, c_uint, c_void_p
from pathlib import Path

TRIPLE = b"amdgcn-amd-amdhsa"


class PluginInfo(ctypes.Structure):
    _fields_ = (("api_version", c_uint), ("rest", c_void_p * 4))


class LlvmError(Exception):
    pass


class Llvm:
    def __init__(self, path: str) -> None:
        # The plugin finds LLVM among the process's symbols, as it does in a compiler.
        self.library = ctypes.CDLL(path, mode=ctypes.RTLD_GLOBAL)

    def has(self, symbol: str) -> bool:
        return hasattr(self.library, symbol)

    def make(self, name: str, *arguments: object) -> c_void_p:
        function = self.library[name]
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def check(self, name: str, *arguments: object) -> None:
        """Calls a function that returns true on failure, and whose last argument is the reason."""
        reason = c_char_p()
        if self.library[name](*arguments, byref(reason)):
            raise LlvmError((reason.value or b"").decode().strip())

    def version(self) -> str:
        parts = [c_uint() for _ in range(3)]
        self.library.LLVMGetVersion(*map(byref, parts))
        return ".".join(str(part.value) for part in parts)

    def read(self, path: str) -> c_void_p:
        buffer, module = c_void_p(), c_void_p()
        self.check("LLVMCreateMemoryBufferWithContentsOfFile", path.encode(), byref(buffer))
        self.check("LLVMParseIRInContext", self.make("LLVMContextCreate"), buffer, byref(module))
        return_status = c_int(2)
        self.check("LLVMVerifyModule", module, return_status)
        return module

    def compile(self, module: c_void_p, path: Path) -> None:
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"]:
            self.library[f"LLVMInitializeAMDGPU{part}"]()
        target = c_void_p()
        self.check("LLVMGetTargetFromTriple", TRIPLE, byref(target))
        aggressive, default, assembly = 3, 0, 0
        machine = self.make("LLVMCreateTargetMachine", target, TRIPLE, b"gfx942", b"", aggressive, default, default)
        self.check("LLVMTargetMachineEmitToFile", machine, module, bytes(path), assembly)


def try_plugin(llvm: Llvm, plugin: str) -> None:
    listing = subprocess.check_output(["nm", "-D", "--undefined-only", "-j", plugin], text=True)
    imports = [name for name in listing.split() if name.startswith("LLVM") or "4llvm" in name]
    missing = [name for name in imports if not llvm.has(name)]
    print(f"  it lacks {len(missing)} of the {len(imports)} symbols that the plugin imports", flush=True)
    describe = ctypes.CDLL(plugin).llvmGetPassPluginInfo
    describe.restype = PluginInfo
    print(f"  the plugin {'accepts' if describe().api_version else 'refuses'} it")


def try_ir(llvm: Llvm, opt: str, bitcode: str, work: Path) -> None:
    module = llvm.read(bitcode)
    print("  it reads and verifies the launcher's IR")
    llvm.library.LLVMWriteBitcodeToFile(module, bytes(work / "amd.bc"))
    subprocess.run([opt, "-passes=verify", "-disable-output", work / "amd.bc"], check=True)
    print("  upstream's opt reads the bitcode that it writes")
    if not llvm.has("LLVMInitializeAMDGPUTarget"):
        print("  it has no AMDGPU code generator")
        return
    llvm.compile(module, work / "amd.s")
    sizes = re.findall(r"\.private_segment_fixed_size: +(\d+)", (work / "amd.s").read_text())
    print(f"  it compiles {len(sizes)} kernels, {sizes.count('0')} without scratch")
    if set(sizes) != {"0"}:
        raise LlvmError("scratch is left")


def main() -> None:
    library, plugin, opt, bitcode = sys.argv[1:]
    llvm = Llvm(library)
    print(f"  LLVM {llvm.version()}")
    try_plugin(llvm, plugin)
    with tempfile.TemporaryDirectory() as work:
        try:
            try_ir(llvm, opt, bitcode, Path(work))
        except LlvmError as error:
            sys.exit(f"  error: {error}")


if __name__ == "__main__":
    main()
