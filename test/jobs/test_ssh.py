"""mpiexec through a real sshd on each simulated host."""

import os

import pytest
from harness import Cluster
from launching import REPORT, expect_sums

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="sshd needs real root")

SSHD_CONFIG = """
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
UsePAM no
PidFile none
"""
SSH_CONFIG = """
IdentityFile {folder}/user
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
StrictHostKeyChecking yes
KexAlgorithms curve25519-sha256
BatchMode yes
"""


@pytest.fixture(scope="module")
def hosts():
    with Cluster(2) as cluster:
        folder = cluster.folder
        for name in ("host", "user"):
            cluster.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name])
        (folder / "known_hosts").write_text("host1,host2 " + (folder / "host.pub").read_text())
        (folder / "sshd_config").write_text(SSHD_CONFIG.format(folder=folder))
        (folder / "ssh_config").write_text(SSH_CONFIG.format(folder=folder))
        cluster.run(["mkdir", "/run/sshd"])
        for host in ("host1", "host2"):
            sshd = cluster.start(["/usr/sbin/sshd", "-De", "-f", folder / "sshd_config"], host)
            assert "listening" in sshd.stderr.readline()
        del cluster.env["HYDRA_LAUNCHER_EXEC"]
        cluster.env |= ssh_options(cluster)
        yield cluster


def ssh_options(cluster, more=""):
    return {"HYDRA_LAUNCHER_EXTRA_ARGS": f"-F {cluster.folder}/ssh_config {more}"}


@pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
def test_a_job_over_ssh_needs_no_set_up_and_shows_nothing(hosts, stock):
    with hosts.wiretap() as tap:
        env = REPORT | {"SECRET": "swordfish"}
        job = hosts.mpiexec("launched", [2, 1], "init", env=env, stock=stock)
    expect_sums(job, 3)
    assert b"SSH-2.0" in tap.bytes
    assert (b"swordfish" in tap.bytes, b"ready rank=" in tap.bytes) == (stock, stock)


@pytest.mark.parametrize("option", ["-n", "-tt"])
def test_ssh_may_have_no_input_or_a_terminal(hosts, option):
    job = hosts.mpiexec("launched", [1, 1], "init", env=ssh_options(hosts, option))
    expect_sums(job, 2)
    assert "empich-proxy-key" not in job.text
