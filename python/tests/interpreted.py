"""Runs a kernel in Triton's interpreter under each `triton.Config(...)` on the command line, and prints how far it is off."""

import sys

import numpy as np
import triton
from kernels import attention, matmul, softmax

random = np.random.default_rng(1)


class Array:
    """What the interpreter asks of a tensor and of its storage, for one that is on the CPU already."""

    def __init__(self, values):
        self.values, self.dtype = values, values.dtype

    def data_ptr(self):
        return self.values.ctypes.data

    def _itself(self, *_, **__):
        return self

    untyped_storage = cpu = new_empty = set_ = copy_ = storage_offset = size = stride = _itself


def given(dtype, *shape):
    return Array(random.standard_normal(shape).astype(dtype))


def weights(scores):
    each = np.exp(scores - scores.max(1, keepdims=True))
    return each / each.sum(1, keepdims=True)


def run_matmul(configured):
    a, b, c = given(np.float16, 200, 96), given(np.float16, 96, 300), given(np.float16, 200, 300)
    configured(matmul)[lambda it: (triton.cdiv(200, it["BLOCK_M"]), triton.cdiv(300, it["BLOCK_N"]))](
        a, b, c, 200, 300, 96
    )
    return c.values, a.values.astype(float) @ b.values


def run_softmax(configured):
    source, result = given(np.float32, 3, 4000), given(np.float32, 3, 4000)
    configured(softmax)[(3,)](source, result, 4000, BLOCK=4096)
    return result.values, weights(source.values.astype(float))


def run_attention(configured):
    q, k, v, result = (given(np.float16, 128, 64) for _ in range(4))
    configured(attention)[lambda it: (128 // it["BLOCK"],)](q, k, v, result, 128, WIDTH=64)
    return result.values, weights(q.values.astype(float) @ k.values.T) @ v.values


for text in sys.argv[2:]:
    found, expected = globals()[f"run_{sys.argv[1]}"](triton.autotune([eval(text)], key=[]))
    print(np.abs(found - expected).max() / np.abs(expected).max())
