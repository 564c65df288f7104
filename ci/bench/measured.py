"""Holds `wavefit estimate` to times that were measured on an MI250X. See measured.sh."""

import csv
import json
import math
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).resolve().parents[1] / "inputs" / "measured"
SIMDS, HERTZ, BYTES_PER_SECOND = 440, 1.7e9, 1.3e12


@dataclass
class Sample:
    macros: dict[str, int]
    seconds: float
    waves: int
    report: dict[str, Any]
    estimate: float


def convolution_baseline(sample: Sample) -> float:
    figures = sample.report
    scratch = figures["scratch_loads"] + figures["scratch_stores"]
    return float(sample.waves * (figures["instructions"] * 4 / SIMDS / HERTZ + scratch * 256 / BYTES_PER_SECOND))


def dedispersion_baseline(sample: Sample) -> float:
    """The dwords that each four lanes touch, at one cycle of a compute unit for every four."""
    macros = sample.macros
    step = 1 if macros["SX"] else macros["TX"]
    quads = [{lane % macros["BX"] * step // 4 for lane in range(first, first + 4)} for first in range(0, 64, 4)]
    loads = sample.waves * macros["TX"] * macros["TY"] * 1536
    return loads * sum(map(len, quads)) / SIMDS / HERTZ


@dataclass
class Benchmark:
    name: str
    size: tuple[int, int]
    baseline: Callable[[Sample], float]
    least_correlation: float
    least_within_two: float


BENCHMARKS = [
    Benchmark("convolution", (4096, 4096), convolution_baseline, 0.85, 0.8),
    Benchmark("dedispersion", (25000, 2048), dedispersion_baseline, 0.75, 0),
]


def wavefit(*arguments: str) -> dict[str, Any]:
    output = subprocess.run([os.environ["WAVEFIT"], *arguments, "-f", "json"], capture_output=True, check=True)
    kernel: dict[str, Any] = json.loads(output.stdout)["kernels"][0]
    return kernel


def measure(benchmark: Benchmark, row: dict[str, str], built: Path) -> Sample:
    macros = {name: int(value) for name, value in row.items() if name != "ms"}
    assembly = built / f"{benchmark.name}-{'-'.join(map(str, macros.values()))}.s"
    if not assembly.exists():
        flags = ["-O3", "-S", "--offload-arch=gfx90a", "--offload-device-only", "-nogpuinc", "-nogpulib", "-w"]
        flags += [f"-D{name}={value}" for name, value in macros.items()]
        subprocess.run([os.environ["CLANG"], *flags, KERNELS / f"{benchmark.name}.hip", "-o", assembly], check=True)
    block = macros["BX"], macros["BY"]
    grid = [math.ceil(size / (macros[f"B{axis}"] * macros[f"T{axis}"])) for size, axis in zip(benchmark.size, "XY")]
    launch = ["--block", f"{block[0]},{block[1]}", "--grid", f"{grid[0]},{grid[1]}"]
    return Sample(
        macros,
        float(row["ms"]) / 1000,
        math.prod(grid) * math.ceil(math.prod(block) / 64),
        wavefit("report", str(assembly), "--block-size", str(math.prod(block))),
        wavefit("estimate", str(assembly), *launch)["seconds"],
    )


def ranks(values: list[Any]) -> list[float]:
    """Equal values share the mean of their places."""
    ordered = sorted(values)
    return [ordered.index(value) + (ordered.count(value) - 1) / 2 for value in values]


def judge(name: str, predicted: list[Any], measured: list[float]) -> tuple[float, float]:
    correlation = statistics.correlation(ranks(predicted), ranks(measured))
    is_time = isinstance(predicted[0], float)
    within = statistics.mean(0.5 <= ours / real <= 2 for ours, real in zip(predicted, measured)) if is_time else 0
    top = sorted(range(len(measured)), key=lambda at: predicted[at])[: math.ceil(len(measured) / 20)]
    best = min(measured[at] for at in top) / min(measured)
    print(f"  {name:22} {correlation:16.3f} {f'{within:.0%}' if is_time else '-':>12} {best:20.2f}")
    return correlation, within


def main(data: Path, built: Path, count: int, seed: int) -> None:
    for benchmark in BENCHMARKS:
        with (data / f"{benchmark.name}-mi250x.csv").open(newline="") as file:
            rows = random.Random(seed).sample(list(csv.DictReader(file)), count)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            samples = list(pool.map(measure, [benchmark] * count, rows, [built] * count))
        measured = [sample.seconds for sample in samples]
        print(f"{benchmark.name}, {count} configurations")
        print(f"  {'':22} {'rank correlation':>16} {'within 2x':>12} {'best of the top 5%':>20}")
        correlation, within = judge("the estimate", [sample.estimate for sample in samples], measured)
        judge("scratch, then waves", [sample.report["rank"] for sample in samples], measured)
        judge("three-line baseline", [benchmark.baseline(sample) for sample in samples], measured)
        print(
            "least", f"{benchmark.name}: rank correlation", round(correlation, 2), benchmark.least_correlation, sep="\t"
        )
        share = f"{benchmark.name}: share within a factor of 2"
        print("least", share, round(within, 2), benchmark.least_within_two, sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
