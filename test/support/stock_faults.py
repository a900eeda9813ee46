"""Controls for repairs: stock MPICH must fail, and for the reason that the repair is about.

    expect_stock_to_fail("mended", [1, 1], "shared_window_of_one_rank", reason=r"failed: bytes ==")
    expect_stock_to_hang("io_errors", [2, 2], "read_all", after="reading")
"""

import re

from harness import Cluster, mpiexec_command

# Stock's mpiexec sometimes loses a rank's output, or hangs after an error, so ranks write a file.
# The shell adds a line, such as "Segmentation fault", for a rank that a signal ends.
LOGGED = ["sh", "-c", 'exec >>log 2>&1; "$@"; exit', "sh"]
KILLED = -9, 128 + 9


def run_on_stock(name, layout, arguments, seconds, env):
    """The job's status and all that its ranks wrote."""
    command = mpiexec_command(name, layout, *arguments, stock=True, options=LOGGED)
    with Cluster(len(layout)) as cluster:
        job = cluster.run(["timeout", "-s", "KILL", seconds, *command], env=env, check=False)
        return job.status, (cluster.folder / "log").read_text(errors="replace")


def expect_stock_to_fail(name, layout, *arguments, reason, env=None):
    """`reason` is a regular expression for what a rank writes: its failed check, or MPICH's error."""
    status, log = run_on_stock(name, layout, arguments, 20, env)
    assert status != 0 and re.search(reason, log), f"status {status}\n{log}"


def expect_stock_to_hang(name, layout, *arguments, after, seconds=5, env=None):
    """`after` is a regular expression for the last line that a rank writes before the hang."""
    status, log = run_on_stock(name, layout, arguments, seconds, env)
    last_line = log.rstrip("\n").rpartition("\n")[2]
    assert status in KILLED and re.search(after, last_line), f"status {status}\n{log}"
