"""Records aiter's Triton attention and mixture of experts, through its own wrappers. usage: wrappers.py DIRECTORY"""

import sys
from collections.abc import Callable
from importlib import import_module, util
from typing import Any

import torch
import triton.language as tl
import wavefit.triton as wt

# aiter's own `__init__` builds C++ for a GPU. Its Triton kernels need none of that.
specification = util.find_spec("aiter")
sys.modules["aiter"] = util.module_from_spec(specification)


def attention() -> None:
    queries, keys, values = (torch.empty(4, 4096, 16, 128, dtype=torch.float16, device="meta") for _ in range(3))
    import_module("aiter.ops.triton.mha").flash_attn_func(queries, keys, values, causal=True)


def experts() -> None:
    tokens, width, inner, count, chosen, block = 1024, 4096, 1024, 8, 2, 64
    weights, routes = torch.topk(torch.rand(tokens, count, generator=torch.Generator().manual_seed(0)), chosen)
    room = routes.numel() + count * (block - 1)
    order, owners, used = (torch.empty(size, dtype=torch.int32, device="cuda") for size in (room, -(-room // block), 1))
    align = import_module("aiter.ops.triton.moe_align_block_size").moe_align_block_size_triton
    align(routes.int(), count, block, order, owners, used)
    shapes = (tokens, width), (count, inner, width), (tokens, chosen, inner)
    matrices = [torch.empty(shape, dtype=torch.float16, device="cuda") for shape in shapes]
    config = {"BLOCK_SIZE_M": block, "BLOCK_SIZE_N": 128, "BLOCK_SIZE_K": 64, "GROUP_SIZE_M": 8}
    routing = (weights, routes, order, owners, used, False, chosen)
    fused = import_module("aiter.ops.triton.moe_op").fused_moe
    fused(*matrices, None, None, None, *routing, tl.float16, False, False, False, config=config)


def estimated(work: Callable[[], None], kernels: int) -> list[Any]:
    with wt.record(f"{sys.argv[1]}/{work.__name__}.json", target="MI300X") as recording:
        work()
    found = list(recording.estimate())
    for kernel in found:
        print(f"        {kernel.calls} calls, {kernel.share:.0%}, {kernel.basis}: {kernel.name[:100]}")
    print(
        f"least\t{work.__name__}: kernels with an estimate\t{sum(bool(kernel.seconds) for kernel in found)}\t{kernels}"
    )
    return found


flops = estimated(attention, 1)[0].roofline.flops
print(
    f"most\tattention: how far its FLOP are from arithmetic\t{abs(flops / (4 * 16 * 4096 * 4096 * 128 * 2) - 1):.2f}\t0.3"
)
# Other kernels write the routes that it follows, so its work is not known.
products = [kernel for kernel in estimated(experts, 5) if "fused_moe" in kernel.name]
print(f"least\texperts: products that are called assumed\t{sum(kernel.basis == 'assumed' for kernel in products)}\t1")
