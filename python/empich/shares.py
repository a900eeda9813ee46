"""Three-party secret sharing: arrays that no party can read, with NumPy's operators.

Every rank of every party makes the same calls in the same order. Shapes, types, indices and plain
operands are public, and must be the same everywhere.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from ctypes import c_int, c_void_p
from typing import Any, NoReturn

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arrays import as_array
from ._library import Count, Handle
from ._secret import (
    ALL,
    Shape,
    _bind,
    _broadcast,
    _Call,
    _handles,
    _make,
    _pairwise,
    _Secret,
    _Vector,
    _whole,
)
from .federation import Federation

__all__ = [
    "ALL",
    "Bits",
    "Share",
    "concatenate",
    "constant",
    "maximum",
    "minimum",
    "share",
    "share_bits",
    "where",
]

_BOOL, _INT, _FLOAT = np.dtype(np.bool_), np.dtype(np.int64), np.dtype(np.float64)
_MOST_DIMENSIONS = 64


_input = _bind("input", c_void_p, Count, Handle, c_int, c_void_p)
_input_bits = _bind("input_bits", c_void_p, Count, c_int, c_int, c_void_p)
_constant = _bind("constant", c_void_p, Count, Handle, c_void_p)
_add, _subtract, _multiply, _dot, _less, _equal, _xor, _and = (
    _bind(name, c_void_p, c_void_p)
    for name in ("add", "subtract", "multiply", "dot", "less", "equal", "xor", "and")
)
_sum, _not, _from_bits = (_bind(name, c_void_p) for name in ("sum", "not", "from_bits"))
_truncate, _to_bits = (_bind(name, c_void_p, c_int) for name in ("truncate", "to_bits"))
_convert = _bind("convert", c_void_p, Handle)
_select = _bind("select", c_void_p, c_void_p, c_void_p)
_matmul = _bind("matmul", c_void_p, c_void_p, Count, Count, Count)
_concatenate = _bind("concatenate", c_int, c_void_p)


class Share(_Secret):
    """Secret numbers: int64, float64 (as fixed point), or bool (as the integers 0 and 1)."""

    __slots__ = ("dtype",)

    def __init__(self, federation: Federation, vector: _Vector, shape: Shape, dtype: np.dtype[Any]):
        """Use `share` or `constant`."""
        self.federation, self._vector, self.shape, self.dtype = federation, vector, shape, dtype

    def __repr__(self) -> str:
        return f"<empich.Share, shape {self.shape}, {self.dtype}>"

    def _like(self, vector: _Vector, shape: Shape) -> Share:
        return Share(self.federation, vector, shape, self.dtype)

    def _operand(self, other: Operand) -> Share:
        return other if isinstance(other, Share) else constant(self.federation, other)

    def _beside(self, other: Share) -> Share:
        """Integers that must become fixed point do so now: broadcasting would skip their check."""
        return self.astype(_FLOAT) if other.dtype is _FLOAT and self.dtype is _INT else self

    def _apply(self, call: _Call, other: Operand, dtype: np.dtype[Any] | None = None) -> Share:
        a, b = self, self._operand(other)
        if call in (_add, _subtract) and a.shape != b.shape:
            a, b = a._beside(b), b._beside(a)
        vector, shape = _pairwise(call, a, b)
        return Share(self.federation, vector, shape, _wider(a, b) if dtype is None else dtype)

    def reveal(self, to: int = ALL) -> NDArray[Any] | None:
        """The values on party `to`, or on all parties, and None on the others."""
        values = self._reveal(to, self.shape, _FLOAT if self.dtype is _FLOAT else _INT)
        return None if values is None else values.astype(self.dtype, copy=False)

    def __add__(self, other: Operand) -> Share:
        return self._apply(_add, other)

    def __sub__(self, other: Operand) -> Share:
        return self._apply(_subtract, other)

    def __rsub__(self, other: Operand) -> Share:
        return self._operand(other) - self

    def __mul__(self, other: Operand) -> Share:
        return self._apply(_multiply, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Share:
        return 0 - self

    def __abs__(self) -> Share:
        return where(self < 0, -self, self)

    def __pow__(self, exponent: int) -> Share:
        if not isinstance(exponent, int | np.integer) or exponent < 1:
            raise ValueError(f"the exponent must be a positive integer, not {exponent!r}")
        if exponent == 1:
            return self
        power = (self * self) ** (exponent // 2)
        return power * self if exponent % 2 else power

    def __rshift__(self, bits: int) -> Share:
        vector = _make(_truncate, self._vector, _whole(bits))
        return Share(self.federation, vector, self.shape, _INT)

    def __lt__(self, other: Operand) -> Share:
        return self._apply(_less, other, _BOOL)

    def __gt__(self, other: Operand) -> Share:
        return self._operand(other) < self

    def __le__(self, other: Operand) -> Share:
        return ~(self > other)

    def __ge__(self, other: Operand) -> Share:
        return ~(self < other)

    def __eq__(self, other: Operand) -> Share:  # type: ignore[override]
        return self._apply(_equal, other, _BOOL)

    def __ne__(self, other: Operand) -> Share:  # type: ignore[override]
        return ~(self == other)

    __hash__ = None  # type: ignore[assignment]

    def _flags(self, other: Operand) -> Share:
        other = self._operand(other)
        if self.dtype is not _BOOL or other.dtype is not _BOOL:
            raise TypeError("&, |, ^ and ~ take booleans: compare first, or use to_bits")
        return other

    def __and__(self, other: Operand) -> Share:
        return self._apply(_multiply, self._flags(other), _BOOL)

    def __or__(self, other: Operand) -> Share:
        return (self + other)._apply(_subtract, self & other, _BOOL)

    def __xor__(self, other: Operand) -> Share:
        return (self + other)._apply(_subtract, 2 * (self & other), _BOOL)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Share:
        return self._flags(True)._apply(_subtract, self, _BOOL)

    def __matmul__(self, other: Operand) -> Share:
        b = self._operand(other)
        if self.ndim == 0 or b.ndim not in (1, 2) or self.shape[-1] != b.shape[0]:
            raise ValueError(f"shapes {self.shape} and {b.shape} have no matrix product here")
        shape = self.shape[:-1] + b.shape[1:]
        sizes = math.prod(self.shape[:-1]), b.shape[0], math.prod(b.shape[1:])
        vectors = self._vector, b._vector
        vector = _make(_matmul, *vectors, *sizes) if shape else _make(_dot, *vectors)
        return Share(self.federation, vector, shape, _wider(self, b))

    def __rmatmul__(self, other: Operand) -> Share:
        return self._operand(other) @ self

    def _fold(self, combine: Callable[[Share, Share], Share], axis: int | None) -> Share:
        rest = self.reshape(-1) if axis is None else self._taken(self._along(axis))
        if len(rest) == 0:
            raise ValueError("there are no values to choose from")
        while (count := len(rest)) > 1:
            rest = combine(rest[: (count + 1) // 2], rest[count // 2 :])
        return rest.reshape(rest.shape[1:])

    def _along(self, axis: int, to: int = 0) -> NDArray[np.int64]:
        return np.moveaxis(self._positions(), axis, to)

    def min(self, axis: int | None = None) -> Share:
        return self._fold(minimum, axis)

    def max(self, axis: int | None = None) -> Share:
        return self._fold(maximum, axis)

    def sum(self, axis: int | None = None) -> Share:
        if axis is None:
            return Share(self.federation, _make(_sum, self._vector), (), _wider(self, self))
        return self._taken(self._along(axis, -1)) @ np.ones(self.shape[axis], _INT)

    def astype(self, dtype: DTypeLike) -> Share:
        """Unlike NumPy, it rounds fixed point down, not towards zero."""
        dtype = _dtype_for(dtype)
        if dtype is _BOOL:
            return self if self.dtype is _BOOL else self != 0
        vector = _make(_convert, self._vector, _mpi_type(dtype))
        return Share(self.federation, vector, self.shape, dtype)

    def to_bits(self, width: int = 64) -> Bits:
        vector = _make(_to_bits, self._vector, _whole(width))
        return Bits(self.federation, vector, self.shape, width)


Operand = Share | ArrayLike


class Bits(_Secret):
    """Secret strings of `width` bits. In the clear each is a row of bytes, the lowest first."""

    __slots__ = ("width",)

    def __init__(self, federation: Federation, vector: _Vector, shape: Shape, width: int):
        """Use `share_bits` or `Share.to_bits`."""
        self.federation, self._vector, self.shape, self.width = federation, vector, shape, width

    def __repr__(self) -> str:
        return f"<empich.Bits, shape {self.shape}, width {self.width}>"

    def _like(self, vector: _Vector, shape: Shape) -> Bits:
        return Bits(self.federation, vector, shape, self.width)

    def _apply(self, call: _Call, other: Bits) -> Bits:
        if not isinstance(other, Bits):
            raise TypeError("bits combine only with other bits")
        return self._like(*_pairwise(call, self, other))

    def reveal(self, to: int = ALL) -> NDArray[np.uint8] | None:
        return self._reveal(to, (*self.shape, (self.width + 7) // 8), np.uint8)

    def __xor__(self, other: Bits) -> Bits:
        return self._apply(_xor, other)

    def __and__(self, other: Bits) -> Bits:
        return self._apply(_and, other)

    def __or__(self, other: Bits) -> Bits:
        return self ^ other ^ (self & other)

    def __invert__(self) -> Bits:
        return self._like(_make(_not, self._vector), self.shape)

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError("bits cannot be compared: use ^, or to_integers")

    def to_integers(self) -> Share:
        return Share(self.federation, _make(_from_bits, self._vector), self.shape, _INT)


def _wider(a: Share, b: Share) -> np.dtype[Any]:
    return _FLOAT if a.dtype is _FLOAT or b.dtype is _FLOAT else _INT


def _dtype_for(dtype: DTypeLike) -> np.dtype[Any]:
    given = np.dtype(dtype)
    found = {"b": _BOOL, "i": _INT, "u": _INT, "f": _FLOAT}.get(given.kind)
    if found is None or not np.can_cast(given, found):
        raise TypeError(f"shares hold what fits bool, int64 or float64, and not {given}")
    return found


def _mpi_type(dtype: np.dtype[Any]) -> int:
    return (MPI.DOUBLE if dtype is _FLOAT else MPI.INT64_T).handle


def _words(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """It copies only what is of another type, or not contiguous."""
    array = values.astype(dtype, casting="safe", copy=False)
    return np.asarray(array, _FLOAT if dtype is _FLOAT else _INT, order="C")


def constant(federation: Federation, values: ArrayLike) -> Share:
    """Public values, which every party passes. Operators make these from plain operands."""
    array = as_array(values)
    dtype = _dtype_for(array.dtype)
    words = _words(array, dtype)
    vector = _make(_constant, words.ctypes.data, words.size, _mpi_type(dtype), federation.handle)
    return Share(federation, vector, words.shape, dtype)


def _is_source(federation: Federation, owner: int) -> bool:
    return federation.party == owner and federation.comm.Get_rank() == 0


def _announce(federation: Federation, numbers: Sequence[int], owner: int) -> list[int]:
    """The `numbers` of the owner's rank 0, on every rank."""
    padded = np.zeros(_MOST_DIMENSIONS + 2, _INT)
    padded[: len(numbers) + 1] = len(numbers), *numbers
    told = share(federation, padded, owner, padded.shape, _INT).reveal()
    assert told is not None
    return [int(number) for number in told[1 : told[0] + 1]]


def _check_shape(values: NDArray[Any], shape: Shape) -> None:
    if values.shape != shape:
        raise ValueError(f"the values have the shape {values.shape}, not {shape}")


def share(
    federation: Federation,
    values: ArrayLike | None,
    owner: int,
    shape: int | Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
) -> Share:
    """Shares the `values` of party `owner`'s rank 0. All others may pass None.

    The owner tells the others the shape and type, unless all parties pass both."""
    array = as_array(values) if _is_source(federation, owner) else None
    if shape is None or dtype is None:
        kinds, numbers = [_BOOL, _INT, _FLOAT], []
        if array is not None:
            if shape is not None:
                _check_shape(array, np.broadcast_shapes(shape))
            numbers = [kinds.index(_dtype_for(array.dtype if dtype is None else dtype))]
            numbers += array.shape
        kind, *shape = _announce(federation, numbers, owner)
        dtype = kinds[kind]
    shape, dtype = np.broadcast_shapes(shape), _dtype_for(dtype)
    if array is not None:
        _check_shape(array, shape)
        array = _words(array, dtype)
    arguments = None if array is None else array.ctypes.data, math.prod(shape), _mpi_type(dtype)
    vector = _make(_input, *arguments, _whole(owner), federation.handle)
    return Share(federation, vector, shape, dtype)


def share_bits(federation: Federation, rows: ArrayLike | None, owner: int, width: int) -> Bits:
    """As `share`, for uint8 whose last axis has each value's bytes, the lowest first."""
    array = None
    if _is_source(federation, owner):
        array = as_array(rows).astype(np.uint8, order="C", casting="safe", copy=False)
        _check_shape(array, (*array.shape[:-1], (width + 7) // 8))
    shape = tuple(_announce(federation, () if array is None else array.shape[:-1], owner))
    arguments = None if array is None else array.ctypes.data, math.prod(shape), _whole(width)
    return Bits(federation, _make(_input_bits, *arguments, owner, federation.handle), shape, width)


def _shares(*operands: Operand, beside: Operand | None = None) -> list[Share]:
    for secret in (*operands, beside):
        if isinstance(secret, Share):
            return [secret._operand(each) for each in operands]
    raise TypeError("one operand at least must be an empich.Share")


def where(condition: Operand, if_true: Operand, if_false: Operand) -> Share:
    a, b = _shares(if_true, if_false, beside=condition)
    flags = a._operand(condition).astype(bool)
    shape, vectors = _broadcast(flags, a._beside(b), b._beside(a))
    dtype = a.dtype if a.dtype is b.dtype else _wider(a, b)
    return Share(a.federation, _make(_select, *vectors), shape, dtype)


def minimum(a: Operand, b: Operand) -> Share:
    a, b = _shares(a, b)
    return where(a < b, a, b)


def maximum(a: Operand, b: Operand) -> Share:
    a, b = _shares(a, b)
    return where(a < b, b, a)


def concatenate(parts: Sequence[Operand], axis: int = 0) -> Share:
    shares = _shares(*parts)
    dtype = _dtype_for(np.result_type(*(part.dtype for part in shares)))
    shares = [part if part.dtype is dtype else part.astype(dtype) for part in shares]
    starts = np.cumsum([0, *(part.size for part in shares)])
    order = np.concatenate([part._positions() + starts[i] for i, part in enumerate(shares)], axis)
    vector = _make(_concatenate, len(shares), _handles([part._vector for part in shares]))
    whole = shares[0]._like(vector, (order.size,))
    return whole.reshape(order.shape) if axis == 0 else whole[order]
