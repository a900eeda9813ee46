"""Controls for repairs: stock MPICH must fail, and for the reason that the repair is about.

expect_stock_to_fail("mended", [1, 1], "shared_window_of_one_rank", reason=r"failed: bytes ==")
expect_stock_to_hang("io_errors", [2, 2], "read_all", after="reading")
"""

import contextlib
import re
import time

from harness import Cluster, mpiexec_command

# Stock's mpiexec sometimes loses a rank's output, or hangs after an error, so ranks write a file.
# The shell adds a line, such as "Segmentation fault", for a rank that a signal ends.
LOGGED = ["sh", "-c", 'exec >>log 2>&1; "$@"; exit', "sh"]


@contextlib.contextmanager
def started_on_stock(name, layout, arguments, env):
    """Gives the job, and a function that returns all that its ranks have written."""
    command = mpiexec_command(name, layout, *arguments, stock=True, options=LOGGED)
    with Cluster(len(layout)) as cluster:
        log = cluster.folder / "log"
        log.touch()
        yield cluster.start(command, env=env), lambda: log.read_text(errors="replace")


def wait_for_line(pattern, job, read_log):
    deadline = time.monotonic() + 60
    while not re.search(pattern, read_log()) and job.poll() is None and time.monotonic() < deadline:
        time.sleep(0.02)
    assert re.search(pattern, read_log()), f"status {job.poll()}\n{read_log()}"


def expect_stock_to_fail(name, layout, *arguments, reason, env=None):
    """`reason` is a regular expression for a rank's failed check, or for MPICH's error."""
    with started_on_stock(name, layout, arguments, env) as (job, read_log):
        wait_for_line(reason, job, read_log)


def expect_stock_to_hang(name, layout, *arguments, after, seconds=3, env=None):
    """`after` is a regular expression for the last line that a rank writes before the hang."""
    with started_on_stock(name, layout, arguments, env) as (job, read_log):
        wait_for_line(after, job, read_log)
        time.sleep(seconds)
        last_line = read_log().rstrip("\n").rpartition("\n")[2]
        assert job.poll() is None and re.search(after, last_line), read_log()
