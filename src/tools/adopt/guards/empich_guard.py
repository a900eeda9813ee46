"""Keeps Python from using MPI in an environment whose adoption by Encrypted MPICH is undone.

Every start of Python there runs this, so it imports nothing that is not loaded already. Python
itself goes on working, and pip with it.
"""

import os
import sys

_STATE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ROOT = os.path.dirname(_STATE)
_MESSAGE = (
    f"Encrypted MPICH: {_ROOT} was adopted, but its MPI is no longer ours and may send plaintext. "
    "Run 'empich info' on that folder for the cause, and 'empich adopt' to mend it."
)


def _is_ours(path: str) -> bool:
    try:
        return os.path.samefile(f"{_ROOT}/{path}", f"{_STATE}/installation/{path}")
    except OSError:
        return False


class _Refusal:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "mpi4py.MPI":
            raise ImportError(_MESSAGE)


if not (_is_ours("lib/libmpi.so.12") and _is_ours("bin/mpiexec")):
    if any(name in os.environ for name in ("PMI_RANK", "PMI_ID", "PMIX_RANK")):
        print(_MESSAGE, file=sys.stderr, flush=True)
        # Python reports an exception from a .pth file, and carries on.
        os._exit(1)
    sys.meta_path.insert(0, _Refusal())
