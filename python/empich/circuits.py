"""Boolean circuits, evaluated on secret bits."""

import os
from ctypes import byref, c_char_p, c_int, c_void_p
from typing import Any

from mpi4py import MPI

from ._library import Count, Handle, bind, check
from ._secret import _broadcast, _handles, _Vector
from .shares import Bits

__all__ = ["Circuit"]

_read_circuit = bind("Circuit_read", Handle, c_char_p, c_void_p)
_describe_circuit = bind("Circuit_describe", *[c_void_p] * 5)
_circuit_widths = bind("Circuit_widths", *[c_void_p] * 3)
_evaluate = bind("Circuit_evaluate", *[c_void_p] * 3)
_free_circuit = bind("Circuit_free", c_void_p)


class Circuit:
    """A file in Bristol Fashion, read on rank 0 of `comm`. Call it with Bits for each input."""

    def __init__(self, comm: MPI.Comm, path: str | os.PathLike[str]):
        self._handle, self._free = c_void_p(), _free_circuit
        check(_read_circuit(comm.handle, os.fsencode(path), byref(self._handle)))
        numbers = c_int(), c_int(), Count(), c_int()
        check(_describe_circuit(self._handle, *map(byref, numbers)))
        inputs, outputs, self.ands, self.depth = (number.value for number in numbers)
        widths = (c_int * inputs)(), (c_int * outputs)()
        check(_circuit_widths(self._handle, *widths))
        self.inputs: list[int] = list(widths[0])
        self.outputs: list[int] = list(widths[1])

    def __del__(self, pointer: Any = byref) -> None:
        self._free(pointer(self._handle))

    def __call__(self, *inputs: Bits) -> list[Bits]:
        if len(inputs) != len(self.inputs) or not all(isinstance(each, Bits) for each in inputs):
            raise TypeError(f"the circuit takes Bits of the widths {self.inputs}")
        shape, vectors = _broadcast(*inputs)
        made = (c_void_p * len(self.outputs))()
        check(_evaluate(self._handle, _handles(vectors), made))
        return [
            Bits(inputs[0].federation, _Vector(handle), shape, width)
            for handle, width in zip(made, self.outputs, strict=True)
        ]
