"""The hear algorithm in whole jobs. unit/hear_*.c test its encodings."""

import contextlib
import io
import itertools
import json
import struct
from collections import Counter

import pytest
import reference
from harness import AEGIS, CIPHER, Cluster
from relay import KEY_FILE, Fault, relay, sealed_frames

HEAR = {"MPIR_CVAR_ENCRYPT_ALLREDUCE": "hear"}

# Ints in one piece. The piece's size tells masked segments from all others.
PIECE = 2048
IN_PIECES = HEAR | {"MPIR_CVAR_ENCRYPT_PIECE_SIZE": 4 * PIECE}


def run_with_report(name, layout, *arguments, env=HEAR, **how):
    """Return the job's output and the counts in its report."""
    with Cluster(len(layout)) as cluster:
        report = cluster.folder / "report.json"
        settings = env | {"MPIR_CVAR_ENCRYPT_REPORT_FILE": report}
        job = cluster.mpiexec(name, layout, *arguments, env=settings, **how)
        return job.output, json.loads(report.read_text())["counts"]


def check_results(layout, **how):
    output, counts = run_with_report("hear_results", layout, **how)
    assert counts["allreduce calls"] == {"hear": int(output.split()[-1])}
    assert counts["bytes"]["concealed_sent"] == counts["bytes"]["concealed_received"] > 0


def test_results_on_two_hosts(wire):
    check_results([1, 1] if wire else [2, 2], env=HEAR | wire)


def test_results_on_uneven_interleaved_hosts():
    check_results([2, 1, 1], round_robin=True)


@pytest.mark.full
@pytest.mark.parametrize("layout", [[4, 4], [2, 3, 2], [1, 1, 1, 1], [2, 1, 1, 1, 1, 2]], ids=str)
@pytest.mark.parametrize("piece_size", [0, 50000])
def test_results_on_other_layouts(layout, piece_size):
    check_results(layout, env=HEAR | {"MPIR_CVAR_ENCRYPT_PIECE_SIZE": piece_size}, timeout=300)


def test_fortran():
    assert run_with_report("hear_fortran", [1, 2])[1]["allreduce calls"] == {"hear": 6}


def test_other_calls_are_sealed_and_the_report_says_why():
    _, counts = run_with_report("hear_fallback", [2, 1])
    assert counts["allreduce calls"]["hear"] == 1
    reasons = Counter()
    for text, calls in counts["allreduce fallbacks"].items():
        reasons[text.partition(" in place of ")[2]] += calls
    assert reasons == {
        "hear (HEAR has no encoding for the operation)": 3,
        "hear (HEAR has no encoding for the operation on this type)": 2,
    }
    assert counts["bytes"]["concealed_sent"] == 2 * 8


def test_the_16_bit_reals_are_sealed():
    _, counts = run_with_report("halves", [2, 2], "one_sum")
    [(text, calls)] = counts["allreduce fallbacks"].items()
    assert text.endswith(" in place of hear (HEAR has no encoding for the operation on this type)")
    assert calls == 2 and not counts["bytes"].get("concealed_sent")


def test_a_tuning_table_can_choose_it(tmp_path):
    rules = [{"operation": "integer-sum", "algorithm": "hear"}, {"algorithm": "ml-rs"}]
    table = tmp_path / "table.json"
    table.write_text(json.dumps({"version": 1, "rules": rules}))
    _, counts = run_with_report(
        "hear_fallback", [1, 1], env={"MPIR_CVAR_ENCRYPT_TUNING_FILE": table}
    )
    assert counts["allreduce calls"] == {"hear": 1, "ml-rs": 5}
    assert "allreduce fallbacks" not in counts


def streams_between_hosts(pcap):
    """Yield (source host, destination host, whether it connected, bytes) for each TCP stream."""
    streams, at = {}, 24
    while at < len(pcap):
        (length,) = struct.unpack_from("=I", pcap, at + 8)
        ethernet, at = pcap[at + 16 : at + 16 + length], at + 16 + length
        ip, tcp = ethernet[14:34], ethernet[34:]
        if ethernet[12:14] != b"\x08\x00" or ip[9] != 6 or max(ip[15], ip[19]) == 254:
            continue
        ports, sequence, offset, flags = struct.unpack_from("!II4xBB", tcp)
        key = ip[15], ip[19], ports
        if flags & 2:
            streams[key] = flags & 16 == 0, sequence + 1, io.BytesIO()
        _, start, stream = streams[key]
        if payload := tcp[offset // 16 * 4 :]:
            stream.seek((sequence - start) % 2**32)
            stream.write(payload)
    for (source, destination, _), (connects, _, stream) in streams.items():
        yield source, destination, connects, stream.getvalue()


def overhear(cluster, layout, *arguments, env=None, trailer=0, cipher=reference.GCM):
    """Return the job's output, and the masked pieces that went from host to host, in order. Each
    loses its last `trailer` bytes."""
    env = IN_PIECES | {CIPHER: cipher} | (env or {})
    with cluster.wiretap() as tap:
        job = cluster.mpiexec("hear_zeros", layout, *arguments, env=env)
    pieces = {}
    for source, destination, connects, data in streams_between_hosts(tap.bytes):
        with contextlib.suppress(EOFError):
            for kind, frame in sealed_frames(io.BytesIO(data), connects, cipher):
                body = frame[reference.HEADER_BYTES : -reference.tag_bytes(cipher)]
                if kind == "segment" and len(body) == 4 * PIECE + trailer:
                    pieces.setdefault((source, destination), []).append(body[: 4 * PIECE])
    return job.output, pieces


def add(a, b, sign=1):
    words = zip(memoryview(a).cast("I"), memoryview(b).cast("I"), strict=True)
    return struct.pack(f"={PIECE}I", *((x + sign * y) % 2**32 for x, y in words))


def is_uniform(piece):
    """Chi-squared on its bytes, within ten standard deviations."""
    expected, seen = len(piece) / 256, Counter(piece)
    return abs(sum((seen[byte] - expected) ** 2 / expected for byte in range(256)) - 255) < 226


def shows_no_reuse(pieces):
    """No two are alike or opposite in any 16 bytes, at any places; and the differences of those
    that are close together, or a whole job apart, are uniform."""
    opposites = [add(bytes(len(piece)), piece, -1) for piece in pieces]
    blocks = [piece[i : i + 16] for piece in pieces + opposites for i in range(0, len(piece), 16)]
    gaps = 1, 4, len(pieces) // 4, len(pieces) // 2
    differences = (
        add(a, b, -1) for gap in gaps for a, b in zip(pieces, pieces[gap:], strict=False)
    )
    return len(set(blocks)) == len(blocks) and all(
        map(is_uniform, itertools.chain(pieces, differences))
    )


def test_no_mask_is_used_twice(cluster):
    """Across ranks, pieces, calls, restarts, recycled communicators, and two jobs with one key."""
    key_file = cluster.folder / "key"
    key_file.write_bytes(KEY_FILE.read_bytes())
    key_file.chmod(0o600)
    jobs = []
    for _ in range(2):
        # Each piece has two slices, so each slice has the size that overhear looks for.
        env = {"MPIR_CVAR_ENCRYPT_KEY_FILE": key_file, "MPIR_CVAR_ENCRYPT_PIECE_SIZE": 8 * PIECE}
        calls, pieces = overhear(cluster, [2, 2], 4 * PIECE, "again", env=env)
        assert len(pieces[1, 2]) == len(pieces[2, 1]) == 4 * int(calls) == 52
        jobs.append(pieces[1, 2] + pieces[2, 1])
    assert shows_no_reuse(jobs[0] + jobs[1])

    # The controls: one job's masks in the other, and 16 bytes of one mask in a later piece.
    assert not shows_no_reuse(jobs[0] + jobs[0])
    assert not shows_no_reuse([*jobs[0], jobs[1][0][16:] + jobs[0][7][32:48]])


def test_sealing_once_uses_no_keystream_twice(cluster, cipher):
    """sl-a's pieces also travel as their maker sealed them, so sealed zeros are its keystream."""
    env = {"MPIR_CVAR_ENCRYPT_ALLREDUCE": "sl-a"}
    calls, pieces = overhear(
        cluster,
        [2, 2],
        4 * PIECE,
        "again",
        env=env,
        trailer=reference.tag_bytes(cipher),
        cipher=cipher,
    )
    assert len(pieces[1, 2]) == len(pieces[2, 1]) == 4 * int(calls)
    assert shows_no_reuse(pieces[1, 2] + pieces[2, 1])


def test_a_party_without_keys_can_combine_what_is_on_the_wire():
    """So the test above saw the masks themselves, with no second encryption over them. Host 1 hands
    its share to host 2, which swaps sums with host 3 and hands back the total."""
    with Cluster(3) as cluster:
        _, pieces = overhear(cluster, [1, 1, 1], PIECE, "once")
    (first,), (first_two,), (third,), (total,) = (
        pieces[hop] for hop in [(1, 2), (2, 3), (3, 2), (2, 1)]
    )
    assert total == add(first_two, third)
    assert shows_no_reuse([first, add(first_two, first, -1), third, total])


def tamper(cluster, fault, cipher=reference.GCM):
    with relay(cluster, fault, cipher=cipher) as net:
        job = cluster.mpiexec(
            "hear_zeros", [1, 1], 8 * PIECE, "once", env=IN_PIECES | net.env, check=False
        )
    assert net.committed == bool(fault.action)
    return job


def test_an_untouched_job_gets_through_the_relay(cluster, cipher):
    job = tamper(cluster, Fault(), cipher)
    assert (job.status, job.output.count("right")) == (0, 2)


@pytest.mark.parametrize(
    "fault",
    [
        Fault("flip", "segment", 1, 4 * PIECE, bit=8 * reference.HEADER_BYTES),
        # Adding 2^31 is the change that a linear checksum modulo 2^32 misses half the time.
        Fault("flip", "segment", 1, 4 * PIECE, bit=8 * reference.HEADER_BYTES + 31),
        Fault("flip", "segment", 1, 4 * PIECE, bit=-8 * reference.TAG_BYTES - 1),
        Fault("stale", "segment", 1, 4 * PIECE),
        Fault("swap", "segment", 0, 4 * PIECE),
    ],
    ids=["lowest bit", "top bit", "last bit", "stale block", "swapped blocks"],
)
def test_tampering_ends_the_job_before_any_result(cluster, fault):
    job = tamper(cluster, fault)
    assert job.status != 0
    assert "authentication failed" in job.errors
    assert job.output == ""


@pytest.mark.parametrize("cipher", AEGIS)
def test_aegis_authenticates_masked_data(cluster, cipher):
    job = tamper(cluster, Fault("flip", "segment", 1, 4 * PIECE, bit=63), cipher)
    assert job.status != 0 and "authentication failed" in job.errors and job.output == ""
