"""Starts several parties on simulated hosts, each with an mpiexec of its own.

    with Parties([1, 2, [1, 1]]) as parties:    # alice: one rank; bob: two; carol: one on each of
        jobs = parties.run("federation", "sums")                                    # two hosts
    assert [job.output for job in jobs] == ["done\\n"] * 3

Each party runs `PROGRAM ROSTER IDENTITY ARGUMENT...`. PROGRAM names a file of test/jobs/programs,
or is a Path, or a list of words such as `python(script)` gives. `run` fails the test unless every
party succeeds, or with check=False returns the jobs as they are. `start` starts one party.
"""

import contextlib
import functools
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, ROOT, STAGE, Cluster, compile_once, finish, make, program

NAMES = ["alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi"]
PORT = 7000  # in the cluster's own namespaces


def python(script):
    settings = [f"PYTHONPATH={ROOT / 'python'}", f"LD_LIBRARY_PATH={STAGE / 'lib'}"]
    return ["env", *settings, "OPENBLAS_NUM_THREADS=1", sys.executable, script]


@functools.cache
def with_insides(*names, wrapped):
    """Links these files of test/jobs/programs with libempich's objects, under the last one's name.
    Calls between those objects to the `wrapped` functions go to __wrap_NAME."""
    archives = "obj/plain/private.a", "obj/plain/core.a"
    make(*archives)
    rule = "libraries: ; @echo $(private_libs) $(core_libs)"
    listed = subprocess.check_output(["make", "-s", "--eval", rule, "libraries"], cwd=BUILD)
    words = [*archives, *listed.decode().split()]
    return compile_once(
        BUILD / "unit/mpi" / names[-1],
        STAGE / "bin/mpicc",
        "-D_GNU_SOURCE",
        f"-I{ROOT / 'src'}",
        *(ROOT / f"test/jobs/programs/{name}.c" for name in names),
        *(f"-Wl,--wrap={name}" for name in wrapped),
        *(word if word[0] == "-" else BUILD / word for word in words),
    )


def shimmed():
    """The program `federation` as a party that keeps a log or misbehaves."""
    text = (ROOT / "test/jobs/programs/federation_shim.c").read_text()
    wrapped = tuple(re.findall(r"^WRAP\((\w+)\)", text, re.MULTILINE))
    return with_insides("federation", "federation_shim", wrapped=wrapped)


class Parties(contextlib.AbstractContextManager):
    """`layouts` has each party's ranks: a number, or a list with one for each of its hosts. A party
    listens on its last host, unless its number is among the `unlisted`, which have no address."""

    def __init__(self, layouts=(1, 1, 1), rate=None, unlisted=()):
        layouts = [[layout] if isinstance(layout, int) else layout for layout in layouts]
        self.cluster = Cluster(sum(map(len, layouts)), rate)
        self.folder = self.cluster.folder
        self.names = NAMES[: len(layouts)]
        numbers = iter(range(1, 251))
        self.hosts = [{f"host{next(numbers)}": ranks for ranks in layout} for layout in layouts]
        self.identities = [self.folder / f"{name}.identity" for name in self.names]
        self.lines = [
            self.make_identity(path, name, None if party in unlisted else self.address(party))
            for party, (path, name) in enumerate(zip(self.identities, self.names, strict=True))
        ]
        self.roster = self.folder / "roster"
        self.roster.write_text("".join(self.lines))

    def __exit__(self, *exception):
        self.cluster.__exit__(*exception)

    def address(self, party):
        return f"{list(self.hosts[party])[-1]}:{PORT}"

    def make_identity(self, path, name, address=None):
        """Returns its line of the roster."""
        command = [STAGE / "bin/empich", "identity", path, "--name", name]
        return self.cluster.run(command + (["--address", address] if address else [])).output

    def start(self, party, name, *arguments, roster=None, identity=None, env=None):
        """Returns a process for harness.finish."""
        if isinstance(name, str):
            name = program(name, flags=["-lempich"])
        hosts = self.hosts[party]
        listed = ",".join(f"{host}:{ranks}" for host, ranks in hosts.items())
        command = [STAGE / "bin/mpiexec", "-hosts", listed, "-n", sum(hosts.values())]
        command += [name] if isinstance(name, Path) else name
        command += [roster or self.roster, identity or self.identities[party], *arguments]
        return self.cluster.start(command, env=env)

    def run(self, name, *arguments, env=None, timeout=120, check=True):
        started = [self.start(party, name, *arguments, env=env) for party in range(len(self.names))]
        return finish_all(started, timeout, check)


def finish_all(processes, timeout=120, check=True):
    """Reads them all at once, so that a full pipe stops none."""
    with ThreadPoolExecutor(len(processes)) as pool:
        jobs = list(pool.map(lambda process: finish(process, timeout, check=False), processes))
    report = "\n".join(f"party {i}: status {job.status}\n{job.text}" for i, job in enumerate(jobs))
    assert not check or all(job.status == 0 for job in jobs), report
    return jobs
