"""The command's JSON as objects. The manual describes each field."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any


class Record(SimpleNamespace):
    """A JSON object whose fields are attributes. `None` is an unknown figure, and never 0."""

    def __init__(self, fields: Mapping[str, Any] | None = None) -> None:
        super().__init__(**{name: _convert(value) for name, value in (fields or {}).items()})


def _convert(value: Any) -> Any:
    if isinstance(value, list):
        return [_convert(each) for each in value]
    return Record(value) if isinstance(value, dict) else value


class Kernel(Record):
    """One kernel on one GPU. These are its most used fields."""

    name: str
    readable_name: str
    variant: str | None
    file: str
    target: str
    scratch_bytes: int | None
    occupancy: int | None
    vgpr: int | None
    agpr: int | None
    sgpr: int | None
    lds_bytes: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    instructions: int | None
    matrix_instructions: int | None
    # Orders builds of one kernel, the best first. The last number is for waves.
    rank: list[int]

    def __repr__(self) -> str:
        variant = f" [{self.variant}]" if self.variant else ""
        # An estimate has no figures.
        summary = f": {figures(self)}" if hasattr(self, "scratch_bytes") else ""
        return f"<{self.readable_name}{variant} on {self.target}{summary}>"


def figures(kernel: Kernel) -> str:
    return f"{kernel.scratch_bytes} B of scratch, {kernel.vgpr} VGPRs, {kernel.lds_bytes} B of LDS, occupancy {kernel.occupancy}"


class Comparison(Record):
    """The result of a check. It is true if the check passed."""

    passed: bool
    kernels: list[Record]

    def __bool__(self) -> bool:
        return self.passed
