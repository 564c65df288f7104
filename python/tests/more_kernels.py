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


@triton.jit
def product(a, b, c, K, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    rows, columns = tl.program_id(0) * BLOCK + at[:, None], tl.program_id(1) * BLOCK + at[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, K, BLOCK):
        left, right = tl.load(a + rows * K + start + at[None, :]), tl.load(b + columns * K + start + at[:, None])
        total = tl.dot(left, right, total)
    tl.store(c + rows * 4096 + columns, total.to(tl.float16))
