"""Three kernels for the Triton tutorial."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    depth = tl.arange(0, BLOCK_K)
    left = a + (rows % M)[:, None] * K + depth[None, :]
    right = b + depth[:, None] * N + (columns % N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        inside = depth < K - start
        total = tl.dot(tl.load(left, inside[None, :], 0.0), tl.load(right, inside[:, None], 0.0), total)
        left += BLOCK_K
        right += BLOCK_K * N
    inside = (rows < M)[:, None] & (columns < N)[None, :]
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(tl.float16), inside)


@triton.jit
def softmax(source, result, length, BLOCK: tl.constexpr, SCALE: tl.constexpr = 1):
    at = tl.arange(0, BLOCK)
    row = tl.load(source + tl.program_id(0) * length + at, at < length, -float("inf")) * SCALE
    weights = tl.exp(row - tl.max(row))
    tl.store(result + tl.program_id(0) * length + at, weights / tl.sum(weights), at < length)


@triton.jit
def attention(queries, keys, values, result, length, BLOCK: tl.constexpr, WIDTH: tl.constexpr):
    tile = tl.arange(0, BLOCK)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    own = tl.program_id(0) * BLOCK * WIDTH + tile
    query = tl.load(queries + own)
    highest = tl.full((BLOCK,), -float("inf"), tl.float32)
    mass = tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, WIDTH), tl.float32)
    for start in range(0, length, BLOCK):
        scores = tl.dot(query, tl.trans(tl.load(keys + start * WIDTH + tile)))
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights, fade = tl.exp(scores - higher[:, None]), tl.exp(highest - higher)
        mass = mass * fade + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.float16), tl.load(values + start * WIDTH + tile), total * fade[:, None])
        highest = higher
    tl.store(result + own, (total / mass[:, None]).to(tl.float16))
