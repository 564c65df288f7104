"""Ranks the tuned choices of amd-aiter among their neighbours. See triton.sh."""

import importlib
import json
import math
import random
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import origami  # type: ignore[import-not-found]
import triton
import wavefit.triton as wt

Config = dict[str, Any]
AITER = Path(sys.argv[1])
TARGET = "gfx950"
SCALE_BLOCK = 128
# The number of rows that each key of a file stands for.
ROWS = {"small": 16, "medium_M32": 32, "medium_M64": 64, "medium_M128": 128}
ROWS |= {f"M_LEQ_{1 << power}": 1 << power for power in range(4, 14)}


@dataclass
class Choice:
    kernel: str
    m: int
    n: int
    k: int
    config: Config


def choices(kernel: str) -> Iterator[Choice]:
    for file in sorted((AITER / "configs/gemm").glob(f"MI350X-GEMM-{kernel.upper()}-N=*.json")):
        n, k = map(int, re.findall(r"=(\d+)", file.name))
        for key, config in json.loads(file.read_bytes()).items():
            if key in ROWS:
                yield Choice(kernel, ROWS[key], n, k, {"NUM_KSPLIT": 1} | config)


def neighbours(choice: Choice) -> Iterator[Config]:
    """One step in a tile's side, the warps, the stages or the matrix instruction."""
    own = choice.config
    limits = {"BLOCK_SIZE_M": (16, 256), "BLOCK_SIZE_N": (16, 256), "num_warps": (1, 16)}
    # A scaled kernel's depth is that of its scales.
    limits |= {"BLOCK_SIZE_K": (16, min(1024, choice.k))} if choice.kernel == "a16w16" else {}
    for name, (least, most) in limits.items():
        yield from (own | {name: value} for value in (own[name] // 2, own[name] * 2) if least <= value <= most)
    yield from (own | {"num_stages": each} for each in (own["num_stages"] - 1, own["num_stages"] + 1) if each)
    if min(own["BLOCK_SIZE_M"], own["BLOCK_SIZE_N"]) >= 32:
        yield own | {"matrix_instr_nonkdim": 48 - own["matrix_instr_nonkdim"]}


def kernel_named(name: str) -> Any:
    """The package's own start-up needs a GPU, and these kernels use PyTorch only in annotations."""
    package = ModuleType("kernels")
    package.__path__ = [str(AITER)]
    sys.modules.setdefault("kernels", package)
    sys.modules.setdefault("torch", ModuleType("torch"))
    module = importlib.import_module(f"kernels._triton_kernels.gemm_{name}")
    return getattr(module, {"a16w16": "_gemm_a16_w16_kernel"}.get(name, f"_gemm_{name}_kernel"))


def launch(choice: Choice, config: Config) -> tuple[list[object], Config]:
    m, n, k, parts = choice.m, choice.n, choice.k, config["NUM_KSPLIT"]
    dtype = "bfloat16" if choice.kernel == "a16w16" else "float8_e4m3fn"
    left, right = wt.Tensor(dtype, m, k), wt.Tensor(dtype, n, k).T
    result = wt.Tensor("float32", parts, m, n) if parts > 1 else wt.Tensor("bfloat16", m, n)
    sizes = [m, n, k, *left.stride(), *right.stride(), m * n * (parts > 1), n, 1]
    keywords = {"SPLITK_BLOCK_SIZE": math.ceil(k / parts)}
    if choice.kernel == "a16w16":
        plain = {"activation": "", "use_activation": False, "ADD_BIAS": False, "SKIP_REDUCE": False}
        return [left, right, None, result, *sizes], keywords | plain
    depth, width = math.ceil(k / SCALE_BLOCK), math.ceil(n / SCALE_BLOCK)
    scales = [wt.Tensor("float32", m, depth), wt.Tensor("float32", width, depth).T]
    strides = [stride for each in scales for stride in each.stride()]
    return [left, right, result, *scales, *sizes, *strides], keywords | {"GROUP_K": SCALE_BLOCK, "GROUP_N": SCALE_BLOCK}


def by_origami(choice: Choice, config: Config, waves: int) -> float:
    """It knows tiles and matrix instructions, but not warps or stages."""
    gpu = origami.get_hardware_for_arch(origami.architecture_t.gfx950, 256, 160 << 10, 4 << 20, 2_200_000)
    problem, tile = origami.problem_t(), origami.config_t()
    problem.size, problem.batch = origami.dim3_t(choice.m, choice.n, choice.k), 1
    problem.a_transpose, problem.b_transpose = origami.transpose_t.T, origami.transpose_t.N
    for name in ("a", "b", "c", "d", "mi"):
        setattr(problem, f"{name}_dtype", origami.data_type_t.BFloat16)
    side = config["matrix_instr_nonkdim"]
    tile.mt = origami.dim3_t(*(config[f"BLOCK_SIZE_{axis}"] for axis in "MNK"))
    tile.mi, tile.occupancy = origami.dim3_t(side, side, 512 // side), waves
    return float(origami.compute_total_latency(problem, gpu, tile, 256))


def scores(choice: Choice, config: Config) -> dict[str, Any] | None:
    """Less is better. `None` if it cannot launch."""
    arguments, keywords = launch(choice, config)
    tiles = math.ceil(choice.m / config["BLOCK_SIZE_M"]) * math.ceil(choice.n / config["BLOCK_SIZE_N"])
    grid = (tiles * config["NUM_KSPLIT"],)
    try:
        built = wt.compile(kernel_named(choice.kernel), *arguments, target=TARGET, grid=grid, **keywords, **config)
    except (triton.TritonError, RuntimeError):
        return None
    if built.occupancy == 0:
        return None
    found = {"the estimate": built.estimate.seconds or math.inf, "scratch, then waves": built.rank}
    return found | ({"origami": by_origami(choice, config, built.occupancy or 1)} if choice.kernel == "a16w16" else {})


def survives_pruning(choice: Choice) -> bool:
    """As the tutorial prunes, with a neighbour beside it so that the limits are not set aside."""
    arguments, keywords = launch(choice, choice.config)
    named = ("num_warps", "num_stages")
    configs = [
        triton.Config({key: each[key] for key in each.keys() - named}, **{key: each[key] for key in named})
        for each in (choice.config, next(neighbours(choice)))
    ]
    tuner = wt.prune(target=TARGET, say=lambda _: None)(triton.autotune(configs, key=[])(kernel_named(choice.kernel)))
    return configs[0] in tuner.early_config_prune(configs, dict(zip(tuner.arg_names, arguments)), **keywords)


def places(choice: Choice) -> dict[str, float]:
    """For each ranking, the choice's place over the number ranked. Equals share the middle of their places."""
    own = scores(choice, choice.config)
    if own is None:
        return {}
    others = [each for config in neighbours(choice) if (each := scores(choice, config))]

    def place(by: str) -> float:
        ahead = sum((each[by] < own[by]) + (each[by] == own[by]) / 2 for each in others)
        return float((1 + ahead) / (1 + len(others)))

    best = min(each["the estimate"] for each in [own, *others])
    print(
        f"{choice.kernel:16}{choice.m:6}{choice.n:6}{choice.k:6}: {1 + len(others):3} ranked,",
        ", ".join(f"{by} {place(by):.2f}" for by in own),
        f"({own['the estimate'] / best:.2f} times the best estimate)",
        flush=True,
    )
    return {by: place(by) for by in own}


def main() -> None:
    count, draw = int(sys.argv[2]), random.Random(int(sys.argv[3]))
    chosen = draw.sample(list(choices("a16w16")), count - count // 3)
    chosen += draw.sample(list(choices("a8w8_blockscale")), count // 3)
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(places, chosen))
        dropped = sum(not kept for kept in pool.map(survives_pruning, chosen))
    shares = {}
    for by in ("the estimate", "scratch, then waves", "origami"):
        ranked = [each.get(by, 1.0) for each in results if by in each or by != "origami"]
        third, half, two_thirds = (sum(place <= most for place in ranked) for most in (1 / 3, 1 / 2, 2 / 3))
        shares[by] = third / len(ranked)
        print(
            f"{by}: of {len(ranked)}, {third} in the top third, {half} in the top half, {two_thirds} in the top two thirds"
        )
    print("least", "per cent of choices in the estimate's top third", int(100 * shares["the estimate"]), 66, sep="\t")
    print("most", "choices that `prune` drops", dropped, 0, sep="\t")


if __name__ == "__main__":
    main()
