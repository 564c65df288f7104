"""A stand-in for a tensor, with what Triton and launch wrappers ask of one."""

import copy
import math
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


class Tensor:
    """Stands for a tensor: `Tensor("float16", 4096, 4096)`. Its size and its alignment change the code."""

    def __init__(self, dtype: object, *shape: int, aligned: bool = True) -> None:
        self.dtype = _hooks.dtype_named(dtype) if isinstance(dtype, str) else dtype
        if self.dtype is None:
            raise Error(f"`{dtype}` is no type in triton.language, as `float16` is")
        self.shape = shape
        self._strides = tuple(math.prod(shape[at + 1 :]) for at in range(len(shape)))
        self._address = 0 if aligned else 1
        self._storage = Storage(self.numel() * self.element_size())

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
        return self._strides == Tensor(self.dtype, *self.shape)._strides

    @property
    def T(self) -> "Tensor":
        view = copy.copy(self)
        view.shape, view._strides = self.shape[::-1], self._strides[::-1]
        return view

    def zero_(self) -> "Tensor":
        """A configuration's `pre_hook` often clears the result."""
        return self
