"""Real jobs under Slurm: slurmctld on the head and slurmd on two simulated hosts."""

import os
import re
import sys

import pytest
from harness import ROOT, STOCK, Cluster, finish, program
from launching import (
    KEY_FILE,
    MPIEXEC,
    REPORT,
    eventually,
    expect_refusal,
    expect_sums,
    keygen,
    script,
)

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs real root")

FORGER = ROOT / "test/support/forge_credential.py"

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
ALLOCATION = ["salloc", "-Q", "-N2", "-n4"]
SECRETS = [b"swordfish", b"barracuda"]  # an argument and a variable
WITH_SECRET = ["sh", "-c", 'SECRET=barra"$0" exec "$@"', "cuda"]
LAUNCHERS = {
    "pmi2": ["srun", "--mpi=pmi2", "-N2", "-n4"],
    "pmix": ["srun", "--mpi=pmix", "-N2", "-n4"],
    "mpiexec": [*ALLOCATION, MPIEXEC, "-iface", "br0"],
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
def test_jobs_need_no_key_file(slurm, launcher):
    for how in ("init", "sessions"):
        job = slurm.run([*LAUNCHERS[launcher], program("launched"), how], env=REPORT)
        expect_sums(job, 4, times=2 if how == "sessions" else 1)
        assert re.search("key_source: .*MUNGE", job.errors) and "empich-proxy" not in job.text


@pytest.mark.parametrize("launcher", ["pmi2", "pmix"])
def test_the_secret_passes_down_more_than_one_level(slurm, launcher):
    expect_sums(slurm.run([*LAUNCHERS[launcher], "-O", "-n11", program("launched"), "init"]), 11)


def forged(slurm, place, fault):
    """A job in which the credential at `place` is replaced."""
    forger = [sys.executable, FORGER, place, fault]
    if place == "pmi":
        command = [*LAUNCHERS["pmi2"], *forger]
    else:
        srun = script(slurm, "forging-srun", f'exec {" ".join(map(str, forger))} srun "$@"')
        command = [*LAUNCHERS["mpiexec"], "-launcher-exec", srun]
    return slurm.run([*command, program("launched"), "init"], check=False)


@pytest.mark.parametrize("place", ["pmi", "ticket", "announcement"])
def test_only_this_users_credential_for_this_job_counts(slurm, place):
    control = forged(slurm, place, "reissued")
    assert control.status == 0, control.text
    expect_sums(control, 4)
    for fault, cause in (
        ("another-user", "another user's"),
        ("another-job", "another job"),
        ("altered", "MUNGE refused"),
    ):
        expect_refusal(forged(slurm, place, fault), "authentication failed", cause)


@pytest.mark.full
def test_a_proxy_that_fails_at_once_always_gives_its_reason(slurm):
    for _ in range(100):
        expect_refusal(forged(slurm, "ticket", "altered"), "MUNGE refused")


def test_a_credential_is_encrypted_for_its_user_and_may_be_late(slurm):
    expect_sums(forged(slurm, "ticket", "expired"), 4)
    expect_sums(forged(slurm, "ticket", "reissued"), 4)
    unmunge = ["unmunge", "--socket=/run/munge.socket"]
    as_nobody = ["setpriv", "--reuid=65534", *unmunge]
    ours, open_to_all = (slurm.folder / f"kept-ticket{s}" for s in (".original", ""))
    assert "aes256" in slurm.run(unmunge, stdin=ours.read_text(), check=False).output
    assert "Unauthorized" in slurm.run(as_nobody, stdin=ours.read_text(), check=False).text
    assert "LENGTH" in slurm.run(as_nobody, stdin=open_to_all.read_text(), check=False).text


def test_ranks_may_have_another_uid_in_a_container(slurm):
    container = ["unshare", "--map-user=1234", "--map-group=1234"]
    expect_sums(slurm.run([*LAUNCHERS["pmi2"], *container, program("launched"), "init"]), 4)


def test_the_network_cannot_turn_a_job_to_the_key_file(slurm):
    env = {"XDG_CONFIG_HOME": keygen(slurm, "old/empich/key").parents[1]}
    forger = [sys.executable, FORGER.with_name("forge_pmi.py"), "0,1,2,3"]
    forger += [rf"(get_result.*value=){b'MUNGE'.hex()}\w+", rf"\g<1>{b'none'.hex()}"]
    command = [*LAUNCHERS["pmi2"], *forger, program("launched"), "init"]
    expect_refusal(slurm.run(command, env=env, check=False), "rank 0 cannot trust rank 1")


def test_a_changed_secret_is_refused(slurm):
    forger = [sys.executable, FORGER.with_name("forge_pmi.py"), "2"]
    forger += [r"(get_result.*value=\w{144})\w{16}\b", r"\1" + "a" * 16]
    job = slurm.run([*LAUNCHERS["pmi2"], *forger, program("launched"), "init"], check=False)
    expect_refusal(job, "the job's key was changed on its way")


@pytest.mark.parametrize("launcher", ["pmi2", "mpiexec"])
def test_without_munge_the_key_file_remains(slurm, launcher):
    hidden = slurm.folder / "no-munge"
    hidden.mkdir(exist_ok=True)
    (hidden / "libmunge.so.2").write_text("")
    # Slurm itself needs the library, so only our programs are kept from it.
    without = ["env", f"LD_LIBRARY_PATH={hidden}"]
    command = [*LAUNCHERS["pmi2"], *without]
    if launcher == "mpiexec":
        srun = script(slurm, "srun-with-munge", 'LD_LIBRARY_PATH= exec srun "$@"')
        command = [*ALLOCATION, *without, MPIEXEC, "-iface", "br0", "-launcher-exec", srun]
    command += [program("launched"), "init"]
    env = REPORT | {"XDG_CONFIG_HOME": slurm.folder / launcher}
    expect_refusal(slurm.run(command, env=env, check=False), "libmunge", "empich keygen")
    keygen(slurm, f"{launcher}/empich/key")
    job = slurm.run(command, env=env)
    expect_sums(job, 4)
    assert re.search("key_source: .*key file", job.errors)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_different_named_keys_stop_the_job(slurm, launcher):
    command = [*LAUNCHERS[launcher], program("launched"), "init"]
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


def test_mpiexec_seals_the_environment_and_output_that_srun_shows(slurm):
    show = ["sh", "-c", 'echo "$SECRET" | tr a-z A-Z']
    for launcher, visible in (("mpiexec", False), ("pmi2", True)):
        start = LAUNCHERS[launcher][len(ALLOCATION) :] if launcher == "mpiexec" else ["srun"]
        with slurm.wiretap() as tap:
            job = slurm.run(
                [*ALLOCATION, "sh", "-c", 'SECRET=sword"$0" "$@"', "fish", *start, *show]
            )
        assert job.output == "SWORDFISH\n" * 4
        assert (b"swordfish" in tap.bytes, b"SWORDFISH" in tap.bytes) == (visible, visible)


def test_published_names_are_sealed(slurm):
    for stock in (False, True):
        with slurm.wiretap() as tap:
            job = slurm.run(["srun", "--mpi=pmi2", "-N2", "-n2", program("names", stock)])
        assert job.output == "done\n"
        assert (b"secret-service" in tap.bytes, b"secret-port" in tap.bytes) == (stock, stock)


def test_an_unknown_name_is_an_error(slurm):
    for stock in (False, True):
        command = ["srun", "--mpi=pmi2", "-N2", "-n2", program("names", stock), "secret-service"]
        job = slurm.run(command, check=not stock)
        assert ("Segmentation fault" in job.errors) == stock


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_spawn_in_a_full_allocation(slurm, launcher):
    full = ["salloc", "-Q", "-N2", "-n8"]
    own = [MPIEXEC, "-iface", "br0"] if launcher == "mpiexec" else LAUNCHERS[launcher][:2]
    # The secret goes to what starts the children: our mpiexec, or else the root.
    start = [*WITH_SECRET, *own] if launcher == "mpiexec" else [*own, *WITH_SECRET]
    with slurm.wiretap() as tap:
        job = slurm.run([*full, *start, program("spawning"), "secret", "host1,host2"])
    assert job.text == "heard\n" * 2
    assert [word for word in SECRETS if word in tap.bytes] == []


def test_the_wiretap_reads_the_secrets_of_a_plaintext_launch(slurm):
    """The control for the test above. Stock Hydra starts spawned ranks as it does these."""
    stock = f"{STOCK}/bin/mpiexec -iface br0 true sword$0"
    with slurm.wiretap() as tap:
        slurm.run([*ALLOCATION, *WITH_SECRET, "sh", "-c", stock, "fish"])
    assert [word for word in SECRETS if word in tap.bytes] == SECRETS


def test_one_users_jobs_connect_with_no_key_file(slurm):
    """Another user's job cannot, though it has MUNGE too."""
    port, command = slurm.folder / "port", [program("connecting")]
    server = slurm.start(["srun", "--mpi=pmi2", "-N2", "-n2", *command, "accept", port])
    slurm.folder.chmod(0o755)
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    nobody += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    assert "share no key" in slurm.run([*nobody, *command, "connect", port], "host2").output
    assert slurm.run([*command, "connect", port], "host2").output == "connected\n"
    assert finish(server).output == "connected\n" * 2


def test_mpiexec_stops_plaintext_ranks(slurm):
    job = slurm.run([*LAUNCHERS["mpiexec"], program("launched", stock=True), "init"], check=False)
    expect_refusal(job, "plaintext MPI library")


def test_without_pmi_each_task_is_a_job_of_its_own(slurm):
    job = finish(slurm.start(["srun", "--mpi=none", "-N2", "-n2", program("launched"), "init"]))
    assert len(re.findall("rank=0 size=1 ", job.output)) == 2
