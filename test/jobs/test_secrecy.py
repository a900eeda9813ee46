"""No secret reaches an argv, environment, PMI message, log, packet or core dump."""

import base64
import re

import pytest
from harness import program
from launching import KEY_FILE, MPIEXEC, REPORT, HeldJob, key_in, keygen, pids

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


@pytest.mark.parametrize(("source", "algorithm"), [("mpiexec", "sl-a"), ("key file", "hear")])
def test_the_secret_is_in_no_argv_environment_log_packet_or_core(cluster, source, algorithm):
    """These two algorithms add a group secret to the keys that a core dump must not hold."""
    env = REPORT | {"PMI_DEBUG": 1, "CANARY": CANARY.hex()}
    env |= {"MPIR_CVAR_ENCRYPT_ALLREDUCE": algorithm}
    env |= {KEY_FILE: keygen(cluster)} if source == "key file" else {}
    options = ["-verbose", "-genv", "ARGUMENT", CANARY.hex()]
    with cluster.wiretap() as tap:
        held = HeldJob(cluster, [1, 1], env=env, options=options)
        key = key_of(cluster, held.ranks[0])
        assert len(set(key)) > 16 and key == key_of(cluster, held.ranks[1])
        assert source == "mpiexec" or key == key_in(env[KEY_FILE])

        processes = pids(cluster, ".")
        files = [f"/proc/{pid}/{name}" for pid in processes for name in ("cmdline", "environ")]
        visible = cluster.run(["sh", "-c", 'cat "$@" | base64', "sh", *files]).output
        assert holds(base64.b64decode(visible), CANARY)
        assert not holds(base64.b64decode(visible), key)

        for pid in (held.mpiexec, pids(cluster, "-x", "hydra_pmi_proxy")[0], held.ranks[1]):
            core, others = core_of(cluster, pid), secret_blocks(cluster, pid)
            assert holds(core, CANARY) and not holds(core, key), pid
            assert len(others) > 20 and not [block for block in others if block in core], pid
        assert holds(core_of(cluster, held.mpiexec, everything=True), key)
        job = held.release()
    log = (held.early_output + job.text).encode()
    assert b"cmd=put" in log and holds(log, CANARY) and not holds(log, key)
    assert tap.bytes and not holds(tap.bytes, key)


def test_the_secret_is_written_only_to_the_launchers_pipe_and_the_memory_file(cluster):
    trace = cluster.folder / "trace"
    job = [MPIEXEC, "-hosts", "head,host1", "-n", 2, program("launched"), "init"]
    cluster.run([*TRACE, "-o", trace, *job])
    calls = [re.sub(rb"\\x(..)", unescape, line) for line in trace.read_bytes().splitlines()]
    (key,) = {found[1] for call in calls if (found := re.search(HANDED_OVER, call, re.DOTALL))}
    targets = [re.search(rb"<(pipe|/memfd)?", call)[1] for call in calls if holds(call, key)]
    assert sorted(targets) == [b"/memfd", b"/memfd", b"pipe", b"pipe"]
    assert any(b"cmd=put" in call for call in calls)


def unescape(found):
    return bytes.fromhex(found[1].decode())


def test_each_job_draws_its_own_secret(cluster):
    jobs = [HeldJob(cluster, [1, 1]) for _ in range(2)]
    assert len({key_of(cluster, job.ranks[0]) for job in jobs}) == 2
    for job in jobs:
        job.release()


def test_two_jobs_with_one_key_file_share_no_traffic_key(cluster):
    path = keygen(cluster)
    jobs = [HeldJob(cluster, [1, 1], env={KEY_FILE: path}) for _ in range(2)]
    (a0, a1), (b0, b1) = ([secret_blocks(cluster, job.ranks[r]) for r in (0, 1)] for job in jobs)
    assert len(a0 & a1) > 20 and len(b0 & b1) > 20
    assert (a0 | a1) & (b0 | b1) <= {key_in(path)[:16], key_in(path)[16:]}
    for job in jobs:
        job.release()
