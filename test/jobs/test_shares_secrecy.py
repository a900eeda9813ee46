"""What one party sees of a computation on shares, and what it costs."""

import functools
import struct
from collections import defaultdict

import numpy as np
import pytest
from parties import Parties, with_insides

COUNT, SIDE = 16384, 64


@functools.cache
def viewer():
    wrapped = "em_call_receive", "em_call_send", "em_keystream_read", "em_add_zero_shares"
    return with_insides("shares_view", wrapped=wrapped)


def read_view(path):
    """Maps (operation, what) to its list of arrays."""
    data, at, view = path.read_bytes(), 0, defaultdict(list)
    while at < len(data):
        label, size = struct.unpack_from("<24sQ", data, at)
        words = np.frombuffer(data, np.uint64, size // 8, at + 32)
        view[tuple(label.rstrip(b"\0").decode().split())].append(words)
        at += 32 + size
    return view


@functools.cache
def watch(layouts, *settings, count=COUNT, run=0):
    """Each party's list of its ranks' views. `run` only tells runs apart."""
    sizes = f"count={count}", f"side={SIDE if count >= SIDE**2 else 1}"
    with Parties(layouts) as parties:
        parties.run(viewer(), "view", *sizes, *settings)
        return [
            [read_view(parties.folder / f"view.{party}.{rank}") for rank in range(ranks)]
            for party, ranks in enumerate(layouts)
        ]


def is_uniform(words):
    """Of the bytes at each position, and of the bits. Uniform words fail once in 10^12 tries."""
    if len(words) == 0:
        return True
    octets = words.view(np.uint8).reshape(-1, 8)
    counts = np.array([np.bincount(column, minlength=256) for column in octets.T])
    ones = counts @ np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    spread = ((counts - len(words) / 256) ** 2).sum(axis=1) / (len(words) / 256)
    return (
        abs(ones - len(words) / 2).max() < 4.1 * len(words) ** 0.5
        and abs(ones.sum() - 32 * len(words)) < 30 * len(words) ** 0.5
        and (len(words) < 4096 or spread.max() < 480)
    )


def is_hidden(view, operation):
    """Each message and component is uniform, and so are the sums and XORs of those that line up:
    with the operands, and with the same message when the call is made again."""
    got, held = view[operation, "got"], view[operation, "held"]
    streams = [*got, *held]
    if got:
        streams.append(np.concatenate(got))
    if again := view[f"{operation}'", "got"]:
        streams += [first ^ second for first, second in zip(got, again, strict=True)]
    if held:
        streams += [held[0] ^ held[1], held[0] + held[1], held[0] - held[1]]
    if held and not operation.startswith("input") and len(held[0]) == COUNT:
        operands = view["input", "held"] + view["input_bits", "held"]
        streams += [own ^ operand for own in held for operand in operands]
    return all(map(is_uniform, streams))


def exposed(views):
    return {
        operation
        for ranks in views
        for view in ranks
        for operation in {operation for operation, _ in view}
        if not is_hidden(view, operation)
    }


@pytest.mark.parametrize("layouts", [(1, 1, 1), (2, 2, 2, 2)], ids=str)
def test_all_that_a_party_holds_and_receives_is_uniform(layouts):
    views = watch(layouts)
    assert all(len(ranks[0]["equal", "got"]) >= 6 for ranks in views[:3])
    assert exposed(views) == set()


def test_it_is_not_without_the_zero_shares():
    found = exposed(watch((1, 1, 1), "no_zero_shares=1"))
    assert {"multiply", "and", "fixed", "dot", "matmul", "select", "equal", "maximum"} <= found
    assert "input" not in found


def opened(views, operation):
    """What places 1 and 2 learn by swapping halves of bits."""
    halves = []
    for party in 1, 2:
        (view,) = views[party]
        messages = zip(view[operation, "got"], view[operation, "from"], strict=True)
        halves.append([got for got, (sender,) in messages if sender == 3 - party])
    return [first ^ second for first, second in zip(*halves, strict=True)]


@pytest.mark.parametrize("operation", ["less", "less_fixed"])
def test_what_a_comparison_opens_is_uniform_and_is_not_without_masks(operation):
    masked, bare = watch((1, 1, 1)), watch((1, 1, 1), "no_masks=1")
    assert len(opened(masked, operation)) >= 7
    assert all(map(is_uniform, opened(masked, operation)))
    assert not all(map(is_uniform, opened(bare, operation)))
    assert not any(is_hidden(view, operation) for (view,) in bare)


def test_a_party_gets_nothing_that_is_not_meant_for_it():
    for party, ranks in enumerate(watch((2, 2, 2, 2))):
        for view in ranks:
            heard = {operation for (operation, what), got in view.items() if what == "got" and got}
            assert ("reveal_to_1" in heard) == (party == 1)
            assert party < 3 or heard == {"reveal", "maximum"}


def repeats(*runs):
    """Whether a party draws some word twice, or all parties draw one."""
    drawn = [
        np.sort(
            np.concatenate(
                [
                    words
                    for views in runs
                    for view in views[party]
                    for (_, what), arrays in view.items()
                    if what == "drew"
                    for words in arrays
                ]
            )
        )
        for party in range(3)
    ]
    assert min(map(len, drawn)) > 10 * COUNT
    together = np.sort(np.concatenate(drawn))
    return any((each[1:] == each[:-1]).any() for each in drawn) or (
        (together[2:] == together[:-2]).any()
    )


def test_no_randomness_repeats_across_operations_ranks_or_runs():
    assert not repeats(watch((2, 2, 2, 2)), watch((2, 2, 2, 2), run=1))
    assert repeats(watch((1, 1, 1), "no_progress=1"))


def test_parties_that_differ_in_a_call_have_no_mask_in_common():
    """Messages leave before the difference is found, and one could take the mask off another."""

    def start(count, party, operation):
        return int(watch((1, 1, 1), count=count)[party][0][operation, "block"][0][0])

    for operation in "input", "multiply", "less", "maximum":
        assert start(1, 0, operation) == start(1, 2, operation)
        assert abs(start(1, 0, operation) - start(2000, 2, operation)) > 2**20


def sent(view, operation):
    return int(view[operation, "sent"][0][0])


def test_a_product_costs_a_word_and_an_and_a_bit():
    for (view,) in watch((1, 1, 1)):
        assert 8 * COUNT <= sent(view, "multiply") <= 1.02 * 8 * COUNT
        assert 8 * COUNT <= sent(view, "and") <= 1.02 * 8 * COUNT
        assert 16 * COUNT <= sent(view, "fixed") <= 1.02 * 16 * COUNT


@pytest.mark.parametrize("layouts", [(1, 1, 1), (2, 2, 2, 2)], ids=str)
def test_dot_and_matrix_products_send_a_word_for_each_output(layouts):
    for ranks in watch(layouts)[:3]:
        for operation, outputs in ("dot", 1), ("matmul", SIDE**2):
            assert sum(len(got) for view in ranks for got in view[operation, "got"]) == outputs


@pytest.mark.parametrize(
    ("operation", "costs"), [("less", (66, 42, 42)), ("less_fixed", (28, 20, 20))]
)
def test_a_comparison_costs_what_the_page_says(operation, costs):
    for (view,), cost in zip(watch((1, 1, 1)), costs, strict=True):
        assert sent(view, operation) / COUNT == pytest.approx(cost, abs=1)


def test_two_ranks_do_half_the_work_each():
    for (alone,), pair in zip(watch((1, 1, 1)), watch((2, 2, 2, 2)), strict=False):
        for operation in "multiply", "and", "fixed", "less", "to_bits":
            for view in pair:
                assert sent(view, operation) == pytest.approx(sent(alone, operation) / 2, rel=0.02)
                drew = [sum(map(len, each[operation, "drew"])) for each in (view, alone)]
                assert drew[0] == drew[1] / 2
                held = [sum(map(len, each[operation, "held"])) for each in (view, alone)]
                assert held[0] == held[1] / 2 > 0


@pytest.mark.parametrize("count", [1, 2000])
def test_the_rounds_of_a_batch_do_not_depend_on_its_length(count):
    """Place 1 gets a message in each round, and for `fixed` and `less` more from place 0."""
    (view,) = watch((1, 1, 1), count=count)[1]
    rounds = {"input": 1, "multiply": 1, "and": 1, "select": 1, "dot": 1, "reveal": 1}
    rounds |= {"fixed": 2 + 1, "equal": 9, "less": 8 + 8, "to_bits": 8, "from_flag": 2}
    assert {operation: len(view[operation, "got"]) for operation in rounds} == rounds


def test_batches_share_their_round_trips():
    """So many messages leave before a party first waits for one."""
    (view,) = watch((1, 1, 1))[0]
    for operation, ahead in ("multiply", COUNT // 8192), ("equal", 2 * COUNT // 8192):
        assert np.concatenate(view[operation, "order"]).argmin() >= ahead
