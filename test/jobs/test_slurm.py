"""Real jobs under Slurm: slurmctld on the head and slurmd on two simulated hosts."""

import os
import re

import pytest
from harness import Cluster, finish, program
from launching import KEY_FILE, MPIEXEC, REPORT, eventually, expect_refusal, expect_sums, keygen

pytestmark = [pytest.mark.full, pytest.mark.skipif(os.geteuid() != 0, reason="needs real root")]

SLURM_CONF = """
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool-%n
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
TmpFS=/dev/shm
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=host[1-2] CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""
MUNGED = "--force --socket=/run/munge.socket --key-file=/run/munge.key --pid-file=/run/munge.pid"
MUNGED += " --seed-file=/run/munge.seed --log-file=/run/munge.log"
LAUNCHERS = {
    "pmi2": ["srun", "--mpi=pmi2", "-N2", "-n4"],
    "pmix": ["srun", "--mpi=pmix", "-N2", "-n4"],
    "mpiexec": ["salloc", "-Q", "-N2", "-n4", MPIEXEC, "-iface", "br0"],
}


@pytest.fixture(scope="module")
def slurm():
    with Cluster(2) as cluster:
        config = cluster.folder / "slurm.conf"
        config.write_text(SLURM_CONF.format(folder=cluster.folder))
        # Nothing here uses control groups, and this plug-in touches none until asked.
        (cluster.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        cluster.env = {k: v for k, v in cluster.env.items() if not k.startswith("HYDRA_")}
        cluster.env["SLURM_CONF"] = str(config)
        keygen(cluster)
        cluster.run(["/usr/sbin/mungekey", "--create", "--keyfile=/run/munge.key"])
        cluster.run(["/usr/sbin/munged", *MUNGED.split()])
        cluster.run(["/usr/sbin/slurmctld"])
        for host in ("host1", "host2"):
            started = cluster.run(["/usr/sbin/slurmd"], host, check=False)
            assert started.status == 0, (cluster.folder / f"slurmd-{host}.log").read_text()
        idle = ["sinfo", "-h", "-t", "idle", "-o", "%D %t"]
        eventually(lambda: cluster.run(idle, check=False).output == "2 idle\n", "Slurm's nodes")
        yield cluster


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_jobs_run_on_the_key_file(slurm, launcher):
    for how in ("init", "sessions"):
        job = slurm.run([*LAUNCHERS[launcher], program("launched"), how], env=REPORT)
        expect_sums(job, 4, times=2 if how == "sessions" else 1)
        assert f"key file {slurm.folder}/config/empich/key" in job.errors


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_no_key_or_different_keys_stop_the_job(slurm, launcher):
    command = [*LAUNCHERS[launcher], program("launched"), "init"]
    job = slurm.run(command, env={"XDG_CONFIG_HOME": "/run/nothing"}, check=False, timeout=30)
    expect_refusal(job, "empich keygen")

    # Each host has a /dev/shm of its own, and the head's is the machine's: use a private name.
    path = f"/dev/shm/{slurm.folder.name}-{launcher}"
    for host in ("host1", "host2"):
        slurm.run(["cp", "-p", keygen(slurm, f"{host}-{launcher}"), path], host)
    if launcher == "mpiexec":
        on_head = 'mount -t tmpfs tmpfs /dev/shm && cp -p "$0" "$' + KEY_FILE + '" && exec "$@"'
        command = ["unshare", "-m", "sh", "-c", on_head, f"host1-{launcher}", *command]
    job = slurm.run(command, env={KEY_FILE: path}, check=False, timeout=30)
    expect_refusal(job, "key file")


def test_mpiexec_in_a_batch_script(slurm):
    command = f"{MPIEXEC} {program('launched')} init"
    job = slurm.run(["sbatch", "-W", "-N2", "-n4", "-o", "batch.out", "--wrap", command])
    job.output = (slurm.folder / "batch.out").read_text()
    expect_sums(job, 4)


def test_mpiexec_seals_the_output_that_srun_shows(slurm):
    for launcher, visible in (("mpiexec", False), ("pmi2", True)):
        with slurm.wiretap() as tap:
            slurm.run([*LAUNCHERS[launcher], program("launched"), "init"])
        assert (b"ready rank=" in tap.bytes) == visible


def test_mpiexec_stops_plaintext_ranks(slurm):
    job = slurm.run([*LAUNCHERS["mpiexec"], program("launched", stock=True), "init"], check=False)
    expect_refusal(job, "plaintext MPI library")


def test_without_pmi_each_task_is_a_job_of_its_own(slurm):
    job = finish(slurm.start(["srun", "--mpi=none", "-N2", "-n2", program("launched"), "init"]))
    assert len(re.findall("rank=0 size=1 ", job.output)) == 2
