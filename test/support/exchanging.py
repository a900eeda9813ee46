"""For tests that build the programs of test/jobs/drop_in in some way, and see whether they run sealed."""

import os
import shutil
import subprocess

import pytest
from harness import ROOT, STAGE, Cluster

SOURCES = ROOT / "test/jobs/drop_in"
# The programs print the phrase without its first word, so only an MPI message holds all of it.
PHRASE = b"a private phrase"


def call(*command, env=None, check=True, **options):
    """Returns what the command printed. With check=False, the command must fail."""
    done = subprocess.run(
        [str(word) for word in command],
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert (done.returncode == 0) == check, done.stdout
    return done.stdout


def unpack_from_debian(folder, *packages):
    """Returns `folder`, which then holds the packages' files. Nothing is installed."""
    if not shutil.which("apt-get"):
        pytest.skip("needs Debian's packages")
    call("apt-get", "download", *packages, cwd=folder)
    for package in folder.glob("*.deb"):
        call("dpkg-deb", "--extract", package, folder)
    return folder


def tapped(*command, prefix=STAGE, env=None):
    """Runs two ranks on two hosts. Returns the job and what crossed the wire."""
    with Cluster(2) as cluster, cluster.wiretap() as tap:
        job = cluster.run([prefix / "bin/mpiexec", "-n", 2, *command], env=env)
    return job, tap.bytes


def assert_sealed(*command, **how):
    job, wire = tapped(*command, **how)
    assert "received private phrase\n" in job.output
    assert "Encrypted MPICH" in job.output
    assert PHRASE not in wire
