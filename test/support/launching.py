"""What the tests of mpiexec, key files and Slurm share. They run test/jobs/programs/launched.c."""

import contextlib
import re
import threading
import time

from harness import STAGE, finish, mpiexec_command

MPIEXEC = STAGE / "bin/mpiexec"
EMPICH = STAGE / "bin/empich"
KEY_FILE = "MPIR_CVAR_ENCRYPT_KEY_FILE"
REPORT = {"MPIR_CVAR_ENCRYPT_REPORT": 1}


def expect_sums(job, size, word="ready", times=1):
    found = re.findall(rf"{word} rank=(\d+) size={size} sum={sum(range(size))} ", job.output)
    assert sorted(map(int, found)) == sorted([*range(size)] * times), job.text


def expect_refusal(job, *phrases):
    assert job.status != 0 and "sum=" not in job.output, job.text
    for phrase in phrases:
        assert phrase in job.errors, job.text


def keygen(cluster, name=None):
    """Writes a key file, by default where jobs look for it, and returns its path."""
    cluster.run([EMPICH, "keygen", *([name] if name else [])])
    return cluster.folder / (name or "config/empich/key")


def script(cluster, name, text):
    path = cluster.folder / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def key_in(path):
    return bytes.fromhex(path.read_text().split()[-2])


def eventually(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.05)
    return result


def pids(cluster, *criteria):
    """The cluster's live processes that pgrep's `criteria` select."""
    return cluster.run(["pgrep", "-r", "R,S,D,T", *criteria], check=False).output.split()


class HeldJob:
    """A job whose ranks have passed MPI_Init and wait for `release`. `ranks` holds their pids."""

    def __init__(self, cluster, layout, env=None, wrapper=(), **how):
        self.flag = cluster.folder / f"go-{time.monotonic_ns()}"
        command = mpiexec_command("launched", layout, "init", self.flag, **how)
        command[-3:-3] = wrapper
        self.process = cluster.start(["sh", "-c", 'echo $$; exec "$@"', "sh", *command], env=env)
        watchdog = threading.Timer(60, self.process.kill)
        watchdog.start()
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(watchdog.cancel)
            self.mpiexec = self.process.stdout.readline().strip()
            self.ranks, self.early_output = {}, ""
            while len(self.ranks) < sum(layout):
                line = self.process.stdout.readline()
                assert line, finish(self.process, check=False).text
                self.early_output += line
                found = re.findall(r"ready rank=(\d+) .*? pid=(\d+)", line)
                self.ranks |= {int(rank): pid for rank, pid in found}

    def release(self):
        self.flag.touch()
        job = finish(self.process)
        expect_sums(job, len(self.ranks), "done")
        return job
