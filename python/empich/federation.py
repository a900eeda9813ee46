"""Parties that do not trust each other, and the private allreduce.

Every rank of every party makes the same calls in the same order. Failures raise MPI.Exception.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
from ctypes import byref, c_char_p, c_double, c_int, c_void_p, create_string_buffer
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike, NDArray

from ._arrays import as_array
from ._library import Count, Handle, bind, check

__all__ = ["Federation", "Request"]

_MAX_PARTY_NAME = 64
_REDUCTION = (c_void_p, c_void_p, Count, Handle, Handle, c_void_p)

_join = bind("Federation_join", Handle, c_char_p, c_char_p, Handle, c_void_p)
_party = bind("Federation_party", c_void_p, c_void_p, c_void_p)
_name = bind("Federation_name", c_void_p, c_int, c_char_p)
_ranks = bind("Federation_ranks", c_void_p, c_int, c_void_p)
_set_bound = bind("Federation_set_bound", c_void_p, c_double)
_leave = bind("Federation_leave", c_void_p)
_allreduce = bind("Allreduce", *_REDUCTION)
_iallreduce = bind("Iallreduce", *_REDUCTION, c_void_p)

_TYPES = {np.dtype(code): MPI.Datatype.fromcode(code).handle for code in "?bBhHiIlLqQfdFD"}
_address = MPI.Get_address


class Request(MPI.Request):
    """An unfinished allreduce. `result` is valid once a wait or a test has completed it."""

    result: NDArray[Any]
    _values: NDArray[Any]


# A call's arrays must outlive it, even if the program drops its request or its federation, or ends.
_requests_of: dict[Federation, list[Request]] = {}
atexit.register(ctypes.pythonapi.Py_IncRef, ctypes.py_object(_requests_of))


def _operands(
    values: ArrayLike, out: NDArray[Any] | None
) -> tuple[NDArray[Any], NDArray[Any], int]:
    """The input, the output and their MPI type. Only an input that MPI could not read is copied."""
    own = np.asarray(as_array(values), order="C")
    datatype = _TYPES.get(own.dtype)
    if datatype is None:
        own = own.astype(own.dtype.newbyteorder("="), copy=False)
        datatype = _TYPES.get(own.dtype)
        if datatype is None:
            raise TypeError(
                f"cannot reduce {own.dtype}. Use bool, an integer type, float32, float64 or complex"
            )
    if out is None:
        return own, np.empty_like(own), datatype
    if not (
        isinstance(out, np.ndarray)
        and out.shape == own.shape
        and out.dtype == own.dtype
        and out.flags.carray
    ):
        raise ValueError(
            f"out must be a writable, aligned, C-contiguous array of {own.dtype} and shape {own.shape}"
        )
    return own, out, datatype


class Federation:
    """Makes the ranks of `comm` one party, and waits for the others of the roster.

    `bound` is the largest magnitude of any rank's value in a floating-point sum, and `timeout` the
    seconds to wait. Other keywords are further info keys of EMPICH_Federation_join.
    """

    comm: MPI.Intracomm
    party: int
    parties: int
    names: tuple[str, ...]
    ranks: tuple[int, ...]  # of each party
    handle: c_void_p  # the EMPICH_Federation

    def __init__(
        self,
        comm: MPI.Intracomm,
        roster: str | os.PathLike[str],
        identity: str | os.PathLike[str],
        *,
        bound: float | None = None,
        timeout: float | None = None,
        **keys: str | int,
    ) -> None:
        self.comm, self.handle, self._bound = comm, c_void_p(), bound
        paths = os.fsencode(roster), os.fsencode(identity)
        given = {"bound": bound, "timeout": timeout, **keys}
        info = MPI.Info.Create({key: str(text) for key, text in given.items() if text is not None})
        try:
            check(_join(comm.handle, *paths, info.handle, byref(self.handle)))
        finally:
            info.Free()

        _requests_of[self] = []
        party, parties = c_int(), c_int()
        check(_party(self.handle, byref(party), byref(parties)))
        self.party, self.parties = party.value, parties.value
        self.names, self.ranks = zip(*map(self._describe, range(self.parties)), strict=True)

    def _describe(self, party: int) -> tuple[str, int]:
        name, ranks = create_string_buffer(_MAX_PARTY_NAME), c_int()
        check(_name(self.handle, party, name))
        check(_ranks(self.handle, party, byref(ranks)))
        return name.value.decode(), ranks.value

    @property
    def bound(self) -> float | None:
        """It may change between sums, on every rank of every party alike."""
        return self._bound

    @bound.setter
    def bound(self, bound: float | None) -> None:
        check(_set_bound(self.handle, bound or 0))
        self._bound = bound

    def allreduce(
        self, values: ArrayLike, op: MPI.Op = MPI.SUM, out: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """Reduces `values` over every rank of every party. `out` may be `values`."""
        own, out, datatype = _operands(values, out)
        if code := _allreduce(
            _address(own), _address(out), own.size, datatype, op.handle, self.handle
        ):
            check(code)
        return out

    def iallreduce(
        self, values: ArrayLike, op: MPI.Op = MPI.SUM, out: NDArray[Any] | None = None
    ) -> Request:
        """The nonblocking form. Leave both arrays alone until the request is complete."""
        own, out, datatype = _operands(values, out)
        handle = Handle()
        buffers = _address(own), _address(out)
        check(_iallreduce(*buffers, own.size, datatype, op.handle, self.handle, byref(handle)))
        request = Request(MPI.Request.fromhandle(handle.value))
        request.result, request._values = out, own
        _requests_of[self] = [*filter(None, _requests_of[self]), request]
        return request

    def leave(self) -> None:
        """Leaving twice does nothing."""
        if self.handle:
            code = _leave(byref(self.handle))
            del _requests_of[self]
            check(code)

    def __enter__(self) -> Federation:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        """After an exception, a party of several ranks stays: they may be in different calls."""
        if kind is None:
            self.leave()
        elif self.ranks[self.party] == 1:
            with contextlib.suppress(MPI.Exception):
                self.leave()
