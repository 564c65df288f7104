"""Holds `wavefit estimate` to times that were measured on GPUs, beside a plain roofline. See measured.sh."""

import csv
import json
import math
import os
import random
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).resolve().parents[1] / "inputs" / "measured"
DATA, BUILT, PRODUCTS = map(Path, sys.argv[1:4])
COUNT, SEED = map(int, sys.argv[4:6])
TARGETS = {"MI250X": "gfx90a", "MI300A": "gfx942", "MI355X": "gfx950"}
LEAST_CORRELATION = {"convolution": 0.9, "laplacian": 0.9, "dedispersion": 0.8}
UNITS = 256

Row = dict[str, str]


@dataclass
class Launch:
    family: str
    gpu: str
    code: Callable[[], Path]
    options: list[str]
    seconds: float


def table(name: str, count: int | None = None) -> list[Row]:
    with (DATA / name).open(newline="") as file:
        rows = list(csv.DictReader(file))
    return rows if count is None else random.Random(SEED).sample(rows, len(rows))[:count]


def built(source: str, clang: str, gpu: str, macros: Sequence[str]) -> Callable[[], Path]:
    """Each is built with the clang that made the code which was timed."""

    def build() -> Path:
        assembly = BUILT / f"{source}-{'-'.join(macros)}.s"
        if not assembly.exists():
            flags = [
                "-O3",
                "-S",
                f"--offload-arch={TARGETS[gpu]}",
                "--cuda-device-only",
                "-nogpuinc",
                "-nogpulib",
                "-w",
            ]
            command = [os.environ[f"CLANG_{clang}"], *flags, *(f"-D{macro}" for macro in macros), str(KERNELS / source)]
            assembly.write_bytes(subprocess.run([*command, "-o", "-"], check=True, stdout=subprocess.PIPE).stdout)
        return assembly

    return build


def tuned(family: str, size: tuple[int, int]) -> Iterator[Launch]:
    for row in table(f"{family}-mi250x.csv", COUNT):
        macros = {name: int(value) for name, value in row.items() if name != "ms"}
        x, y = (math.ceil(side / (macros[f"B{axis}"] * macros[f"T{axis}"])) for side, axis in zip(size, "XY"))
        code = built(f"{family}.hip", "14", "MI250X", [f"{name}={value}" for name, value in macros.items()])
        yield Launch(
            family, "MI250X", code, [f"--block={row['BX']},{row['BY']}", f"--grid={x},{y}"], float(row["ms"]) / 1e3
        )


def listed() -> Iterator[Launch]:
    for row in table("launches.csv"):
        options = [f"--kernel={row['kernel']}", f"--block={row['block']}", f"--grid={row['grid'].replace('x', ',')}"]
        options += [f"--arg={argument}" for argument in row["args"].split()]
        code = built(row["source"], row["clang"], row["gpu"], row["macros"].split())
        yield Launch(Path(row["source"]).stem, row["gpu"], code, options, float(row["us"]) / 1e6)


def tile(name: str) -> tuple[int, int]:
    rows, columns = re.findall(r"(\d+)x(\d+)\.co", name)[0]
    return int(rows), int(columns)


def product(row: Row, name: str) -> Launch:
    rows, columns = tile(name)
    grid = f"--grid={math.ceil(int(row['N']) / columns)},{math.ceil(int(row['M']) / rows)}"
    options = ["--block=256", grid, *(f"--arg={argument}" for argument in row["args"].split())]
    return Launch("fp4 products", "MI355X", lambda: PRODUCTS / name, options, float(row["us"]) / 1e6)


def estimate(launch: Launch) -> dict[str, Any]:
    command = [
        os.environ["WAVEFIT"],
        "estimate",
        "-j1",
        "-f",
        "json",
        "--gpu",
        launch.gpu,
        str(launch.code()),
        *launch.options,
    ]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    kernel: dict[str, Any] = json.loads(output)["kernels"][0]
    return kernel


def estimates(launches: Sequence[Launch]) -> list[dict[str, Any]]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(estimate, launches))


def roofline(kernel: dict[str, Any]) -> float:
    own = kernel["roofline"]
    return float(
        max(own["least_bytes"] / own["peak_bytes_per_second"], own["flops"] / max(own["peak_flops_per_second"], 1))
    )


def ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their places."""
    ordered = sorted(values)
    return [ordered.index(value) + (ordered.count(value) - 1) / 2 for value in values]


def errors(predicted: Sequence[float], measured: Sequence[float]) -> tuple[float, float, float]:
    """The median error, the share within a factor of 2, and the rank correlation."""
    ratios = [ours / real for ours, real in zip(predicted, measured)]
    correlation = statistics.correlation(ranks(predicted), ranks(measured)) if len(set(predicted)) > 1 else 0
    return (
        statistics.median(abs(ratio - 1) for ratio in ratios),
        statistics.mean(0.5 <= ratio <= 2 for ratio in ratios),
        correlation,
    )


def hold(side: str, what: str, value: float, goal: float) -> None:
    print(side, what, round(value, 2), goal, sep="\t")


def families(launches: Sequence[Launch]) -> None:
    print("| Family | GPU | Launches | Median error | Within 2 times | Rank correlation | The same for a roofline |")
    results = {}
    for family, gpu in dict.fromkeys((launch.family, launch.gpu) for launch in launches):
        own = [launch for launch in launches if launch.family == family]
        found, measured = estimates(own), [launch.seconds for launch in own]
        ours, plain = (
            errors([kernel["seconds"] for kernel in found], measured),
            errors(list(map(roofline, found)), measured),
        )
        # Among launches of many sizes, a rank says only which is larger.
        cells = [
            [f"{error:.0%}", f"{within:.0%}", f"{rank:.2f}" if family in LEAST_CORRELATION else "-"]
            for error, within, rank in (ours, plain)
        ]
        print(f"| {family} | {gpu} | {len(own)} | {' | '.join(cells[0])} | {', '.join(cells[1])} |")
        results[family] = (*ours, found[0]["median_error"])
    for family, (error, within, rank, stated) in results.items():
        hold("most", f"{family}: median error, against the one that estimates state", error, stated)
        hold("most", f"{family}: median error", error, 0.2)
        hold("least", f"{family}: share within a factor of 2", within, 0.9)
        if family in LEAST_CORRELATION:
            hold("least", f"{family}: rank correlation", rank, LEAST_CORRELATION[family])


def tiles(rows: Sequence[Row]) -> None:
    """Where the tile that AMD measured fastest comes, among all for its shape."""
    names = sorted(path.name for path in PRODUCTS.glob("*_BpreShuffle_*.co"))
    ours: list[bool] = []
    plain: list[bool] = []
    for row in rows:
        times = [kernel["seconds"] or math.inf for kernel in estimates([product(row, name) for name in names])]
        rounds = [
            math.ceil(math.ceil(int(row["M"]) / m) * math.ceil(int(row["N"]) / n) / UNITS) * (m + n)
            for m, n in map(tile, names)
        ]
        for scores, hits in ((times, ours), (rounds, plain)):
            hits.append(ranks(scores)[names.index(row["code_object"])] < 3)
    print(
        f"Of {len(rows)} shapes, rounds x (tile_m + tile_n) has the fastest tile in its top three for {statistics.mean(plain):.0%}"
    )
    hold("least", "shapes whose fastest tile is in our top three", statistics.mean(ours), 0.8)
    hold("least", "how many more that is than for the formula", sum(ours) - sum(plain), 1)


if __name__ == "__main__":
    shapes = table("aiter-fp4-gemm.csv", COUNT)
    products = [product(row, row["code_object"]) for row in shapes]
    families([*listed(), *tuned("convolution", (4096, 4096)), *tuned("dedispersion", (25000, 2048)), *products])
    tiles(shapes[: COUNT // 4])
