"""The collectives under each algorithm: what crosses between hosts, copies, memory and mistakes."""

import math
import re
from collections import namedtuple

import pytest
from algorithms import SETTING, algorithms, forcings
from cost_model import BLOCK_HEADER, SLOT, WITH_ARRAYS, Call, costs, family_of
from harness import Cluster
from test_random import generator

from benchmark.collectives import COLLECTIVES
from benchmark.model import Layout

KIB, MIB = 1 << 10, 1 << 20
PIECE = 32 * KIB
IN_PIECES = {"MPIR_CVAR_ENCRYPT_PIECE_SIZE": PIECE}
# test_allreduce.py has the costs of allreduce's algorithms.
OTHERS = [name for name in COLLECTIVES if name != "allreduce"]

Counters = namedtuple("Counters", "sealed opened messages steps copied_once")


def hosts_of(layout, round_robin=False):
    if round_robin:
        return [rank % len(layout) for rank in range(sum(layout))]
    return [host for host, ranks in enumerate(layout) for _ in range(ranks)]


def count(cluster, layout, root, cases, env=None, **how):
    """A case is a collective, an algorithm or None, and a block's bytes. Gives each case's counters
    for each rank, and the job."""
    words = [
        word
        for name, algorithm, block in cases
        for word in (name, f"{family_of(name)}={algorithm}" if algorithm else "", block)
    ]
    job = cluster.mpiexec("collective_costs", layout, root, *words, env=env, timeout=900, **how)
    files = [(cluster.folder / f"costs.{rank}").read_text() for rank in range(sum(layout))]
    ranks = [[Counters(*map(int, line.split())) for line in text.splitlines()] for text in files]
    return dict(zip(cases, zip(*ranks, strict=True), strict=True)), job


def total(counters):
    return Counters(*map(sum, zip(*counters, strict=True)))


def by_host(counters, host_of):
    return [
        total(each for each, at in zip(counters, host_of, strict=True) if at == host)
        for host in range(max(host_of) + 1)
    ]


def forced_cases(*blocks):
    return [
        (name, algorithm, block)
        for name in OTHERS
        for algorithm in algorithms()[family_of(name)]
        for block in blocks
    ]


def expect_the_model(counted, host_of, root):
    for (name, algorithm, block), counters in counted.items():
        expected = costs(Call(name, block, host_of, root, PIECE), algorithm)
        assert [host[:3] for host in by_host(counters, host_of)] == expected, (
            name,
            algorithm,
            block,
        )


@pytest.mark.parametrize(
    ("layout", "round_robin", "root"), [([3, 2], True, 3), ([2, 1, 3, 1], False, 4)]
)
def test_each_algorithm_seals_and_sends_exactly_what_the_model_says(layout, round_robin, root):
    with Cluster(len(layout)) as cluster:
        cases = forced_cases(12, 200 * KIB)
        counted, _ = count(cluster, layout, root, cases, IN_PIECES, round_robin=round_robin)
    expect_the_model(counted, hosts_of(layout, round_robin), root)


@pytest.mark.parametrize("layout", [Layout(2, 3), Layout(4, 2)], ids=str)
def test_by_default_a_byte_crosses_once_and_small_blocks_travel_together(layout):
    small, large = 8, MIB
    hosts = [layout.ranks_per_host] * layout.hosts
    cases = [(name, None, block) for name in COLLECTIVES for block in (small, large)]
    with Cluster(layout.hosts) as cluster:
        counted, _ = count(cluster, hosts, 1, cases)
    for name, collective in COLLECTIVES.items():
        has_blocks = re.search("gather|scatter|alltoall", name)
        least = collective.crossings(layout) * large * (layout.ranks if has_blocks else 1)
        sums = total(counted[name, None, large])
        assert sums.sealed == sums.opened, name
        assert 0 <= sums.sealed - round(least) <= BLOCK_HEADER * layout.ranks**2, name

        call = Call(name, small, hosts_of(hosts), 1, SLOT)
        each = [host[:3] for host in by_host(counted[name, None, small], call.host_of)]
        if name == "allreduce":
            steps = math.log2(layout.hosts)
            assert each == [(small * steps, small * steps, steps)] * layout.hosts
        else:
            assert each in [costs(call, algorithm) for algorithm in algorithms()[call.family]], name


@pytest.mark.parametrize("block", [12, 200 * KIB])
def test_the_netmod_seals_what_the_counters_say(cluster, block):
    def sealed_and_counted(cases):
        counted, job = count(cluster, [2, 2], 1, cases, {"MPIR_CVAR_ENCRYPT_REPORT": 1})
        sealed = int(re.search(r"\bsealed (\d+)", job.errors)[1])
        return sealed, total(map(total, counted.values()))

    cases = [case for case in forced_cases(block) if case[1] != "mpich"]
    cases.append(("allreduce", None, block))
    (once, first), (twice, both) = map(
        sealed_and_counted, [cases, cases + [(*case[:2], block + 4) for case in cases]]
    )
    # The difference leaves out starting and ending. Beside its payload, a message has MPICH's header,
    # and a long one a request to send and its answer.
    beside = (twice - once) - (both.sealed - first.sealed)
    assert 0 < beside < (both.messages - first.messages) * (64 if block < KIB else 256)


def most_steps(name, algorithm, n, local):
    """Of any rank, for a call of one piece on `n` hosts of `local` ranks."""
    family, remote = family_of(name), (n - 1) * local
    if algorithm == "pairwise" and name in ("gatherv", "scatterv"):
        return remote
    if algorithm == "bundled" and name in WITH_ARRAYS:
        # With room for the longest blocks, a piece holds the bundles of only one distance.
        return math.ceil(n // 2 / (local if family == "alltoall" else 1))
    if algorithm in ("sl-rd", "sl-a") or (family, algorithm) == ("allgather", "bundled"):
        return 1 + math.ceil(math.log2(n - 1)) if family == "scan" else math.log2(n)
    return {
        "direct": remote,
        "single-copy": remote,
        "bundled": 1,
        "pairwise": n - 1,
        "sl-tree": {2: 1, 4: 2}.get(n, 3),
        "ml-tree": {2: 1, 4: 2}.get(n, 3),
        "chain": 1,
        "mpich": 0,
    }[algorithm]


@pytest.mark.parametrize(
    ("hosts", "local"),
    [(2, 2), (4, 2), (8, 2), *(pytest.param(n, 4, marks=pytest.mark.full) for n in (4, 8, 16))],
)
def test_steps_and_messages_grow_with_the_hosts_as_the_model_says(hosts, local):
    layout = [local] * hosts
    with Cluster(hosts) as cluster:
        counted, _ = count(cluster, layout, 1, forced_cases(64), IN_PIECES)
    expect_the_model(counted, hosts_of(layout), 1)
    for (name, algorithm, _), counters in counted.items():
        expected = most_steps(name, algorithm, hosts, local)
        assert max(rank.steps for rank in counters) == expected, (name, algorithm)


def copying_cases():
    return [case for case in forced_cases(300 * KIB) if case[1] == "single-copy"]


def copied_once(cluster, env=None, **how):
    """On one host of three ranks and one of two, the blocks that each rank copied once."""
    counted, _ = count(cluster, [3, 2], 1, copying_cases(), env, **how)
    assert {family_of(name) for name, _, _ in counted} >= {"gather", "scatter", "alltoall"}
    return {case[0]: [rank.copied_once / case[2] for rank in counted[case]] for case in counted}


def test_single_copy_copies_each_block_within_a_host_once(cluster):
    for name, blocks in copied_once(cluster).items():
        assert blocks == ([1, 0, 1, 0, 0] if COLLECTIVES[name].rooted else [2, 2, 2, 1, 1]), name


def test_single_copy_falls_back_where_the_kernel_forbids_it(cluster):
    assert not any(map(any, copied_once(cluster, {"FORBID": "01234"}).values()))
    for name, blocks in copied_once(cluster, {"FORBID": "0"}).items():
        assert blocks[0] == 0 and blocks[2] >= 1, name
        assert COLLECTIVES[name].rooted or blocks[3:] == [1, 1], name


def test_single_copy_falls_back_between_pid_namespaces(cluster):
    """Each rank is process 1 of its own namespace, so a copy would be from the rank itself."""
    apart = ["unshare", "--pid", "--fork", "--mount-proc"]
    assert not any(map(any, copied_once(cluster, options=apart).values()))


LAYOUTS = [([3, 2], True), ([1, 3, 2], False), ([2, 2, 1], True), ([3, 1], False), ([4], False)]


def each_forcing(shift=0):
    """With a layout for each, uneven or interleaved."""
    for i, forcing in enumerate(forcings()):
        yield {SETTING: forcing}, *LAYOUTS[(i + shift) % len(LAYOUTS)]


def shifts():
    return [0, *(pytest.param(i, marks=pytest.mark.full) for i in range(1, len(LAYOUTS)))]


@pytest.mark.parametrize("shift", shifts())
def test_random_programs_under_each_algorithm(shift):
    binary = generator()
    with Cluster(3) as cluster:
        for i, (env, layout, round_robin) in enumerate(each_forcing(shift)):
            first = 5000 + 1000 * shift + 100 * i
            words = ["-k", "collectives", first, first + (30 if shift else 2)]
            env |= {"MPIR_CVAR_ENCRYPT_PIECE_SIZE": 4096 * ((i + shift) % 2)}
            job = cluster.mpiexec(
                binary, layout, *words, env=env, round_robin=round_robin, timeout=900
            )
            assert job.output == "done\n"


@pytest.mark.parametrize("shift", shifts())
@pytest.mark.parametrize(("items", "piece"), [(70, 200), (14000, 0)])
def test_awkward_types_under_each_algorithm(items, piece, shift):
    with Cluster(3) as cluster:
        for env, layout, round_robin in each_forcing(shift):
            env |= {"MPIR_CVAR_ENCRYPT_PIECE_SIZE": piece}
            words = items, 1 if shift or piece else 5
            how = {"env": env, "round_robin": round_robin, "timeout": 300}
            assert cluster.mpiexec("collective_types", layout, *words, **how).output == "done\n"


def growth(cluster, name, algorithm, size, calls, late):
    env = {SETTING: f"{name}={algorithm}"}
    job = cluster.mpiexec(
        "collective_memory", [2, 2], name, size, calls, late, env=env, timeout=300
    )
    return greatest_growth(job, 4)


def greatest_growth(job, ranks):
    grown = [int(kib) * KIB for kib in re.findall(r"grew (-?\d+) KiB", job.output)]
    assert len(grown) == ranks
    return max(grown)


IN_PLACE = "alltoall", "reduce-scatter", "scan", "allgather", "bcast"
LONG = 96 * MIB


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_long_call_with_a_late_rank_needs_little_memory(cluster, name):
    assert growth(cluster, name, "auto", LONG, 1, late=3) < LONG / 8


@pytest.mark.full
@pytest.mark.parametrize("late", [0, 2])
@pytest.mark.parametrize("name", IN_PLACE)
def test_no_algorithm_needs_more_than_a_copy_of_its_result(cluster, name, late):
    for algorithm in set(algorithms()[name]) - {"mpich"}:
        # As an allreduce, this keeps the rank's own block aside until the input has been read.
        copy = LONG / 4 if name == "reduce-scatter" and algorithm != "pairwise" else 0
        assert growth(cluster, name, algorithm, LONG, 1, late) < copy + LONG / 8, algorithm


@pytest.mark.parametrize(
    ("name", "late"), [("bcast", 2), ("scatter", 3), ("scan", 3), ("gather", 0), ("reduce", 0)]
)
def test_senders_do_not_run_far_ahead_of_a_late_rank(cluster, name, late):
    assert growth(cluster, name, "auto", LONG // 2048, 2048, late) < LONG / 8


@pytest.mark.parametrize(("name", "late", "size"), [("bcast", 2, 8 * KIB), ("gather", 0, 12 * KIB)])
def test_nor_do_they_with_messages_that_need_no_credit(cluster, name, late, size):
    assert growth(cluster, name, "auto", size, 6000, late) < LONG / 8


def test_calls_with_arrays_take_receive_counts_far_above_what_is_sent(cluster):
    assert cluster.mpiexec("roomy_receives", [3, 2]).output == "done\n"


def test_tiny_calls_that_find_no_slot_need_little_memory(cluster):
    job = cluster.mpiexec("many_persistent", [4, 4], env={SETTING: "alltoall=bundled"})
    assert greatest_growth(job, 8) < 32 * MIB


def is_truncated(name, root_is_odd, odd_is_longer):
    """Whether a rank is sent more than it has room for. As in MPICH, less may pass unnoticed."""
    if family_of(name) in ("bcast", "scatter"):
        return root_is_odd == odd_is_longer
    return family_of(name) != "gather" or root_is_odd != odd_is_longer


@pytest.mark.parametrize(("odd", "items"), [(0, 150), (0, 50), (3, 150), (3, 50)])
def test_unequal_lengths_are_an_error_and_overrun_nothing(cluster, odd, items):
    names = [name for name in COLLECTIVES if name != "barrier"]
    for forcing in forcings():
        env = {SETTING: forcing.replace("=mpich", "=auto")}
        job = cluster.mpiexec("collective_mismatch", [2, 2], odd, 100, items, *names, env=env)
        errors = dict(line.split() for line in job.output.splitlines())
        for name in names:
            assert int(errors[name]) or not is_truncated(name, odd == 0, items > 100), (name, env)


@pytest.mark.parametrize(
    "forcing", ["bcast=sl-tree", "scan=chain", "allgather=pairwise", "reduce-scatter=pairwise"]
)
def test_lengths_that_differ_by_whole_pieces_end_the_job_with_the_cause(cluster, forcing):
    words = 3, 100000, 150000, forcing.split("=")[0]
    env = {SETTING: forcing, "FATAL": 1}
    job = cluster.mpiexec("collective_mismatch", [2, 2], *words, env=env, check=False)
    assert job.status != 0 and re.search("sizes do not match|truncated", job.errors), job.text
