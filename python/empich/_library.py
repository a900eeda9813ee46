"""libempich, from beside the libmpi that mpi4py has loaded."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mpi4py import MPI

# MPICH's handles, as `comm.handle` gives them, and its MPI_Count.
Handle = ctypes.c_uint
Count = ctypes.c_int64


def _load() -> ctypes.CDLL:
    mapped = (
        line.split(maxsplit=5)[-1]
        for line in Path("/proc/self/maps").read_text().split("\n")
        if line
    )
    libmpi = next(
        Path(path) for path in mapped if Path(path).name.startswith(("libmpi.so", "libmpich.so"))
    )
    if not hasattr(ctypes.CDLL(str(libmpi)), "MPIX_Query_encryption_support"):
        raise ImportError(
            f"mpi4py has loaded {libmpi}, which is not Encrypted MPICH. Put Encrypted MPICH's lib "
            "folder first in LD_LIBRARY_PATH, or run 'empich adopt' on this environment."
        )
    return ctypes.CDLL(str(libmpi.with_name("libempich.so.1")))


_library = _load()


def bind(name: str, *parameters: Any) -> Callable[..., int]:
    """The call EMPICH_NAME. Give what it returns to `check`."""
    function = _library[f"EMPICH_{name}"]
    function.argtypes = parameters
    return function


def check(code: int) -> None:
    if code:
        raise MPI.Exception(code)
