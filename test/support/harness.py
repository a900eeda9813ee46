"""Runs MPI programs on simulated hosts.

    job = run("pt2pt", [2, 1])             # test/jobs/programs/pt2pt.c; two ranks on host1, one on host2
    assert job.output == "done\\n"

    with Cluster(2, shm="64m") as cluster, cluster.wiretap() as tap:
        cluster.mpiexec("leak", [1, 1], "argument", stock=True, env={"A": "b"})
    assert b"secret" in tap.bytes

`run` and `mpiexec` fail the test unless the job succeeds, or with check=False return it as it is.
A job that outlasts `timeout` always fails the test. `Cluster.run` and `Cluster.start` take any
command, on the head or with host="host1". maint/cluster describes the network; process ids inside
it are its own.
"""

import contextlib
import fcntl
import os
import shlex
import subprocess
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("EMPICH_BUILD", ROOT / "build")).resolve()
STAGE = BUILD / "stage"
STOCK = BUILD / "stock"
# libmpi and mpiexec without ipsec-mb and libsodium, after make("portable").
PORTABLE = BUILD / "stage-portable"

# Settings that select each wire. There is no RDMA hardware here, so UCX uses its TCP transport.
WIRES = {
    "tcp": {},
    "ucx": {"MPIR_CVAR_ENCRYPT_WIRE": "ucx", "UCX_TLS": "tcp", "MPIR_CVAR_ENCRYPT_UCX_TCP": "1"},
}

# The same in all of pytest's workers.
RUN_ID = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid.uuid4().hex

CIPHER = "MPIR_CVAR_ENCRYPT_CIPHER"
CIPHERS = "aes-256-gcm", "aegis-256", "aegis-128l"
needs_aegis = pytest.mark.skipif(
    "-DHAVE_LIBSODIUM" not in (BUILD / "Makefile").read_text(), reason="built without libsodium"
)
AEGIS = [pytest.param(name, marks=needs_aegis) for name in CIPHERS[1:]]

NO_WIRETAP = "wiretaps need root: tcpdump does not start in the cluster's user namespace"


@dataclass
class Job:
    status: int
    output: str
    errors: str

    @property
    def text(self):
        return self.output + self.errors


@contextlib.contextmanager
def locked(path):
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def make(*targets):
    """Builds targets of the build folder, and returns the first one's path."""
    with locked(BUILD / ".lock"):
        subprocess.run(["make", "-s", "-j2", "-C", BUILD, *targets], check=True)
    return BUILD / targets[0]


def compile_once(binary, compiler, *options):
    """Compiles once per run, since another worker may be running the result."""
    binary.parent.mkdir(parents=True, exist_ok=True)
    stamp, wanted = binary.with_suffix(".stamp"), f"{RUN_ID} {options}"
    with locked(stamp):
        if stamp.read_text() != wanted:
            command = [compiler, "-O2", "-g", "-pthread", *options, "-o", binary]
            subprocess.run(command, check=True, cwd=binary.parent)
            stamp.write_text(wanted)
    return binary


def program(name, stock=False, flags=()):
    """Compiles test/jobs/programs/NAME.c or NAME.f90 with our wrapper or stock's."""
    source = next(
        p for p in (ROOT / "test/jobs/programs").glob(f"{name}.*") if p.suffix in (".c", ".f90")
    )
    compiler = (
        (STOCK if stock else STAGE) / "bin" / ("mpicc" if source.suffix == ".c" else "mpifort")
    )
    binary = BUILD / "unit" / ("mpi-stock" if stock else "mpi") / name
    return compile_once(binary, compiler, f"-I{ROOT / 'src'}", source, *flags, "-lm")


def mpiexec_command(
    name, layout, *arguments, stock=False, prefix=STAGE, round_robin=False, options=()
):
    """`name` is a program of test/jobs/programs or a Path. `layout` gives the ranks on each host.
    `prefix` holds the mpiexec."""
    hosts = [f"host{i + 1}:{ranks}" for i, ranks in enumerate(layout)]
    if round_robin:
        # Hydra takes a host that is listed twice for two nodes, but wraps around a short list.
        dealt = [len(range(i, sum(layout), len(layout))) for i in range(len(layout))]
        assert list(layout) == dealt, f"dealing ranks in turn gives {dealt}"
        hosts = [f"host{i + 1}" for i in range(len(layout))]
    binary = name if isinstance(name, Path) else program(name, stock)
    mpiexec = (STOCK if stock else prefix) / "bin/mpiexec"
    return [mpiexec, "-hosts", ",".join(hosts), "-n", sum(layout), *options, binary, *arguments]


def finish(process, timeout=60, check=True, stdin=None):
    """Waits for what Cluster.start returned."""
    try:
        output, errors = process.communicate(stdin, timeout)
    except subprocess.TimeoutExpired as late:
        process.kill()
        raise AssertionError(f"no end after {timeout} s: {late.stdout} {late.stderr}") from None
    job = Job(process.returncode, output, errors)
    assert not check or job.status == 0, f"status {job.status}\n{job.text}"
    return job


class Tap:
    """What crossed the bridge, once the `with` block has ended: `bytes` of the pcap file `path`."""

    path: Path
    bytes: bytes


class Cluster(contextlib.AbstractContextManager):
    def __init__(self, hosts=2, rate=None, shm=None):
        options = ["--hosts", str(hosts), *(["--rate", rate] if rate else [])]
        options += ["--shm", shm] if shm else []
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        self._keeper = subprocess.Popen(
            [ROOT / "maint/cluster", *options, "sh", "-c", "env -0; echo; echo up; exec cat"],
            env={"PATH": os.environ["PATH"]},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        settings = self._keeper.stdout.readline().split("\0")
        assert self._keeper.stdout.readline() == "up\n", "maint/cluster did not start"
        pid = self._keeper.pid
        self._init = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
        # A developer's own settings and key file must not reach the tests.
        foreign = ("MPIR_", "MPICH_", "HYDRA_", "UCX_", "PMI_", "SLURM_")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        self.env |= dict(s.split("=", 1) for s in settings if s.startswith("HYDRA_"))
        self.env |= {"XDG_CONFIG_HOME": str(self.folder / "config")}

    def __exit__(self, *exception):
        self._keeper.stdin.close()
        self._keeper.wait()
        self._folder.cleanup()

    def start(self, command, host=None, env=None, **popen):
        words = [str(word) for word in command]
        if host:
            words = [ROOT / "maint/cluster-ssh", host, "exec " + shlex.join(words)]
        enter = ["nsenter", "-t", self._init, "-n", "-u", "-m", "-p", f"--wdns={self.folder}"]
        enter += ["-U", "--preserve-credentials"] if os.geteuid() != 0 else []
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        settings = self.env | {name: str(value) for name, value in (env or {}).items()}
        return subprocess.Popen(enter + words, env=settings, errors="replace", **(pipes | popen))

    def run(self, command, host=None, env=None, timeout=60, check=True, stdin=None):
        return finish(self.start(command, host, env), timeout, check, stdin)

    def mpiexec(self, name, layout, *arguments, env=None, timeout=60, check=True, **how):
        """`how` is for mpiexec_command."""
        return self.run(mpiexec_command(name, layout, *arguments, **how), None, env, timeout, check)

    @contextlib.contextmanager
    def wiretap(self):
        if os.geteuid() != 0:
            pytest.skip(NO_WIRETAP)
        tap = Tap()
        tap.path = self.folder / f"{time.monotonic_ns()}.pcap"
        options = f"-i br0 -s 66000 -B 400000 -Z root -U --immediate-mode -w {tap.path}"
        tcpdump = self.start(["sh", "-c", f"echo $$; exec tcpdump {options}"])
        pid = tcpdump.stdout.readline().strip()
        assert "listening on" in tcpdump.stderr.readline()
        yield tap
        # Once a last packet of our own is in the file, so is everything before it.
        self.run(["bash", "-c", "echo end-of-wiretap >/dev/udp/10.77.0.1/9"])
        deadline = time.monotonic() + 30
        while b"end-of-wiretap" not in tap.path.read_bytes():
            assert time.monotonic() < deadline, "the wiretap stopped recording"
            time.sleep(0.05)
        self.run(["sh", "-c", f"kill {pid}"])
        assert "\n0 packets dropped by kernel" in finish(tcpdump).errors
        tap.bytes = tap.path.read_bytes()


def run(name, layout, *arguments, rate=None, shm=None, **how):
    """One job on a cluster of its own. `how` is for Cluster.mpiexec."""
    with Cluster(len(layout), rate, shm) as cluster:
        return cluster.mpiexec(name, layout, *arguments, **how)
