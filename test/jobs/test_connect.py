"""Jobs that were started apart meet at a port. test_slurm.py has those that MUNGE vouches for."""

import re
import sys

import pytest
from harness import AEGIS, CIPHER, ROOT, finish, program
from launching import KEY_FILE, eventually, keygen
from merging import on

CURE = "MPI_ERR_PORT .*share no key. Give both the same key file \\('empich keygen'"
STRANGER = ROOT / "test/support/port_stranger.py"


def start(cluster, hosts, *words, env=None):
    """With a plain host name for `hosts`, it is a singleton there."""
    command = [program("connecting"), *words]
    if ":" in hosts:
        return cluster.start(on(hosts, *command), env=env)
    return cluster.start(command, hosts, env)


def port_of(cluster):
    path = cluster.folder / "port"
    eventually(path.exists, "the port")
    return path


def expect_connected(process, ranks):
    job = finish(process)
    assert job.output == "connected\n" * ranks, job.text
    return job


def expect_error(process, ranks, pattern):
    job = finish(process)
    assert len(re.findall(pattern, job.output)) == ranks and "connected\n" not in job.output, job


@pytest.fixture
def key(cluster):
    return {KEY_FILE: keygen(cluster, "key")}


def test_jobs_with_one_key_file_connect(cluster, wire, key):
    """One job is on a single host, so it listened only on the loopback interface until then."""
    port = cluster.folder / "port"
    server = start(cluster, "host1:2", "accept", port, env=wire | key)
    expect_connected(start(cluster, "host2:2,host1:1", "connect", port, env=wire | key), 3)
    assert expect_connected(server, 2).errors == ""


def test_singletons_publish_a_name_in_a_folder(cluster, key):
    env = key | {"MPIR_CVAR_NAMESERV_FILE_PUBDIR": cluster.folder}
    client = start(cluster, "host2", "visit", env=env)
    expect_connected(start(cluster, "host1", "serve", env=env), 1)
    expect_connected(client, 1)
    assert not list(cluster.folder.glob("empich-name*"))


def test_a_name_may_come_from_a_file_as_people_save_it(cluster, key):
    server = start(cluster, "host1", "accept", cluster.folder / "port", env=key)
    saved = cluster.folder / "saved"
    saved.write_text(f"\ufeff {port_of(cluster).read_text().strip().upper()}\r\n\r\n", "utf-8")
    expect_connected(start(cluster, "host2", "connect", saved, env=key), 1)
    expect_connected(server, 1)


def test_with_no_key_both_sides_get_the_cure(cluster):
    server = start(cluster, "host1:2", "accept", cluster.folder / "port")
    expect_error(start(cluster, "host2:2", "connect", port_of(cluster)), 2, CURE)
    expect_error(server, 2, CURE)


def test_with_different_keys_the_owner_says_so_and_waits_on(cluster, key):
    server = start(cluster, "host1:2", "accept", cluster.folder / "port", env=key)
    for env in ({KEY_FILE: keygen(cluster, "another")}, {}):
        expect_error(start(cluster, "host2", "connect", port_of(cluster), env=env), 1, CURE)
    expect_connected(start(cluster, "host2", "connect", port_of(cluster), env=key), 1)
    errors = expect_connected(server, 2).errors
    assert re.fullmatch(r".*refused a job at its port, and waits on: .*share no key.*\n", errors)


@pytest.mark.parametrize("cipher", AEGIS[:1])
def test_jobs_must_agree_on_their_settings(cluster, key, cipher):
    server = start(cluster, "host1:2", "accept", cluster.folder / "port", env=key)
    client = start(cluster, "host2", "connect", port_of(cluster), env=key | {CIPHER: cipher})
    for process, ranks in ((client, 1), (server, 2)):
        expect_error(process, ranks, f"MPI_ERR_PORT .*disagree on {CIPHER}")


def test_a_timeout_a_closed_port_and_a_wrong_name_are_errors(cluster, key):
    port = cluster.folder / "port"
    expect_error(start(cluster, "host1:2", "accept", port, 0.2, env=key), 2, "within the timeout")
    expect_error(start(cluster, "host2:2", "connect", port, env=key), 2, "MPI_ERR_PORT .*is closed")
    expect_error(start(cluster, "host2:2", "connect", port, "ten"), 2, "a number of seconds")
    port.write_text("tag#0$connentry#0200$")
    expect_error(start(cluster, "host2", "connect", port), 1, "MPI_ERR_PORT .*no port of Encrypted")


def test_a_job_may_fail_once_it_has_disconnected(cluster, wire, key):
    server = start(
        cluster, "host1:2", "accept", cluster.folder / "port", 0, "crash", env=wire | key
    )
    client = start(cluster, "host2:2", "connect", port_of(cluster), env=wire | key)
    assert finish(server, check=False).status != 0
    assert expect_connected(client, 2).errors == ""


def stand_between(cluster, *words):
    """Returns the stranger, and the name of a port that leads through it to the real one."""
    process = cluster.start([sys.executable, STRANGER, port_of(cluster).read_text(), *words])
    detour = cluster.folder / "detour"
    detour.write_text(process.stdout.readline())
    return process, detour


def test_a_stranger_who_knows_the_name_gets_nothing_and_disturbs_nothing(cluster, key):
    """It sends junk, idles on more connections than a port keeps, and replays a real knock."""
    server = start(cluster, "host1", "accept", cluster.folder / "port", env=key)
    stranger, detour = stand_between(cluster, "pester")
    expect_error(start(cluster, "host2", "connect", detour, env=key), 1, "MPI_ERR_PORT")
    assert stranger.stdout.readline() == "got only replies\n"
    expect_connected(start(cluster, "host2", "connect", port_of(cluster), env=key), 1)
    expect_connected(server, 1)
    finish(stranger, stdin="")


# A reply has 57 bytes and a knock 676; each side's settings follow, and then its cards.
@pytest.mark.parametrize(
    ("direction", "offset", "client_error", "server_error"),
    [
        ("down", -1, None, None),
        ("down", 20, "authentication failed", None),
        ("down", 100, "authentication failed", None),
        ("up", 690, "has left the port", None),
        ("up", 2830, "has left the port", "authentication failed"),
    ],
)
def test_a_changed_byte_fails_the_meeting(
    cluster, key, direction, offset, client_error, server_error
):
    server = start(cluster, "host1", "accept", cluster.folder / "port", env=key)
    stranger, detour = stand_between(cluster, direction, offset)
    client = start(cluster, "host2", "connect", detour, env=key)
    if client_error:
        expect_error(client, 1, f"MPI_ERR_PORT .*{client_error}")
    if server_error:
        expect_error(server, 1, f"MPI_ERR_PORT .*{server_error}")
    else:
        real = (
            start(cluster, "host2", "connect", port_of(cluster), env=key)
            if client_error
            else client
        )
        expect_connected(real, 1)
        expect_connected(server, 1)
    finish(stranger, stdin="")


JOINER = """
import os, socket, subprocess, sys
ends = socket.socketpair()
jobs = [
    subprocess.Popen([sys.argv[1], "join", str(end.fileno())], pass_fds=[end.fileno()],
                     env=os.environ | {"MPIR_CVAR_ENCRYPT_KEY_FILE": key})
    for end, key in zip(ends, sys.argv[2:])
]
sys.exit(any([job.wait() for job in jobs]))
"""


def test_join(cluster, key):
    command = [sys.executable, "-c", JOINER, program("connecting"), key[KEY_FILE]]
    expect_connected(cluster.start([*command, key[KEY_FILE]]), 2)
    job = cluster.run([*command, keygen(cluster, "another")])
    assert job.output.count("share no key") == 2 and "connected" not in job.output, job.text
