"""What parties that collude can learn of the others' data, from their keys and all that they got.

The checker follows docs/protocol-parties.md, with Python's own AES and HKDF.
"""

import functools
import hashlib
import itertools
import struct
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from parties import Parties, finish_all, shimmed
from reference import derive

NOTICE, DATA, SEED, SENT_TO_ALICE = range(4)
SHORT_BYTES, PIECE_WORDS, GRAIN, LAG = 16384, 16384, 64, 8
SUMS = range(2, 14)  # the calls of federation.c's add_constants, after the join
WITH_OUTLIER = 14


class Party:
    """One party's keys, and by sender, lane and call the terms and data that it received."""

    def __init__(self, folder):
        self.keys, self.terms, self.data = {}, {}, defaultdict(list)
        for path in folder.iterdir():
            log, at, call = path.read_bytes(), 0, {}
            while at < len(log):
                sender, lane, kind, size = struct.unpack_from("4I", log, at)
                body, at = log[at + 16 : at + 16 + size], at + 16 + size
                if lane == 0:  # the lobby, before any data
                    continue
                if kind == SENT_TO_ALICE:
                    self.last_for_alice = body
                elif kind == SEED:
                    self.keys[sender, lane] = derive(body, b"party masks")
                elif kind == NOTICE:
                    call[sender, lane] = int.from_bytes(body[2:8], "little")
                    self.terms[call[sender, lane]] = body
                else:
                    self.data[sender, lane, call[sender, lane]].append(body)


def spy_on(parties, masks=""):
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, party) for party in parties.names]
        for folder in folders:
            folder.mkdir()
        envs = [{"SPY": folder, "MASKS": masks} for folder in folders]
        finish_all([parties.start(i, shimmed(), "constants", env=e) for i, e in enumerate(envs)])
        return [Party(folder) for folder in folders]


@functools.cache
def keystream(key, terms, words, first_block=None):
    call, fingerprint = terms[2:8], hashlib.sha256(terms).digest()[:8]
    stream, block = (int.from_bytes(part, "little") for part in (call, fingerprint))
    counter = struct.pack(">QQ", stream << 16, block >> 1 if first_block is None else first_block)
    stream = Cipher(algorithms.AES(key), modes.CTR(counter)).encryptor().update(bytes(4 * words))
    return np.frombuffer(stream, np.uint32)


def masked_words(views, sender, receiver, call):
    """Yields where each piece of the sender's own words starts, and the words. Checks that all else
    that the receiver got from it is the total."""
    records, terms = list(views[receiver].data[sender, 1, call]), views[receiver].terms[call]
    count, parties = int.from_bytes(terms[64:72], "little"), len(views)
    is_real = b"float" in terms
    if 4 * count * (parties - 1) <= SHORT_BYTES:
        (record,) = records
        yield 0, np.frombuffer(record[8 * is_real :], np.uint32)
        return
    assert not is_real or len(records.pop(0)) == 8
    rounds = -(-count // (parties * PIECE_WORDS))
    piece = -(-count // (rounds * parties * GRAIN)) * GRAIN
    for step in range(rounds + LAG):
        if step < rounds:
            yield (step * parties + receiver) * piece, np.frombuffer(records.pop(0), np.uint32)
        if step >= LAG:
            assert len(set(np.frombuffer(records.pop(0), np.uint32))) == 1
    assert not records


def unmask(views, coalition, sender, call, uses_key):
    """All of the sender's words that the coalition received, less every mask that it can make."""
    terms = views[coalition[0]].terms[call]
    count = int.from_bytes(terms[64:72], "little")
    is_short = 4 * count * (len(views) - 1) <= SHORT_BYTES
    pieces = []
    for receiver in coalition[:1] if is_short else coalition:
        for first, words in masked_words(views, sender, receiver, call):
            for member in coalition:
                if (is_short or member != receiver) and uses_key(sender, member):
                    key = views[member].keys[sender, 1]
                    mask = keystream(key, terms, count)[first : first + len(words)]
                    if b"BXOR" in terms:
                        words = words ^ mask
                    else:
                        words = words - mask if sender < member else words + mask
            pieces.append(words)
    return np.concatenate(pieces)


def looks_uniform(words):
    """Chi-squared for each byte of the words. A true generator fails once in 10^12."""
    expected = len(words) / 256
    columns = words.view(np.uint8).reshape(-1, 4).T
    scores = [((np.bincount(c, minlength=256) - expected) ** 2 / expected).sum() for c in columns]
    return max(scores) < 500


def exposed_parties(views, uses_key):
    """Of each pair in turn, against all the others together."""
    exposed = set()
    for honest in itertools.combinations(range(len(views)), 2):
        coalition = [party for party in range(len(views)) if party not in honest]
        for call in SUMS:
            first, second = (unmask(views, coalition, party, call, uses_key) for party in honest)
            exposed |= {
                p for p, w in zip(honest, (first, second), strict=True) if not looks_uniform(w)
            }
            # The checker has removed all that can be: the pair's own sum is left, as the total shows.
            is_xor = b"BXOR" in views[0].terms[call]
            assert len(set(first ^ second if is_xor else first + second)) == 1
    return exposed


@pytest.fixture(scope="module")
def five():
    with Parties([1] * 5) as parties:
        yield parties


@pytest.fixture(scope="module")
def views(five):
    return spy_on(five)


def test_all_but_two_parties_learn_nothing_of_those_two(views):
    assert exposed_parties(views, lambda *_: True) == set()


def test_control_a_chain_of_masks_exposes_every_party(five):
    chained = spy_on(five, "chain")
    assert exposed_parties(chained, lambda a, b: abs(a - b) in (1, 4)) == set(range(5))


def test_a_call_with_an_outlier_reveals_no_total(views):
    def total_at_alice(call):
        others = [unmask(views, [0], party, call, lambda *_: True) for party in range(1, 5)]
        return np.sum(others, axis=0, dtype=np.uint32)

    assert looks_uniform(total_at_alice(WITH_OUTLIER))
    assert not looks_uniform(total_at_alice(10))


def test_masks_do_not_cancel_between_different_terms(five, views):
    """Else alice would have an equation beside the total, once bob has mended his bound."""

    def total_of(views):
        last = [np.frombuffer(view.last_for_alice[8:], np.uint32) for view in views[1:]]
        return np.sum(last, axis=0, dtype=np.uint32)

    def without_alice(views, first_block):
        total = total_of(views)
        for party in range(1, 5):
            terms = bytearray(views[0].terms[WITH_OUTLIER])
            terms[2] += 1
            terms[72:80] = struct.pack("<d", 4 if party == 1 else 1)
            total = total + keystream(
                views[0].keys[party, 1], bytes(terms), len(total), first_block
            )
        return total

    assert looks_uniform(without_alice(views, None))
    assert not without_alice(spy_on(five, "blind"), 0).any()


def repeated_blocks(runs):
    """Among the blocks that alice sent bob in the integer sums. Her values never change, and with
    two lanes a piece is short enough for one round."""
    blocks = [
        record[at : at + 16]
        for views in runs
        for (sender, _, call), records in views[1].data.items()
        if sender == 0 and call in SUMS[:4]
        for record in records
        if record[:4] != record[4:8]  # not a total
        for at in range(0, len(record) - 15, 16)
    ]
    assert len(blocks) > 10000 * len(runs)
    return len(blocks) - len(set(blocks))


def test_no_mask_repeats_across_calls_lanes_or_runs():
    with Parties([2, 2, 2]) as parties:
        runs = [spy_on(parties), spy_on(parties)]
        assert {lane for _, lane in runs[0][1].keys} == {1, 2}
        assert repeated_blocks(runs) == 0
        assert repeated_blocks([spy_on(parties, "stale")]) > 5000


def test_no_seed_stays_in_shared_memory():
    with Parties([2, 2, 2]) as parties:
        sought, control = (
            parties.run(shimmed(), "add", env={"KEYS": k}) for k in ("sought", "plain")
        )
    assert [job.output for job in sought] == ["done\n"] * 3
    assert all("a seed is in shared memory" in job.output for job in control)


def test_a_wiretap_sees_no_total():
    with Parties([[1, 1], 2, 2]) as parties, parties.cluster.wiretap() as tap:
        (folder := parties.folder / "log").mkdir()
        parties.run(shimmed(), "constants", env={"SPY": folder})
        received = b"".join(path.read_bytes() for path in folder.iterdir())
    for plaintext in (struct.pack("i", 12) * 4, b"EMPICH_Allreduce"):
        assert plaintext in received and plaintext not in tap.bytes
    assert len(tap.bytes) > 4 * 100000
