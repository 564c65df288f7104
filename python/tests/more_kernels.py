import triton
import triton.language as tl


@triton.jit
def rows(source, result, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, BLOCK)
    tl.store(result + at, tl.load(source + at))


@triton.jit
def described(source, result, BLOCK: tl.constexpr):
    result.store([0, 0], source.load([0, 0]) * 2)


@triton.jit
def summed(source, result, turns):
    total = tl.zeros((32, 32), tl.float16)
    for turn in range(turns):
        total += source.load([tl.program_id(0) % 128 * 32, turn * 32])
    tl.store(result + tl.program_id(0) * 32 + tl.arange(0, 32), tl.sum(total, 1))
