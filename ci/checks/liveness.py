"""Compares `wavefit registers` with LLVM's own liveness after register allocation.

usage: liveness.py WAVEFIT LLC PROCESSOR OPTIMISED_BITCODE...

llc prints each function as it is just before it is emitted, with the registers that are live
into each block and each operand's role. Nothing here comes from wavefit's reading of instructions.
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

OPERAND = re.compile(r"((?:[a-z-]+ )*)\$([va]gpr\w+)(?::0x([0-9A-F]+))?")
TOLERANCE = 2


@dataclass
class Block:
    successors: list[str] = field(default_factory=list)
    live_in: int = 0
    instructions: list[tuple[int, int, int]] = field(default_factory=list)


@cache
def halves(name: str, lanes: str) -> int:
    """Two bits for each register of a name such as vgpr2_vgpr3, or those of them in a lane mask."""
    parts = re.findall(r"([va])gpr(\d+)", name)
    mask = 1 if name.endswith("lo16") else 2 if name.endswith("hi16") else (1 << 2 * len(parts)) - 1
    first = int(parts[0][1]) + (1024 if parts[0][0] == "a" else 0)
    return (mask & int(lanes, 16) if lanes else mask) << 2 * first


def roles(line: str) -> tuple[int, int, int]:
    """What an instruction writes, what it reads, and what it is the last to read."""
    written = read = killed = 0
    results = line.find(" = ")
    for operand in OPERAND.finditer(line):
        flags = operand[1].split()
        if operand.start() < results or "implicit-def" in flags or "def" in flags:
            written |= halves(operand[2], "")
        elif "undef" not in flags:
            read |= halves(operand[2], "")
            killed |= halves(operand[2], "") if "killed" in flags else 0
    return written, read, killed


def peak(blocks: dict[str, Block]) -> int:
    low_halves = int("01" * 2048, 2)
    most = 0
    for block in blocks.values():
        live = 0
        for name in block.successors:
            live |= blocks[name].live_in
        # An operand may name a pair of which only one register holds a value.
        holding, steps = block.live_in, []
        for written, read, killed in block.instructions:
            steps.append((written, read & holding))
            holding = holding & ~killed | written
        for written, read in reversed(steps):
            before = live & ~written | read
            for each in (live | written, before):
                most = max(most, ((each | each >> 1) & low_halves).bit_count())
            live = before
    return most


def llvms_peaks(dump: str) -> dict[str, int]:
    peaks = {}
    for function in dump.split("# Machine code for function ")[1:]:
        blocks: dict[str, Block] = {}
        block = Block()
        for line in function.splitlines()[1:]:
            if label := re.match(r"bb\.(\d+)", line):
                block = blocks[label[1]] = Block()
            elif line.startswith("  successors:"):
                block.successors = re.findall(r"%bb\.(\d+)", line)
            elif line.startswith("  liveins:"):
                for operand in OPERAND.finditer(line):
                    block.live_in |= halves(operand[2], operand[3] or "")
            elif "gpr" in line and "BUNDLE" not in line and "DBG_" not in line:
                block.instructions.append(roles(re.sub(r"<regmask[^>]*>", "", line)))
        peaks[function.split(":", 1)[0]] = peak(blocks)
    return peaks


def compare(bitcode: str) -> list[dict[str, Any]]:
    wavefit, llc, processor = sys.argv[1:4]
    with tempfile.TemporaryDirectory() as directory:
        assembly = Path(directory, "code.s")
        command = [llc, f"-mcpu={processor}", "-print-before=branch-relaxation", bitcode, "-o", str(assembly)]
        dump = Path(directory, "dump")
        with dump.open("w") as sink:
            subprocess.run(command, check=True, stderr=sink)
        if ".amdhsa_kernel" not in assembly.read_text():
            return []
        report = subprocess.check_output([wavefit, "registers", "-f", "json", str(assembly)])
        peaks = llvms_peaks(dump.read_text())
    return [kernel | {"llvm": peaks[kernel["name"]], "file": bitcode} for kernel in json.loads(report)["kernels"]]


def main() -> int:
    with ProcessPoolExecutor() as pool:
        kernels = [kernel for part in pool.map(compare, sys.argv[4:]) for kernel in part]
    far = [k for k in kernels if abs(k["own_peak_vgpr"] - k["llvm"]) > TOLERANCE]
    over = [k for k in kernels if k["peak_vgpr"] > k["vgpr"]]
    estimates = [k for k in kernels if k["estimated_because"]]
    undefined = [k for k in kernels if k["read_undefined"]]
    for kernel in far + over + estimates:
        print(
            f"{kernel['file']} {kernel['name'][:60]}: {kernel['own_peak_vgpr']} live, LLVM {kernel['llvm']},",
            f"{kernel['vgpr']} allocated",
            *kernel["estimated_because"],
        )
    print(
        f"{sys.argv[3]}: of {len(kernels)} kernels, {len(kernels) - len(far)} are within {TOLERANCE} VGPRs of LLVM,",
        f"{len(over)} are over their allocation, {len(estimates)} are estimates,",
        f"and {len(undefined)} read a register that nothing wrote",
    )
    return int(not kernels or bool(over) or len(far) > 0.05 * len(kernels) or len(estimates) >= 0.01 * len(kernels))


if __name__ == "__main__":
    sys.exit(main())
