"""Runs a program of test/jobs/programs on two jobs at once: see programs/merged.h."""

from harness import BUILD, ROOT, STAGE, compile_once, finish
from launching import MPIEXEC

PROGRAMS = ROOT / "test/jobs/programs"


def merged(name):
    options = f"-I{ROOT / 'src'}", "-include", PROGRAMS / "merged.h", PROGRAMS / f"{name}.c", "-lm"
    return compile_once(BUILD / "unit/mpi-merged" / name, STAGE / "bin/mpicc", *options)


def on(hosts, *command):
    """`hosts` is like "host1:2,host2:1", and gets one rank in each slot."""
    return [MPIEXEC, "-hosts", hosts, *command]


def run_merged(cluster, how, first, second, name, *arguments, env=None, check=True):
    """The jobs' output together. Jobs that "connect" need a key file."""
    command = merged(name), *arguments
    env = env or {}
    if how == "spawn":
        ranks = sum(int(entry.partition(":")[2]) for entry in second.split(","))
        settings = env | {"MERGE_SPAWN": f"{ranks} {second}"}
        return cluster.run(on(first, *command), env=settings, timeout=120, check=check)
    port = cluster.folder / "port"
    port.unlink(missing_ok=True)
    server = cluster.start(on(first, *command), env=env | {"MERGE_ACCEPT": port})
    client = cluster.start(on(second, *command), env=env | {"MERGE_CONNECT": port})
    job, other = finish(server, 120, check), finish(client, 120, check)
    job.output += other.output
    job.errors += other.errors
    job.status = job.status and other.status
    return job
