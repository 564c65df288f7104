from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def copy(source, result, BLOCK: gl.constexpr):
    at = gl.arange(0, BLOCK, layout=gl.BlockedLayout([1], [64], [4], [0]))
    gl.store(result + at, gl.load(source + at))
