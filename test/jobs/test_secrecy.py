"""No secret reaches an argv, environment, PMI message, log, packet or core dump."""

import base64
import re

import pytest
from harness import AEGIS, CIPHER, PORTABLE, STAGE, finish, make, program
from launching import KEY_FILE, MPIEXEC, REPORT, HeldJob, key_in, keygen, pids
from merging import merged, on

CANARY = bytes(range(0x41, 0x61))
# Everything that a process writes, PMI included, with the kind of descriptor it goes to.
TRACE = ["strace", "-f", "-y", "-xx", "-s", 65536, "-e", "write,writev,sendto,sendmsg,execve", "-v"]
HANDED_OVER = rb'writev\(\d+</memfd:empich-key.*iov_base="(.{32})", iov_len=32'


def holds(haystack, key):
    """Looks for either half of the key, raw or in hex, and for its start in base64."""
    halves = key[:16], key[16:]
    raw = any(form in haystack for form in (*halves, base64.b64encode(key[:15])))
    return raw or any(half.hex().encode() in haystack.lower() for half in halves)


def read_inside(cluster, path):
    return base64.b64decode(cluster.run(["base64", path]).output)


def key_of(cluster, rank):
    """Reads the hand-over as docs/protocol-launcher.md describes it."""
    environment = read_inside(cluster, f"/proc/{rank}/environ")
    descriptor = re.search(rb"EMPICH_HANDOVER=(\d+):", environment)[1].decode()
    return read_inside(cluster, f"/proc/{rank}/fd/{descriptor}")[288:]


def core_of(cluster, pid, everything=False):
    core = cluster.folder / "core"
    steps = [f"set dump-excluded-mappings {'on' if everything else 'off'}", f"gcore {core}"]
    options = [word for step in steps for word in ("-ex", step)]
    cluster.run(["gdb", "-nx", "-batch", "--readnever", "-p", pid, *options])
    with core.open("rb") as file:  # nearly all of it is empty pages, which are slow to search
        empty = bytes(4096)
        return b"".join(page for page in iter(lambda: file.read(4096), b"") if page != empty)


def secret_blocks(cluster, pid):
    """The random-looking 16-byte blocks of a process's secret memory: its traffic keys and their
    expanded forms, beside the job secret."""
    maps = read_inside(cluster, f"/proc/{pid}/smaps").decode()
    anonymous = r"^(\w+)-(\w+) rw-p 0+ 00:00 0 *\n(?:[A-Z].*\n)*?VmFlags:.* dd "
    copies = [
        f"dd if=/proc/{pid}/mem iflag=skip_bytes,count_bytes bs=4k"
        f" skip=$((0x{start})) count=$((0x{end} - 0x{start}))"
        for start, end in re.findall(anonymous, maps, re.MULTILINE)
    ]
    memory = base64.b64decode(cluster.run(["sh", "-c", f"({'; '.join(copies)}) | base64"]).output)
    blocks = {memory[at : at + 16] for at in range(0, len(memory), 16)}
    return {block for block in blocks if len(set(block)) > 12}


def aes_keys(memory):
    """The AES-256 keys whose expansion is anywhere in `memory`. In an expansion, word i is the XOR
    of words i - 1 and i - 8 unless four divides i. Keys for timing the cipher are all zeros."""
    number = int.from_bytes(memory, "little")
    mismatch = (number ^ (number >> 8 * 28) ^ (number >> 8 * 32)).to_bytes(len(memory), "little")
    expansions = re.finditer(rb"(?s)(?:\0{12}(?!\0{4})....){12}", mismatch)
    keys = {memory[found.end() - 196 : found.end() - 164] for found in expansions}
    return {key for key in keys if len(set(key)) > 20}


@pytest.fixture(params=["as built", "BoringSSL"])
def prefix(request):
    """An installation for each provider: this processor's choice, and the one without ipsec-mb."""
    if request.param == "as built":
        return STAGE
    make("portable")
    return PORTABLE


def hold(cluster, prefix, env, **how):
    """Two ranks on two hosts, with the library and the launcher of `prefix`."""
    env = REPORT | {"LD_LIBRARY_PATH": prefix / "lib"} | env
    return HeldJob(cluster, [1, 1], env=env, prefix=prefix, **how)


def release(held, prefix):
    job = held.release()
    assert prefix == STAGE or "provider: BoringSSL" in job.errors
    return job


@pytest.mark.parametrize(("source", "algorithm"), [("mpiexec", "sl-a"), ("key file", "hear")])
def test_no_key_is_in_a_core_dump(cluster, prefix, source, algorithm):
    """These two algorithms add keys of their own to the job's secret and the traffic keys."""
    env = {"CANARY": CANARY.hex(), "MPIR_CVAR_ENCRYPT_ALLREDUCE": algorithm}
    env |= {"MPIR_CVAR_ENCRYPT_THREADS": 2, "MPIR_CVAR_ENCRYPT_REKEY_BYTES": 1 << 20}
    env |= {KEY_FILE: keygen(cluster)} if source == "key file" else {}
    held = hold(cluster, prefix, env, wrapper=[program("holding_keys")])
    key = key_in(env[KEY_FILE]) if source == "key file" else key_of(cluster, held.ranks[0])
    for pid in (held.mpiexec, pids(cluster, "-x", "hydra_pmi_proxy")[0], *held.ranks.values()):
        core, others = core_of(cluster, pid), secret_blocks(cluster, pid)
        assert holds(core, CANARY) and not holds(core, key), pid
        assert len(others) > 20 and not [block for block in others if block in core], pid
        assert not aes_keys(core), pid
    whole = core_of(cluster, held.mpiexec, everything=True)
    assert holds(whole, key) and len(aes_keys(whole)) >= 4
    release(held, prefix)


def test_no_key_of_a_spawned_job_is_in_a_core_dump(cluster):
    """The jobs' keys have passed through messages, and the family's through two mpiexecs."""
    env = {"CANARY": CANARY.hex(), "MPIR_CVAR_ENCRYPT_ALLREDUCE": "sl-a", "MERGE_SPAWN": "2 host2"}
    flag = cluster.folder / "go"
    process = cluster.start(on("host1:1", merged("launched"), "init", flag), env=env)
    ranks = [re.search(r"pid=(\d+)", process.stdout.readline())[1] for _ in range(3)]
    key = key_of(cluster, ranks[0])
    for pid in (*ranks, *pids(cluster, "-f", "mpiexec --spawned")):
        core, others = core_of(cluster, pid), secret_blocks(cluster, pid)
        assert holds(core, CANARY) and not holds(core, key), pid
        assert len(others) > 8 and not [block for block in others if block in core], pid
    flag.touch()
    finish(process)


@pytest.mark.parametrize("cipher", AEGIS)
def test_no_aegis_key_is_in_a_core_dump(cluster, cipher):
    """Only ranks use AEGIS. unit/residue.c looks for its state, which no key's bytes would find."""
    env = {"CANARY": CANARY.hex(), "MPIR_CVAR_ENCRYPT_ALLREDUCE": "sl-a", CIPHER: cipher}
    env |= {"MPIR_CVAR_ENCRYPT_THREADS": 2, "MPIR_CVAR_ENCRYPT_REKEY_BYTES": 1 << 20}
    held = hold(cluster, STAGE, env, wrapper=[program("holding_keys")])
    for pid in held.ranks.values():
        core, secrets = core_of(cluster, pid), secret_blocks(cluster, pid)
        assert holds(core, CANARY) and len(secrets) > 20
        # AEGIS-128L's masked nonce differs from a part of the key in its counter's low bytes.
        assert not [block for block in secrets if block[:8] in core or block[8:] in core]
    whole = core_of(cluster, pid, everything=True)
    assert all(block in whole for block in secrets)
    assert f"cipher: {cipher.upper()}" in held.release().errors


@pytest.mark.parametrize("source", ["mpiexec", "key file"])
def test_the_secret_is_in_no_argv_environment_log_or_packet(cluster, prefix, source):
    env = {"PMI_DEBUG": 1, "CANARY": CANARY.hex()}
    env |= {KEY_FILE: keygen(cluster)} if source == "key file" else {}
    options = ["-verbose", "-genv", "ARGUMENT", CANARY.hex()]
    with cluster.wiretap() as tap:
        held = hold(cluster, prefix, env, options=options)
        key = key_of(cluster, held.ranks[0])
        assert len(set(key)) > 16 and key == key_of(cluster, held.ranks[1])
        key = key if source == "mpiexec" else key_in(env[KEY_FILE])

        processes = pids(cluster, ".")
        files = [f"/proc/{pid}/{name}" for pid in processes for name in ("cmdline", "environ")]
        visible = cluster.run(["sh", "-c", 'cat "$@" | base64', "sh", *files]).output
        assert holds(base64.b64decode(visible), CANARY)
        assert not holds(base64.b64decode(visible), key)
        job = release(held, prefix)
    log = (held.early_output + job.text).encode()
    assert b"cmd=put" in log and holds(log, CANARY) and not holds(log, key)
    assert tap.bytes and not holds(tap.bytes, key)


def test_the_secret_is_written_only_to_a_local_socket_and_the_memory_files(cluster):
    trace = cluster.folder / "trace"
    job = [MPIEXEC, "-hosts", "head,host1", "-n", 2, program("launched"), "init"]
    cluster.run([*TRACE, "-o", trace, *job])
    calls = [re.sub(rb"\\x(..)", unescape, line) for line in trace.read_bytes().splitlines()]
    (key,) = {found[1] for call in calls if (found := re.search(HANDED_OVER, call, re.DOTALL))}
    targets = [re.search(rb"<(socket|/memfd)?", call)[1] for call in calls if holds(call, key)]
    assert sorted(targets) == [b"/memfd", b"/memfd", b"socket"]
    assert any(b"cmd=put" in call for call in calls)


def unescape(found):
    return bytes.fromhex(found[1].decode())


def test_each_job_draws_its_own_secret(cluster):
    jobs = [HeldJob(cluster, [1, 1]) for _ in range(2)]
    assert len({key_of(cluster, job.ranks[0]) for job in jobs}) == 2
    for job in jobs:
        job.release()


def test_two_jobs_with_one_key_file_share_no_traffic_key(cluster, prefix):
    path = keygen(cluster)
    jobs = [hold(cluster, prefix, {KEY_FILE: path}) for _ in range(2)]
    (a0, a1), (b0, b1) = ([secret_blocks(cluster, job.ranks[r]) for r in (0, 1)] for job in jobs)
    assert len(a0 & a1) > 20 and len(b0 & b1) > 20
    assert (a0 | a1) & (b0 | b1) <= {key_in(path)[:16], key_in(path)[16:]}
    for job in jobs:
        job.release()
