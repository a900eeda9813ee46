"""The ucx wire on real verbs, in the guests of test/support/guests.py."""

import json
import re

import pytest
from guests import Guests
from harness import BUILD, ROOT, STAGE, STOCK, compile_once, make, mpiexec_command, program
from ucx_versions import use_ucx

UCX = {"MPIR_CVAR_ENCRYPT_WIRE": "ucx"}

# Stock would use shared memory or TCP, and would never let a guest's other rank have the processor.
STOCK_ON_VERBS = {"UCX_TLS": "rc,self", "MPIR_CVAR_ENABLE_HEAVY_YIELD": 1}

# Pinning memory is slow under emulation.
SMALL_POOLS = {"UCX_IB_RX_QUEUE_LEN": 256, "UCX_IB_TX_BUFS_GROW": 64}

# Each would have UCX register the program's memory, or heap that has held it.
UNSAFE = {
    "UCX_ZCOPY_THRESH": 1,
    "UCX_RNDV_THRESH": 1,
    "UCX_ALLOC_PRIO": "heap",
    "UCX_IB_ALLOC": "heap",
    "UCX_RC_VERBS_ALLOC": "heap",
    "UCX_UD_VERBS_ALLOC": "heap",
}

FULL = pytest.mark.full
VERSIONS = ["system", pytest.param("newest", marks=FULL)]


@pytest.fixture(scope="module")
def guest():
    with Guests(1) as booted:
        yield booted


@pytest.fixture(params=VERSIONS)
def ucx(request):
    """The settings for each version in turn."""
    return UCX | use_ucx(request.param)


def for_stock(name, *flags):
    sources = [ROOT / f"test/jobs/programs/{part}.c" for part in (name, "skip_finalize")]
    binary = BUILD / f"unit/mpi-stock/{name}-on-verbs"
    return compile_once(binary, STOCK / "bin/mpicc", *sources, *flags)


def on_one_guest(binary, ranks, *arguments, prefix=STAGE):
    apart = ["-genv", "MPIR_CVAR_NOLOCAL", 1]
    return [prefix / "bin/mpiexec", *apart, "-n", ranks, binary, *arguments]


@pytest.mark.parametrize("rounds", [12, pytest.param(60, marks=FULL)])
def test_many_starts_and_ends_of_the_wire(guest, ucx, rounds):
    command = [make("unit/plain/ucx_wire"), "ends", rounds]
    assert guest.run(command, ucx | SMALL_POOLS, timeout=30 * rounds).text == ""


@pytest.mark.parametrize("jobs", [2, pytest.param(10, marks=FULL)])
def test_jobs_start_and_end(guest, ucx, jobs):
    for _ in range(jobs):
        job = guest.run(on_one_guest(program("mended"), 3, "none"), ucx | SMALL_POOLS)
        assert job.text == "done\n"


def test_no_page_with_plaintext_is_registered(guest, ucx):
    def reports(job):
        ranks = [json.loads(line) for line in job.output.splitlines() if line.startswith("{")]
        assert len(ranks) == 2 and all(r["seen_kib"] == r["pinned_kib"] > 0 for r in ranks), (
            job.text
        )
        return ranks

    command = on_one_guest(program("registered", False, ("-rdynamic",)), 2)
    for rank in reports(guest.run(command, ucx | SMALL_POOLS | UNSAFE)):
        assert (rank["used_before"], rank["plaintext"]) == (0, 0)
    command = on_one_guest(for_stock("registered", "-rdynamic"), 2, prefix=STOCK)
    for rank in reports(guest.run(command, ucx | SMALL_POOLS | STOCK_ON_VERBS, check=False)):
        assert rank["used_before"] > 0 and rank["plaintext"] > 0


@pytest.mark.parametrize("version", VERSIONS)
def test_a_suspended_peer_lives_and_a_dead_one_is_noticed(guest, version):
    guest.run([make("unit/plain/ucx_wire"), "dead-peer"], use_ucx(version) | SMALL_POOLS)


@pytest.mark.parametrize("kib", [64, pytest.param(8192, marks=FULL), 65536])
def test_a_low_limit_on_locked_memory_is_named(guest, ucx, kib):
    """UCX runs short as it starts, at its first receive, and at its first send."""
    # Root is exempt from the limit while it has the capability.
    limit = ["prlimit", f"--memlock={kib * 1024}", "setpriv", "--bounding-set=-ipc_lock"]
    job = guest.run(limit + on_one_guest(program("pt2pt"), 2), ucx, check=False)
    assert job.status != 0 and f"may lock only {kib} KiB" in job.errors, job.text
    assert "ulimit -l" in job.errors
    assert "UCX" not in job.output and len(job.text.splitlines()) < 20, job.text
    assert "key" not in job.errors and "ulimit -v" not in job.errors


@FULL
def test_a_wiretap_between_two_guests_reads_nothing(ucx):
    """Each call sends a marker of its own, as in test_wiretap.py."""
    families = "pt2pt", "allreduce", "main", "one-sided"
    plan = "init", "/run/file", 2, *families, 2500, *families

    def listen(guests, stock, env):
        command = mpiexec_command(
            for_stock("wiretap") if stock else "wiretap", [1, 1], *plan, stock=stock
        )
        job, wire = guests.overhear(command, env, check=not stock)
        found = re.findall(r"^\w+ ([0-9a-f]+)$", job.output, re.MULTILINE)
        markers = [int(marker, 16).to_bytes(8, "little") for marker in found]
        return markers, [marker for marker in markers if marker in wire], wire

    with Guests(2) as guests:
        expected, readable, plain = listen(guests, True, ucx | STOCK_ON_VERBS)
        assert len(expected) > 40 and readable == expected
        markers, readable, sealed = listen(guests, False, ucx)
    assert (markers, readable) == (expected, [])
    assert roce_bytes(sealed) > roce_bytes(plain) / 4 > 100000


def roce_bytes(packets):
    """How much of a pcap file's packets went to RoCE's UDP port."""
    total = offset = 0
    while offset < len(packets):
        size = int.from_bytes(packets[offset + 8 : offset + 12], "little")
        frame = packets[offset + 16 : offset + 16 + size]
        total += size if frame[23:24] == b"\x11" and frame[36:38] == (4791).to_bytes(2) else 0
        offset += 16 + size
    return total
