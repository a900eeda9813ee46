"""What secret numbers and bits are built on: the library's vectors, given a shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_int, c_void_p
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._library import Count, bind, check
from .federation import Federation

ALL = -1

Shape = tuple[int, ...]
_Call = Callable[..., int]
_Kind = TypeVar("_Kind", bound="_Secret")


def _bind(name: str, *parameters: Any) -> _Call:
    """Each of these calls ends with a pointer."""
    return bind(f"Share_{name}", *parameters, c_void_p)


_reveal = _bind("reveal", c_void_p, c_int)
_free = _bind("free")
_take = _bind("take", c_void_p, Count, c_void_p)
_tile = _bind("tile", c_void_p, Count)


class _Vector(c_void_p):
    """An EMPICH_Share."""

    def __del__(self, free: _Call = _free, pointer: Any = byref) -> None:
        free(pointer(self))  # the module's names may be gone at exit


def _make(call: _Call, *arguments: Any) -> _Vector:
    vector = _Vector()
    check(call(*arguments, byref(vector)))
    return vector


def _handles(vectors: Sequence[_Vector]) -> Any:
    return (c_void_p * len(vectors))(*(vector.value for vector in vectors))


class _Secret:
    """What numbers and bits have in common: a shape, and ways to rearrange it."""

    __slots__ = ("_vector", "federation", "shape")
    __array_ufunc__ = None  # so that NumPy leaves `array + secret` to the secret
    federation: Federation
    shape: Shape
    _vector: _Vector

    def _like(self: _Kind, vector: _Vector, shape: Shape) -> _Kind:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single value has no length")
        return self.shape[0]

    def __iter__(self: _Kind) -> Iterator[_Kind]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise TypeError("a secret cannot steer the program: use empich.where, or reveal it")

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("NumPy cannot read a secret: use its own methods, or reveal it")

    def _positions(self) -> NDArray[np.int64]:
        return np.arange(self.size, dtype=np.int64).reshape(self.shape)

    def _taken(self: _Kind, positions: ArrayLike) -> _Kind:
        indices = np.asarray(positions, order="C")
        vector = _make(_take, self._vector, indices.size, indices.ctypes.data)
        return self._like(vector, indices.shape)

    def __getitem__(self: _Kind, index: Any) -> _Kind:
        if not self.shape or type(index) not in (int, slice):
            return self._taken(self._positions()[index])
        # Whole rows, without listing the positions of all the others.
        rows, row = range(len(self))[index], self.shape[1:]
        starts = np.arange(rows.start, rows.stop, rows.step) if type(index) is slice else rows
        offsets = np.arange(math.prod(row)).reshape(row)
        return self._taken(np.add.outer(starts * offsets.size, offsets))

    def reshape(self: _Kind, *shape: Any) -> _Kind:
        return self._like(self._vector, np.broadcast_to(0, self.shape).reshape(*shape).shape)

    def transpose(self: _Kind, *axes: Any) -> _Kind:
        return self._taken(self._positions().transpose(*axes))

    @property
    def T(self: _Kind) -> _Kind:  # noqa: N802
        return self.transpose()

    def _spread(self, shape: Shape) -> _Vector:
        if self.size == math.prod(shape):
            return self._vector
        if self.size and shape[len(shape) - self.ndim :] == self.shape:
            return _make(_tile, self._vector, math.prod(shape) // self.size)
        return self._taken(np.broadcast_to(self._positions(), shape))._vector

    def _reveal(self, to: int, shape: Shape, dtype: DTypeLike) -> NDArray[Any] | None:
        if to not in (ALL, self.federation.party):
            check(_reveal(self._vector, _whole(to), None))
            return None
        values = np.empty(shape, dtype)
        check(_reveal(self._vector, to, values.ctypes.data))
        return values


def _whole(number: int) -> int:
    """ctypes would wrap a large one."""
    if c_int(number).value != number:
        raise OverflowError(f"{number} is out of range")
    return number


def _broadcast(*secrets: _Secret) -> tuple[Shape, list[_Vector]]:
    shape = np.broadcast_shapes(*(secret.shape for secret in secrets))
    return shape, [secret._spread(shape) for secret in secrets]


def _pairwise(call: _Call, a: _Secret, b: _Secret) -> tuple[_Vector, Shape]:
    if a.shape == b.shape:
        return _make(call, a._vector, b._vector), a.shape
    shape, vectors = _broadcast(a, b)
    return _make(call, *vectors), shape
