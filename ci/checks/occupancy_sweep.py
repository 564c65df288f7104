"""Compares wavefit's occupancy with a clang's, on every processor and mode that clang knows.

usage: occupancy_sweep.py WAVEFIT CLANG [PROCESSOR...]
"""

import json
import math
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TARGET = ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-w", "-O1"]


@dataclass(frozen=True)
class Shape:
    vgpr: int = 4
    agpr: int = 0
    sgpr: int = 8
    lds: int = 0
    threads: int = 256
    is_required: bool = False
    most_waves: int | None = None


def generation(processor: str) -> int:
    version = processor.removeprefix("gfx")
    return int(version.split("-")[0] if "-" in version else version[:-2])


def is_gfx125(processor: str) -> bool:
    return processor.startswith(("gfx125", "gfx12-5"))


def modes(processor: str) -> list[list[str]]:
    # Code for gfx13 does not record whether it is for CU mode.
    if not 10 <= generation(processor) <= 12 or is_gfx125(processor):
        return [[]]
    return [width + unit for width in ([], ["-mwavefrontsize64"]) for unit in ([], ["-mcumode"])]


def shapes(processor: str) -> list[Shape]:
    rng = random.Random(processor)
    has_agprs = processor in ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4-generic")
    most_lds = {"gfx950": 160, "gfx6": 32}.get(processor[:4] if generation(processor) == 6 else processor, 64)
    most_lds = 1024 * (320 if is_gfx125(processor) else most_lds)
    most_sgprs = 88 if processor in ("gfx802", "gfx805") else 100
    most_vgprs = 1024 if is_gfx125(processor) else 256

    found = [Shape(vgpr=count + over) for count in range(8, most_vgprs, most_vgprs // 32) for over in (0, 1)]
    found += [Shape(sgpr=count) for count in range(36, most_sgprs + 1, 2)]
    found += [Shape(most_waves=waves) for waves in range(1, 9)]
    for _ in range(100):
        found.append(
            Shape(
                vgpr=rng.randint(1, rng.choice([24, 64, 256])),
                agpr=rng.randint(0, rng.choice([0, 24, 256])) if has_agprs else 0,
                sgpr=rng.randint(8, rng.choice([40, most_sgprs])),
                lds=rng.randint(0, most_lds) >> rng.randint(0, 9),
                threads=rng.choice([32 * rng.randint(1, 32), rng.randint(1, 1024)]),
                is_required=rng.random() < 0.5,
            )
        )
    return found


def kernel(number: int, shape: Shape) -> str:
    clobbers = f"~{{v{shape.vgpr - 1}}},~{{s{shape.sgpr - 1}}}"
    clobbers += f",~{{a{shape.agpr - 1}}}" if shape.agpr else ""
    smallest = shape.threads if shape.is_required else 1
    attributes = f'"amdgpu-flat-work-group-size"="{smallest},{shape.threads}"'
    if shape.most_waves:
        attributes += f' "amdgpu-waves-per-eu"="1,{shape.most_waves}"'
    if shape.is_required:
        attributes += f" !reqd_work_group_size !{{i32 {shape.threads}, i32 1, i32 1}}"
    return (
        f"@lds{number} = addrspace(3) global [{shape.lds} x i8] poison\n"
        f"define amdgpu_kernel void @k{number}() {attributes} {{\n"
        f'  call void asm sideeffect "", "s,{clobbers}"(ptr addrspace(3) @lds{number})\n'
        "  ret void\n}\n"
    )


def in_whole_groups(waves: int, threads: int, processor: str, flags: list[str]) -> int:
    """clang's figure, less the part of a work-group that it counts."""
    lanes = 32 if generation(processor) >= 10 and "-mwavefrontsize64" not in flags else 64
    simds = 2 if "-mcumode" in flags else 4
    each = math.ceil(threads / lanes)
    return math.ceil(waves * simds // each * each / simds)


def output(*command: str | Path) -> str:
    run = subprocess.run(command, check=False, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if run.returncode != 0:
        sys.exit(run.stdout)
    return run.stdout


def main(wavefit: str, clang: str, *chosen: str) -> int:
    processors = list(chosen) or re.findall(r"gfx[-0-9a-z]+", output(clang, *TARGET, "-mcpu=help"))
    equal = partial = wrong = 0
    with tempfile.TemporaryDirectory() as directory:
        source, text, built = (Path(directory, name) for name in ("a.ll", "a.s", "a.o"))
        for processor in dict.fromkeys(processors):
            cases = shapes(processor)
            source.write_text("".join(kernel(*case) for case in enumerate(cases)))
            for flags in modes(processor):
                for action, path in (("-S", text), ("-c", built)):
                    output(clang, *TARGET, f"-mcpu={processor}", *flags, action, source, "-o", path)
                printed = [int(waves) for waves in re.findall(r"; Occupancy: (\d+)", text.read_text())]
                report = json.loads(output(wavefit, "report", built, text, "--format", "json"))
                for shape, theirs, ours in zip(cases * 2, printed * 2, report["kernels"], strict=True):
                    if ours["occupancy"] == theirs:
                        equal += 1
                    elif ours["occupancy"] == in_whole_groups(theirs, ours["block_size"], processor, flags):
                        partial += 1
                    else:
                        wrong += 1
                        print(
                            processor, *flags, ours["file"][-3:], shape, f"clang {theirs}, wavefit {ours['occupancy']}"
                        )
    print(f"{len(set(processors))} processors: {equal} equal, {partial} less by part of a work-group, {wrong} wrong")
    return int(wrong > 0 or equal == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
