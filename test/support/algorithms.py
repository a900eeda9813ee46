"""The collectives' algorithms, as the library lists them when it refuses a name."""

import functools
import re
import subprocess

from harness import program

SETTING = "MPIR_CVAR_ENCRYPT_ALGORITHMS"


def start_alone(**env):
    """Starts MPI with these settings, in one process."""
    command = [program("allreduce_limits"), "one", "1"]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=30, check=False)


def listed(value, lead):
    return re.search(lead + r" ([-a-z, ]+)\.", start_alone(**{SETTING: value}).stderr)[1].split(
        ", "
    )


@functools.cache
def algorithms():
    """Each family's, apart from allreduce, which has a setting and tests of its own."""
    return {name: listed(f"{name}=?", "one of auto,") for name in listed("?", "between, for")}


def forcings():
    """As few values of the setting as force every algorithm of every family."""
    return [
        ",".join(f"{family}={names[i % len(names)]}" for family, names in algorithms().items())
        for i in range(max(map(len, algorithms().values())))
    ]
