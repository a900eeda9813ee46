"""No secret passes through a launcher, and a scheduler's launcher gets few variables."""

import base64
import re
from pathlib import Path

import pytest
import reference
from harness import ROOT, finish, mpiexec_command
from launching import (
    KEY_FILE,
    HeldJob,
    eventually,
    expect_refusal,
    expect_sums,
    keygen,
    script,
)

SSH = ROOT / "maint/cluster-ssh"
RECORDER = f"""
echo "$@" >record-$$-arguments; env >record-$$-environment
tee record-$$-input | {SSH} "$@" 2>record-$$-errors | tee record-$$-output
"""


def possible_keys(record):
    """Every 32 bytes in a row, as they are or decoded from hex or base64."""
    forms = [record]
    for word in re.findall(rb"[0-9a-fA-F]{64,}", record):
        forms += [bytes.fromhex(w[: len(w) // 2 * 2].decode()) for w in (word, word[1:])]
    for word in re.findall(rb"[A-Za-z0-9+/]{43,}", record):
        forms += [
            base64.b64decode(word[skip:] + b"A" * (-len(word[skip:]) % 4)) for skip in range(4)
        ]
    return {form[at : at + 32] for form in forms for at in range(len(form) - 31)}


def opens_the_job(record, secret, public_keys):
    keys = possible_keys(record)
    return secret in keys or any(reference.public_key(key) in public_keys for key in keys)


@pytest.mark.parametrize("launcher", ["ssh", "rsh"])
def test_a_record_of_the_launcher_opens_nothing(cluster, launcher):
    options = ["-launcher", launcher, "-launcher-exec", script(cluster, "wrapper", RECORDER)]
    with cluster.wiretap() as tap:
        held = HeldJob(cluster, [1, 1], options=options)
        read = 'tail -c 32 $(find /proc/$0/fd -lname "/memfd:empich-key*") | base64'
        secret = base64.b64decode(cluster.run(["sh", "-c", read, held.ranks[1]]).output)
        assert "empich-proxy-key" not in held.early_output + held.release().text
    record = b"\n".join(path.read_bytes() for path in cluster.folder.glob("record-*"))
    found = re.findall(rb"(?:,key:|empich-proxy-key \d )(\w{64})", record)
    public_keys = {bytes.fromhex(key.decode()) for key in found}
    assert len(public_keys) == 3 and len(set(secret)) > 16
    assert not opens_the_job(record, secret, public_keys)
    assert not [key for key in public_keys if key in tap.bytes or key.hex().encode() in tap.bytes]

    assert opens_the_job(b"x" + base64.b64encode(secret), secret, public_keys)
    private_key = bytes(range(32))
    assert opens_the_job(private_key.hex().encode(), secret, {reference.public_key(private_key)})


def test_a_launchers_own_output_arrives_whole(cluster):
    chatty = script(cluster, "chatty", f'printf "empich-half a line"; {SSH} "$@"; printf empich-')
    job = cluster.mpiexec(ROOT / "/bin/true", [1], options=["-launcher-exec", chatty])
    assert job.output == "empich-half a lineempich-"


def test_a_hello_waits_for_its_key_beside_a_squatters(cluster):
    """Another user of the host can read the ticket with ps, and claim the proxy's id first."""
    steps = f"""
        wait_for() {{ until [ -e "$1" ]; do sleep 0.05; done; }}
        echo "$@" >words; mv words arguments; wait_for start
        {SSH} "$@" | {{ wait_for speak; cat; }}
    """
    options = ["-launcher-exec", script(cluster, "slow", steps)]
    job = cluster.start(mpiexec_command("launched", [2], "init", options=options))
    eventually((cluster.folder / "arguments").exists, "the launcher")
    arguments = (cluster.folder / "arguments").read_text()
    port, job_id, key = re.search(r":(\d+) --encryption 2,(\w+),.*?key:(\w+)", arguments).groups()
    claim = reference.claim(bytes.fromhex(key), 0, job_id.encode())
    (cluster.folder / "hello").write_bytes(claim + b"x" * reference.HELLO_BYTES)
    squatter = cluster.start(
        ["bash", "-c", f"exec 3<>/dev/tcp/head/{port}; cat hello >&3; cat <&3"]
    )

    def waiting_hellos():
        return cluster.run(["ss", "-Hnti", "state", "established"]).output.count("received:68 ")

    for count, signal in (1, "start"), (2, "speak"):
        eventually(lambda count=count: waiting_hellos() == count, "a hello")
        (cluster.folder / signal).touch()
    expect_sums(finish(job), 2)
    assert finish(squatter).output == ""


@pytest.mark.parametrize(
    "launcher",
    [
        f'{SSH} "$@" | sed -u -E "s/ [0-9a-f]{{8}}([0-9a-f]{{56}})$/ 01234567\\1/"',
        f'exec {SSH} $(echo "$@" | sed -E "s/,key:.{{8}}/,key:01234567/")',
    ],
    ids=["the proxy's", "mpiexec's"],
)
def test_a_changed_public_key_ends_the_job(cluster, launcher):
    options = ["-launcher-exec", script(cluster, "forger", launcher)]
    job = cluster.mpiexec("launched", [2], "init", options=options, check=False)
    expect_refusal(job, "on host host1: authentication failed")


def test_a_launcher_that_drops_output_needs_a_key_file(cluster):
    options = ["-launcher-exec", script(cluster, "mute", f'exec {SSH} "$@" >/dev/null')]
    env = {"MPIR_CVAR_ENCRYPT_TIMEOUT": 1}
    job = cluster.mpiexec("launched", [2], "init", options=options, env=env, check=False)
    expect_refusal(job, "passes on standard output", KEY_FILE)
    awkward = keygen(cluster, "a b;$(touch ran)'%41").name
    options += ["-genv", KEY_FILE, awkward]
    expect_sums(cluster.mpiexec("launched", [1, 1], "init", options=options), 2)
    assert not (cluster.folder / "ran").exists()


def test_the_manual_launcher_uses_the_default_key_file(cluster):
    command = mpiexec_command("launched", [2], "init", options=["-launcher", "manual"])
    expect_refusal(cluster.run(command, check=False), "empich keygen")
    keygen(cluster)
    keygen(cluster, "other/empich/key")
    mpiexec = cluster.start(command)
    proxy = mpiexec.stdout.readline().split()[1:]
    other = {"XDG_CONFIG_HOME": cluster.folder / "other"}
    expect_refusal(cluster.run(proxy, "host1", other, check=False), "same key file")
    cluster.run(proxy, "host1")
    expect_sums(finish(mpiexec), 2)


# Each stand-in records the variables that the real launcher would send, and passes on only those.
QRSH = f"""
sent=$(env); shift
if [ "$1" = -v ]; then sent=$(env | grep -E "^($(echo "$2" | tr , '|'))="); shift; fi
shift; echo "$sent" >record
exec env -i $(echo "$sent" | grep -E '^[A-Z_]+=[^ ]*$') {SSH} "$@"
"""
BLAUNCH = f'env >record; exec {SSH} "$@"'


@pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
@pytest.mark.parametrize(
    ("launcher", "text"), [("sge", QRSH), ("lsf", BLAUNCH)], ids=["sge", "lsf"]
)
def test_a_schedulers_launcher_sends_no_users_variable(cluster, launcher, text, stock):
    options = ["-launcher", launcher, "-launcher-exec", script(cluster, "stand-in", text)]
    env = {"SECRET": "swordfish", "SGE_ROOT": "/sge", "LSB_JOBID": 7}
    command = Path("/bin/sh"), [1], "-c", "echo $SECRET $SGE_ROOT $LSB_JOBID"
    job = cluster.mpiexec(*command, options=options, env=env, stock=stock)
    assert job.output == "swordfish /sge 7\n"
    record = (cluster.folder / "record").read_text()
    assert "SGE_ROOT=/sge" in record and ("swordfish" in record) == stock
