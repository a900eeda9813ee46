"""Key files: making them, refusing them, and jobs under a launcher that hands over no key."""

import os
import shutil
import stat
import sys

import pytest
from harness import ROOT, STOCK, finish, mpiexec_command, program
from launching import (
    EMPICH,
    KEY_FILE,
    MPIEXEC,
    REPORT,
    eventually,
    expect_refusal,
    expect_sums,
    key_in,
    keygen,
)

SAMPLE = ROOT / "test/data/key-format-1"
FORGE_PMI = ROOT / "test/support/forge_pmi.py"


def under_stock(cluster, how="init", keys=(None, None), env=None, check=False):
    """Our library under stock mpiexec, with a rank on each host. `keys` are their key files."""
    command = [STOCK / "bin/mpiexec", "-hosts", "host1,host2"]
    for key in keys:
        command += [
            "-n",
            1,
            *(["-env", KEY_FILE, key] if key else []),
            program("launched"),
            how,
            ":",
        ]
    return cluster.run(command[:-1], env=env, check=check, timeout=20)


def private_file(cluster, name, content):
    path = cluster.folder / name
    path.write_bytes(content)
    path.chmod(0o600)
    return path


def test_keygen_writes_a_private_file_and_never_overwrites(cluster):
    job = cluster.run(["sh", "-c", 'umask 0; exec "$0" keygen', EMPICH])
    path = cluster.folder / "config/empich/key"
    key = key_in(path)
    assert str(path) in job.output and key.hex() not in job.text
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]
    assert len(key) == 32 and key != key_in(keygen(cluster, "second"))

    (cluster.folder / "link").symlink_to("target")
    for arguments in ([], [path], ["link"]):
        job = cluster.run([EMPICH, "keygen", *arguments], check=False)
        assert job.status == 1 and "already exists" in job.errors
    assert key_in(path) == key and not (cluster.folder / "target").exists()
    for arguments in (["a", "b"], ["--force"], [""]):
        assert cluster.run([EMPICH, "keygen", *arguments], check=False).status == 2

    cluster.run([EMPICH, "keygen"], env={"XDG_CONFIG_HOME": "", "HOME": cluster.folder})
    assert (cluster.folder / ".config/empich/key").exists()


def test_the_setting_comes_before_the_default_file(cluster):
    default, named = keygen(cluster), keygen(cluster, "named")
    for keys, source in (((None, None), default), ((named, named), named)):
        job = under_stock(cluster, keys=keys, env=REPORT, check=True)
        expect_sums(job, 2)
        assert f"key file {source}" in job.errors


def test_the_stored_sample_opens_however_it_was_saved(cluster):
    text = SAMPLE.read_bytes()
    clean = private_file(cluster, "clean", text)
    saved = b"\xef\xbb\xbf\r\n" + text.upper().replace(b"\n", b" \r\n\r\n")
    expect_sums(under_stock(cluster, keys=(clean, private_file(cluster, "saved", saved))), 2)


def test_a_bad_file_is_refused_with_its_cure(cluster):
    text, good = SAMPLE.read_bytes(), keygen(cluster)
    cases = {
        cluster.folder / "missing": ["No such file", "empich keygen"],
        private_file(cluster, "short", text[:-20]): ["too short", "empich keygen"],
        private_file(cluster, "damaged", text.replace(b"a5", b"a6")): ["damaged", "empich keygen"],
        private_file(cluster, "long", text + b"\n" * 5000): ["too long"],
        cluster.folder / "fifo": ["not a regular file"],
    }
    os.mkfifo(cluster.folder / "fifo", 0o600)
    for mode in (0o640, 0o604):
        path = private_file(cluster, f"mode-{mode:o}", text)
        path.chmod(mode)
        cases[path] = ["chmod 600"]
    if os.geteuid() == 0:
        shutil.chown(path := private_file(cluster, "foreign", text), 12345)
        cases[path] = ["another user"]
    for path, phrases in cases.items():
        job = under_stock(cluster, keys=(good, path))
        expect_refusal(job, str(path), *phrases)
        assert "a0a1a2a3" not in job.text


@pytest.mark.parametrize("how", ["init", "thread", "session"])
def test_no_key_or_different_keys_stop_initialisation(cluster, how):
    # The runs' own limit, 20 s, is well below the library's timeout: these errors do not wait.
    expect_refusal(under_stock(cluster, how), "no key for this job", "empich keygen")
    keys = keygen(cluster, "one"), keygen(cluster, "two")
    expect_refusal(under_stock(cluster, how, keys), "key file")
    expect_sums(under_stock(cluster, how, keys[:1] * 2), 2)


# Every job is told that it is called "my_kvsname", and that name is kept from the launcher.
ONE_NAME = r"(cmd=(my_kvsname) .*kvsname=)\S+| kvsname=my_kvsname", r"\1\2"

# What the first job's ranks send to their port reaches the second job's, whose own ranks get nowhere.
CROSSED_PORTS = """
table ip crossed {
    chain hold { type filter hook output priority -300; tcp dport 50002 drop; }
    chain cross { type nat hook output priority -100; tcp dport 50001 dnat to :50002; }
}
"""


@pytest.mark.parametrize("launcher", ["mpiexec", "stock", "stock in one step", "control: one name"])
def test_two_jobs_with_one_key_file_cannot_be_joined(cluster, launcher):
    key = keygen(cluster)
    for host in ("host1", "host2"):
        cluster.run(["nft", "-f", "-"], host, stdin=CROSSED_PORTS)

    def start(job):
        options = ["-genv", "MPIR_CVAR_PORT_RANGE", f"{50001 + job}:{50001 + job}"]
        if launcher == "stock in one step":
            options += ["-genv", "SLURM_JOB_ID", 7, "-genv", "SLURM_STEP_ID", 0]
        if launcher == "control: one name":
            options += [sys.executable, FORGE_PMI, "0,1", *ONE_NAME]
        how = {"stock": launcher != "mpiexec", "options": options}
        command = mpiexec_command(program("launched"), [1, 1], "init", **how)
        return cluster.start(command, env={KEY_FILE: key})

    def sockets(host, *options):
        return cluster.run(["ss", "-Hnt", *options, "sport = 50002"], host).output

    start(1)
    eventually(lambda: sockets("host1", "-l") and sockets("host2", "-l"), "the second job's ports")
    first = start(0)
    if launcher == "control: one name":
        eventually(
            lambda: "bytes_sent" in sockets("host1", "-i") + sockets("host2", "-i"),
            "an answer to the other job",
        )
    else:
        expect_refusal(finish(first, check=False), "authentication failed")


def test_stray_slurm_variables_do_not_split_a_job(cluster):
    stray = ["sh", "-c", 'SLURM_JOB_ID=7 SLURM_STEP_ID=$PMI_RANK exec "$@"', "sh"]
    keygen(cluster)
    expect_sums(cluster.mpiexec(program("launched"), [1, 1], "init", stock=True, options=stray), 2)


def test_the_default_file_is_not_kept_on_a_network_file_system(cluster):
    nfs = {"LD_PRELOAD": program("pretend_nfs", flags=("-shared", "-fPIC", "-Wl,--as-needed"))}
    default = cluster.folder / "config/empich/key"
    job = cluster.run([EMPICH, "keygen"], env=nfs, check=False)
    expect_refusal(job, "network file system", KEY_FILE)
    assert not default.parent.parent.exists()

    keygen(cluster)
    expect_refusal(under_stock(cluster, env=nfs), "network file system", KEY_FILE)
    job = cluster.run([MPIEXEC, "-launcher", "manual", "true"], env=nfs, check=False)
    expect_refusal(job, "network file system", KEY_FILE)
    expect_sums(under_stock(cluster, keys=(default, default), env=nfs), 2)
    expect_sums(cluster.mpiexec("launched", [1, 1], "init", env=nfs), 2)
    cluster.run([EMPICH, "keygen", "named"], env=nfs)


@pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
def test_another_launcher_sees_no_published_name(cluster, stock):
    keygen(cluster)
    with cluster.wiretap() as tap:
        job = cluster.mpiexec(program("names", stock), [1, 1], stock=True)
    assert job.output == "done\n"
    assert (b"secret-service" in tap.bytes, b"secret-port" in tap.bytes) == (stock, stock)


def test_a_changed_port_is_refused(cluster):
    keygen(cluster)
    forger = [
        sys.executable,
        FORGE_PMI,
        "1",
        r"(lookup_result.*port=\w{176})\w{16}",
        r"\1" + "a" * 16,
    ]
    job = cluster.mpiexec(program("names"), [1, 1], stock=True, options=forger, check=False)
    expect_refusal(job, "authentication failed")
