"""Measures, prunes, explains and checks Triton kernels, with no GPU."""

from ._check import assert_baseline, assert_budget
from ._compile import Compiled, compile, compile_all, label_cache
from ._explain import Explanation, Remedy, explain
from ._prune import prune
from ._tensor import Tensor

__all__ = [
    "Compiled",
    "Explanation",
    "Remedy",
    "Tensor",
    "assert_baseline",
    "assert_budget",
    "compile",
    "compile_all",
    "explain",
    "label_cache",
    "prune",
]
