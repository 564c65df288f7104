"""A kernel for the FlyDSL tutorial: each thread follows a chain of keys through a table of its own.

It only compiles, so run it with COMPILE_ONLY=1. With `--select`, no index is a run-time value.
"""

import sys

import flydsl.compiler as flyc
import flydsl.expr as fx

SIZE, STEPS, BLOCKS, THREADS = 64, 4, 1024, 256


@flyc.kernel
def look_up(tables: fx.Pointer, keys: fx.Pointer, select: fx.Constexpr[bool]):
    thread = fx.block_idx.x * THREADS + fx.thread_idx.x
    table = fx.make_rmem_tensor(SIZE, fx.Int32)
    for at in fx.range_constexpr(SIZE):
        table[at] = tables[at * BLOCKS * THREADS + thread]
    key = keys[thread]
    for _ in fx.range_constexpr(STEPS):
        wanted = key & (SIZE - 1)
        if fx.const_expr(select):
            for at in fx.range_constexpr(SIZE):
                key = (wanted == at).select(table[at], key)
        else:
            key = table[wanted]
    keys[thread] = key


@flyc.jit
def launch(tables: fx.Pointer, keys: fx.Pointer, select: fx.Constexpr[bool]):
    look_up(tables, keys, select).launch(grid=(BLOCKS, 1, 1), block=(THREADS, 1, 1))


if __name__ == "__main__":
    nowhere = flyc.from_c_void_p(fx.Int32, None)
    launch(nowhere, nowhere, "--select" in sys.argv)
