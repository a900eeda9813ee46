"""The messages that each algorithm sends between hosts, as docs/algorithms.md describes them.

Each function yields (from host, to host, bytes) for every message. Doubling needs a power of two.
"""

from dataclasses import dataclass
from itertools import pairwise, permutations

SLOT = 1 << 20
LINE = 64
BLOCK_HEADER = 4

WITH_ARRAYS = "gatherv", "scatterv", "alltoallv", "alltoallw"


def family_of(name):
    return "scan" if name == "exscan" else name.rstrip("vw")


@dataclass
class Call:
    name: str
    block: int  # bytes
    host_of: list[int]  # each rank's
    root: int
    piece: int

    def __post_init__(self):
        self.family = family_of(self.name)
        self.ranks = range(len(self.host_of))
        self.hosts = max(self.host_of) + 1
        self.sizes = [self.host_of.count(host) for host in range(self.hosts)]
        self.senders = [self.root] if self.family in ("bcast", "scatter") else self.ranks
        self.receivers = [self.root] if self.family == "gather" else self.ranks

    def on(self, host, ranks):
        return sum(self.host_of[rank] == host for rank in ranks)

    def cut(self, size, per_slot=1):
        piece = min(self.piece, SLOT // per_slot)
        return [min(piece, size - first) for first in range(0, size, piece)]


def direct(call):
    for sender in call.senders:
        for receiver in call.receivers:
            yield call.host_of[sender], call.host_of[receiver], call.block


def bundled(call):
    if call.family == "allgather":
        fits = call.block * len(call.ranks) <= SLOT
        yield from bruck(call) if fits else pairwise_blocks(call)
        return
    most = max(call.sizes)
    blocks = (most * most if call.family == "alltoall" else most) * (2 if call.hosts > 2 else 1)
    fits = call.block + BLOCK_HEADER <= SLOT // blocks
    if not fits:
        yield from direct(call)
    for here, there in permutations(range(call.hosts), 2):
        count = call.on(here, call.senders) * call.on(there, call.receivers)
        if count and (fits or call.name in WITH_ARRAYS):
            yield here, there, count * (BLOCK_HEADER + call.block * fits)


def bruck(call):
    for host in range(call.hosts):
        for held in powers_below(call.hosts):
            passed = range(host, host + min(held, call.hosts - held))
            blocks = sum(call.sizes[other % call.hosts] for other in passed)
            yield host, (host - held) % call.hosts, blocks * call.block


def pairwise_blocks(call):
    if call.name in WITH_ARRAYS:
        yield from direct(call)
    elif call.family in ("gather", "allgather"):
        for sender in call.senders:
            for host in {call.host_of[rank] for rank in call.receivers}:
                yield from ((call.host_of[sender], host, size) for size in call.cut(call.block))
    else:
        cuts = call.cut(call.block, max(call.sizes))
        for host in {call.host_of[rank] for rank in call.senders}:
            yield from ((host, there, size) for there in call.host_of for size in cuts)


def tree(call, leaders):
    top = call.host_of[call.root]
    for child in range(1, call.hosts):
        ends = [(top + place) % call.hosts for place in ((child - 1) // 2, child)]
        for size in call.cut(call.block):
            slices = min(leaders, -(-size // LINE))
            for i in range(slices):
                yield *(ends if call.family == "bcast" else ends[::-1]), (size + i) // slices


def chain(call):
    for here, there in pairwise(call.host_of):
        yield from ((here, there, size) for size in call.cut(call.block))


def prefix(call):
    in_order = call.host_of == sorted(call.host_of)
    members = range(call.hosts) if in_order else call.host_of
    pairs = list(pairwise(members))
    for span in powers_below(len(members) - 1):
        pairs += zip(members[1:], members[1 + span :], strict=False)
    for size in call.cut(call.block, max(call.sizes) + 1):
        yield from ((here, there, size) for here, there in pairs)


def doubling(call):
    if call.family == "scan":
        yield from prefix(call)
        return
    whole = {"barrier": 1, "reduce-scatter": call.block * len(call.ranks)}[call.family]
    for host in range(call.hosts):
        for bit in powers_below(call.hosts):
            yield from ((host, host ^ bit, size) for size in call.cut(whole))


def powers_below(number):
    return [1 << i for i in range((number - 1).bit_length())]


ALGORITHMS = {
    "direct": direct,
    "single-copy": direct,
    "bundled": bundled,
    "pairwise": pairwise_blocks,
    "sl-tree": lambda call: tree(call, 1),
    "ml-tree": lambda call: tree(call, min(call.sizes)),
    "chain": chain,
    "sl-rd": doubling,
    "sl-a": doubling,
    "mpich": lambda call: [],  # the engine's counters do not see it
}


def costs(call, algorithm):
    """Each host's sealed bytes, opened bytes and messages."""
    hosts = [[0, 0, 0] for _ in range(call.hosts)]
    for here, there, size in ALGORITHMS[algorithm](call):
        if here != there:
            hosts[here][0] += size
            hosts[there][1] += size
            hosts[here][2] += 1
    return [tuple(host) for host in hosts]
