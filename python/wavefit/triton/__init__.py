"""Records, measures, ranks, prunes, explains and checks Triton kernels, with no GPU."""

from ._cache import label_cache
from ._check import assert_baseline, assert_budget
from ._compile import Compiled, compile, compile_all
from ._explain import Explanation, Remedy, explain
from ._prune import prune
from ._rank import Failure, Ranking, rank
from ._record import Recording, record
from ._tensor import Tensor

__all__ = [
    "Compiled",
    "Explanation",
    "Failure",
    "Ranking",
    "Recording",
    "Remedy",
    "Tensor",
    "assert_baseline",
    "assert_budget",
    "compile",
    "compile_all",
    "explain",
    "label_cache",
    "prune",
    "rank",
    "record",
]
