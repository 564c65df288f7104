"""A stand-in for a tensor, with what Triton and launch wrappers ask of one."""

import copy
import math
from collections.abc import Sequence
from typing import overload

from .. import Error
from . import _hooks


class Storage:
    """What a tensor and its views share. It holds no data."""

    def __init__(self, size: int) -> None:
        self._size = size

    def data_ptr(self) -> int:
        return 0

    def nbytes(self) -> int:
        return self._size


def _dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[at + 1 :]) for at in range(len(shape)))


def _numbers(given: Sequence[int | Sequence[int]]) -> tuple[int, ...]:
    """PyTorch takes them one by one, or as one sequence."""
    return tuple(number for each in given for number in (each if isinstance(each, Sequence) else [each]))


class Tensor:
    """Stands for a tensor: `Tensor("float16", 4096, 4096)`. Its size and its alignment change the code."""

    def __init__(self, dtype: object, *shape: int, aligned: bool = True) -> None:
        self.dtype = _hooks.dtype_named(dtype) if isinstance(dtype, str) else dtype
        if self.dtype is None:
            raise Error(f"`{dtype}` is no type in triton.language, as `float16` is")
        self.shape = shape
        self._strides = _dense_strides(shape)
        self._address = 0 if aligned else 1
        self._storage = Storage(self.ptr_range())

    def untyped_storage(self) -> Storage:
        return self._storage

    def storage_offset(self) -> int:
        return self._address

    def data_ptr(self) -> int:
        return self._address

    def ptr_range(self) -> int:
        return self.numel() * self.element_size()

    def element_size(self) -> int:
        return int(getattr(self.dtype, "itemsize", 1))

    def numel(self) -> int:
        return math.prod(self.shape)

    def dim(self) -> int:
        return len(self.shape)

    ndim = property(dim)

    @overload
    def size(self) -> tuple[int, ...]: ...
    @overload
    def size(self, dimension: int) -> int: ...
    def size(self, dimension: int | None = None) -> int | tuple[int, ...]:
        return self.shape if dimension is None else self.shape[dimension]

    @overload
    def stride(self) -> tuple[int, ...]: ...
    @overload
    def stride(self, dimension: int) -> int: ...
    def stride(self, dimension: int | None = None) -> int | tuple[int, ...]:
        return self._strides if dimension is None else self._strides[dimension % self.dim()]

    def is_contiguous(self) -> bool:
        return self.numel() == 0 or [stride for _, stride in self._runs()] in ([], [1])

    def contiguous(self) -> "Tensor":
        return self if self.is_contiguous() else Tensor(self.dtype, *self.shape)

    def permute(self, *dimensions: int | Sequence[int]) -> "Tensor":
        order = [at + self.dim() * (at < 0) for at in _numbers(dimensions)]
        if sorted(order) != list(range(self.dim())):
            raise Error(f"{_numbers(dimensions)} is no order of {self.dim()} dimensions")
        return self._viewed([self.shape[at] for at in order], [self._strides[at] for at in order])

    def transpose(self, one: int, other: int) -> "Tensor":
        order = list(range(self.dim()))
        order[one], order[other] = order[other], order[one]
        return self.permute(order)

    @property
    def T(self) -> "Tensor":
        return self._viewed(self.shape[::-1], self._strides[::-1])

    def view(self, *shape: int | Sequence[int]) -> "Tensor":
        sizes = self._resolved(shape)
        if (strides := self._strides_as(sizes)) is None:
            raise Error(f"a tensor with strides {self._strides} has no view of shape {sizes}: use `reshape`")
        return self._viewed(sizes, strides)

    def reshape(self, *shape: int | Sequence[int]) -> "Tensor":
        has_view = self._strides_as(self._resolved(shape)) is not None
        return (self if has_view else self.contiguous()).view(*shape)

    def _viewed(self, shape: Sequence[int], strides: Sequence[int]) -> "Tensor":
        view = copy.copy(self)
        view.shape, view._strides = tuple(shape), tuple(strides)
        return view

    def _resolved(self, shape: Sequence[int | Sequence[int]]) -> tuple[int, ...]:
        """One size may be -1, for what is left."""
        given = _numbers(shape)
        known = math.prod(size for size in given if size != -1)
        sizes = tuple(self.numel() // known if size == -1 and known else size for size in given)
        if given.count(-1) > 1 or min(sizes, default=0) < 0 or math.prod(sizes) != self.numel():
            raise Error(f"a tensor of shape {self.shape} cannot take the shape {given}")
        return sizes

    def _runs(self) -> list[tuple[int, int]]:
        """The length and the stride of each stretch of dimensions that steps evenly, the last first."""
        runs: list[tuple[int, int]] = []
        for size, stride in zip(self.shape[::-1], self._strides[::-1]):
            if runs and stride == math.prod(runs[-1]):
                runs[-1] = runs[-1][0] * size, runs[-1][1]
            elif size != 1:
                runs.append((size, stride))
        return runs

    def _strides_as(self, shape: Sequence[int]) -> Sequence[int] | None:
        """`None` if a dimension of that shape would span two runs."""
        if self.is_contiguous():
            return _dense_strides(shape)
        runs, strides = self._runs(), []
        left, stride = runs.pop(0)
        for size in shape[::-1]:
            if left == 1 and size != 1:
                left, stride = runs.pop(0)
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return strides[::-1]

    def zero_(self) -> "Tensor":
        """A configuration's `pre_hook` often clears the result."""
        return self
