"""Finds, explains and checks scratch, spill and occupancy cliffs in AMD GPU kernels.

Each function runs the command of its name. Keyword arguments are that command's options:
`report("k.hip", target="gfx942", block_size=256, flags=["-Iinclude"])`.
"""

from ._command import Error, PathLike, run_json
from ._results import Comparison, Kernel, Record

__all__ = ["Comparison", "Error", "Kernel", "Record", "check", "diff", "estimate", "explain", "registers", "report"]


def _kernels(command: str, paths: tuple[PathLike, ...], options: dict[str, object]) -> list[Kernel]:
    return [Kernel(fields) for fields in run_json(command, paths, options)["kernels"]]


def report(*paths: PathLike, **options: object) -> list[Kernel]:
    """Each kernel's figures."""
    return _kernels("report", paths, options)


def estimate(*paths: PathLike, **options: object) -> list[Kernel]:
    """Each kernel's estimated time, with `bound`, `lines` and `slowdowns`."""
    return _kernels("estimate", paths, options)


def explain(*paths: PathLike, **options: object) -> list[Kernel]:
    """Each kernel's figures, with `causes` and `remedies`."""
    return _kernels("explain", paths, options)


def registers(*paths: PathLike, **options: object) -> list[Kernel]:
    """The same, with `peak`, `holders` and `lines`."""
    return _kernels("registers", paths, options)


def check(*paths: PathLike, baseline: PathLike, **options: object) -> Comparison:
    """Holds kernels to a baseline, or with `update=True` writes it. A regression is a result, not an exception."""
    return Comparison(run_json("check", paths, {"baseline": baseline, **options}))


def diff(old: PathLike, new: PathLike, **options: object) -> Comparison:
    """Compares two builds."""
    return Comparison(run_json("diff", [old, new], options))
