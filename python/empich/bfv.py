"""Computing on ciphertext with the BFV scheme.

    with empich.bfv.Context(MPI.COMM_WORLD, depth=1) as context:
        context.keygen()
        x = context.encrypt([1, 2, 3])
        print((x * x + 1).decrypt(3))      # [2 5 10] on rank 0, and None on the others

Calls are collective. Values, weights and paths are read on rank 0, and the other ranks may give
None. A failure raises on every rank. empich/bfv.h describes each call.
"""

import ctypes
import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike, NDArray

from ._arrays import as_array
from ._library import Count, Handle, bind, check

__all__ = ["Context", "Vector"]

_Path = str | os.PathLike[str] | None
_Result = TypeVar("_Result")
_Pointer = ctypes.c_void_p


def _integers(values: ArrayLike | None) -> NDArray[np.int64]:
    array = as_array(values)
    if array.size and array.dtype.kind not in "biu":
        raise TypeError(f"BFV takes integers of up to 64 bits, not {array.dtype}. Round them first")
    if array.dtype.kind == "u" and array.size and array.max() > np.iinfo(np.int64).max:
        raise OverflowError("a value is above the largest signed 64-bit integer")
    return np.ascontiguousarray(array, np.int64)


def _address(array: NDArray[Any] | None) -> ctypes.c_void_p:
    return _Pointer(None if array is None else array.ctypes.data)


def _path(path: _Path) -> ctypes.c_char_p:
    return ctypes.c_char_p(None if path is None else os.fsencode(path))


def _exactly(kind: Any, number: int) -> Any:
    """ctypes would wrap a number that does not fit."""
    converted = kind(operator.index(number))
    if converted.value != number:
        raise OverflowError(f"{number} does not fit in {8 * ctypes.sizeof(kind)} bits")
    return converted


class Context:
    """Parameters and keys on a communicator.

    The parameters come from the file `parameters`, or else from a `degree`, or else from a `depth`.
    """

    def __init__(
        self,
        comm: MPI.Intracomm,
        *,
        depth: int = 2,
        plain_bits: int = 20,
        degree: int | None = None,
        prime_bits: Sequence[int] = (),
        plain_modulus: int = 0,
        parameters: _Path = None,
        layout: str = "auto",
        compression: str | None = None,
        signed: bool = True,
    ) -> None:
        self.comm = comm
        self._handle = _Pointer()
        # The collector may free a vector from any thread.
        self._lock = threading.RLock()
        if degree is None and (prime_bits or plain_modulus):
            raise ValueError("prime_bits and plain_modulus need a degree")

        bits = _exactly(ctypes.c_int, plain_bits)
        recipe: list[Any]
        if comm.bcast(parameters is not None):
            name, recipe = "init_from_file", [_path(parameters)]
        elif degree is None:
            name, recipe = "init", [_exactly(ctypes.c_int, depth), bits]
        else:
            sizes = np.array(prime_bits, np.intc)
            recipe = [_exactly(ctypes.c_int, degree), ctypes.c_int(len(sizes)), _address(sizes)]
            name, recipe = "init_custom", [*recipe, _exactly(ctypes.c_int64, plain_modulus), bits]
        info = MPI.Info.Create({"layout": layout, "values": "signed" if signed else "unsigned"})
        if compression is not None:
            info["compression"] = compression
        try:
            self._handle = self._make(name, Handle(comm.handle), *recipe, Handle(info.handle))
        finally:
            info.Free()

        facts = ctypes.c_int(), ctypes.c_int64(), ctypes.c_int(), ctypes.c_int()
        self._call("describe", self._handle, *map(ctypes.pointer, facts))
        self.degree, self.plain_modulus, self.modulus_bits, self.depth = (f.value for f in facts)

    def _call(self, name: str, *arguments: Any) -> None:
        with self._lock:
            check(bind(f"Bfv_{name}", *map(type, arguments))(*arguments))

    def _make(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        """For a call whose last parameter takes a new handle."""
        handle = _Pointer()
        self._call(name, *arguments, ctypes.pointer(handle))
        return handle

    def _vector(self, name: str, *arguments: Any) -> "Vector":
        return Vector(self, self._make(name, *arguments))

    def _on_first(self, work: Callable[[], _Result]) -> _Result | None:
        """Rank 0 does the work, and every rank raises what it raises."""
        result, failure = None, None
        if self.comm.rank == 0:
            try:
                result = work()
            except Exception as error:
                failure = error
        if failure := self.comm.bcast(failure):
            raise failure
        return result

    def _with_values(self, name: str, handle: Any, values: ArrayLike | None) -> "Vector":
        array = self._on_first(lambda: _integers(values))
        return self._vector(
            name, handle, _address(array), Count(0 if array is None else array.size)
        )

    def close(self) -> None:
        """Wipes the keys."""
        if self._handle:
            self._call("finalize", ctypes.pointer(self._handle))

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def keygen(self) -> None:
        self._call("keygen", self._handle)

    def load_secret_key(self, path: _Path) -> None:
        self._call("load_secret_key", self._handle, _path(path))

    def load_public_key(self, path: _Path) -> None:
        self._call("load_public_key", self._handle, _path(path))

    def load_relin_keys(self, path: _Path) -> None:
        self._call("load_relin_keys", self._handle, _path(path))

    def save_parameters(self, path: _Path) -> None:
        self._call("save_parameters", self._handle, _path(path))

    def save_secret_key(self, path: _Path) -> None:
        self._call("save_secret_key", self._handle, _path(path))

    def save_public_key(self, path: _Path) -> None:
        self._call("save_public_key", self._handle, _path(path))

    def save_relin_keys(self, path: _Path) -> None:
        self._call("save_relin_keys", self._handle, _path(path))

    def encrypt(self, values: ArrayLike | None) -> "Vector":
        """Takes the values in row-major order, `degree` to a ciphertext."""
        return self._with_values("encrypt", self._handle, values)

    def load(self, path: _Path) -> "Vector":
        return self._vector("load", self._handle, _path(path))

    def read(self, path: _Path, most: int) -> Iterator["Vector"]:
        """A file's ciphertexts, `most` at a time."""
        reader = self._make("reader_open", self._handle, _path(path), _Pointer())
        try:
            while handle := self._make("read", reader, _exactly(Count, most)):
                yield Vector(self, handle)
        finally:
            self._call("reader_close", ctypes.pointer(reader))

    @contextmanager
    def writer(self, path: _Path) -> Iterator[Callable[["Vector"], None]]:
        """Gives a function that appends a vector. The file appears only if the block completes."""
        writer = self._make("writer_open", self._handle, _path(path))
        try:
            yield lambda vector: self._call("write", writer, vector._handle)
            self._call("writer_commit", ctypes.pointer(writer))
        finally:
            self._call("writer_discard", ctypes.pointer(writer))


class Vector:
    """Ciphertexts. `+`, `-` and `*` take a vector, an integer or an array. `matrix @ vector` makes
    a weighted sum of the ciphertexts for each row."""

    __array_ufunc__ = None  # so that NumPy leaves `array * vector` to us

    def __init__(self, context: Context, handle: ctypes.c_void_p) -> None:
        self.context, self._handle = context, handle
        length, split = Count(), ctypes.c_int()
        context._call("length", handle, ctypes.pointer(length), ctypes.pointer(split))
        self._length, self.is_split = length.value, bool(split.value)

    def __del__(self) -> None:
        self.context._call("free", ctypes.pointer(self._handle))

    def __reduce__(self) -> Any:
        raise TypeError("a vector cannot be copied or pickled. Use save()")

    def __len__(self) -> int:
        return self._length

    def _with(self, name: str, other: "Vector | ArrayLike | None") -> "Vector":
        context = self.context
        if isinstance(other, Vector):
            return context._vector(name, self._handle, other._handle)
        try:
            number = as_array(other) if isinstance(other, np.ndarray) else other
            scalar = operator.index(cast(int, number)) % context.plain_modulus
        except TypeError:  # an array, or what _with_values will refuse on every rank
            scalar = None
        if (scalar := context.comm.bcast(scalar)) is None:
            return context._with_values(f"{name}_plain", self._handle, other)
        return context._vector(f"{name}_scalar", self._handle, ctypes.c_int64(scalar))

    def __add__(self, other: "Vector | ArrayLike | None") -> "Vector":
        return self._with("add", other)

    def __mul__(self, other: "Vector | ArrayLike | None") -> "Vector":
        return self._with("multiply", other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Vector":
        return self * -1

    def __sub__(self, other: "Vector | ArrayLike | None") -> "Vector":
        return self._with("subtract", other) if isinstance(other, Vector) else -(-self + other)

    def __rsub__(self, other: ArrayLike | None) -> "Vector":
        return -self + other

    def __rmatmul__(self, matrix: ArrayLike | None) -> "Vector":
        def rows() -> NDArray[np.int64]:
            weights = np.atleast_2d(_integers(matrix))
            if weights.shape[1:] != (len(self),):
                raise ValueError(f"the matrix is {weights.shape}, and needs {len(self)} columns")
            return weights

        weights = self.context._on_first(rows)
        count = Count(0 if weights is None else len(weights))
        return self.context._vector("combine", self._handle, _address(weights), count)

    def decrypt(self, count: int | None = None) -> NDArray[np.int64] | None:
        """The first `count` values, or all, on rank 0."""
        wanted = len(self) * self.context.degree if count is None else count
        values = self.context._on_first(lambda: np.empty(wanted, np.int64))
        self.context._call("decrypt", self._handle, _address(values), Count(wanted))
        return values

    def noise_budget(self) -> int:
        bits = ctypes.c_int()
        self.context._call("noise_budget", self._handle, ctypes.pointer(bits))
        return bits.value

    def save(self, path: _Path) -> None:
        self.context._call("save", self._handle, _path(path))
