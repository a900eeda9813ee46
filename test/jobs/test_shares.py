"""Three-party secret sharing gives what plain arithmetic does, and refuses what it cannot do."""

import json
import runpy
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from bristol import random_circuit
from fuzzing import SCALES, fuzz
from harness import ROOT, STAGE, Cluster, compile_once
from parties import Parties, finish_all, python

LENGTHS = "0,1,63,64,65,1000,9000"


def run(layouts, *arguments, **how):
    with Parties(layouts) as parties:
        jobs = parties.run(*arguments, **how)
    assert [job.output for job in jobs] == ["done\n"] * len(layouts)


@pytest.mark.parametrize(
    ("layouts", "lengths", "settings"),
    [
        ([1, 1, 1], LENGTHS, ["seed=1", "steps=60"]),
        ([1, 1, 1], "150000", ["seed=2", "steps=25", "fraction_bits=24"]),
        ([2, 3, 2], "1,65,129,40000", ["seed=3", "steps=30", "batches=1"]),
        (
            [2, 2, 2, 2],
            "70,20000",
            ["seed=4", "steps=25", "batches=2", "computing=Dave, bob,carol"],
        ),
        ([1] * 5, "1,700", ["seed=5", "computing=erin,alice,carol", "fraction_bits=1"]),
    ],
)
def test_random_programs(layouts, lengths, settings):
    run(layouts, "shares_random", lengths, *settings)


@pytest.mark.full
@pytest.mark.parametrize("layouts", [[1, 1, 1], [3, [1, 2], 4], [2, 2, 2, 3, 2]], ids=str)
def test_long_random_programs(layouts):
    run(layouts, "shares_random", f"{LENGTHS},300001", "seed=6", "steps=150", timeout=900)


@pytest.mark.parametrize(
    ("layouts", "cases"),
    [
        ([1, 1, 1], "memory,comparisons,truncation,extrema"),
        ([2, 3, 2, 2], "extrema"),
    ],
)
def test_edges(layouts, cases):
    run(layouts, "shares_cases", cases)


@pytest.mark.parametrize("layouts", [[1, 1, 1], [2, 3, 2, 2]], ids=str)
def test_mistakes_are_errors(layouts):
    run(layouts, "shares_errors", "straying,mistakes")


@pytest.mark.parametrize(
    ("layouts", "setting", "cause"),
    [
        ([1, 1], "a=b", "needs three parties or more, and the roster has 2"),
        ([1] * 3, "computing=alice,bob,eve", "'computing' names 'eve', who is not on the roster"),
        ([1] * 3, "computing=alice,bob,Bob", "'computing' must name three parties, not 2"),
        ([1] * 3, "fraction_bits=31", "'fraction_bits' must be from 1 to 30, not '31'"),
    ],
)
def test_a_bad_setting_is_named(layouts, setting, cause):
    with Parties(layouts) as parties:
        for job in parties.run("shares_cases", "comparisons", setting, check=False):
            assert job.status != 0 and cause in job.errors


def test_parties_with_different_settings_stop():
    with Parties() as parties:
        started = [
            parties.start(party, "shares_cases", "truncation", f"fraction_bits={16 + party // 2}")
            for party in range(3)
        ]
        for job in finish_all(started, check=False):
            assert job.status != 0 and "EMPICH_Share_input" in job.errors


@pytest.mark.parametrize(("victim", "compares"), [(0, 1), (2, 1), (1, 0)])
def test_a_party_that_dies_in_a_call_is_named(victim, compares):
    with Parties([2, 2, 2]) as parties:
        settings = f"victim={victim}", f"compares={compares}"
        jobs = parties.run("shares_errors", "death", *settings, check=False)
    assert jobs.pop(victim).status != 0
    assert [(job.status, job.output, job.errors) for job in jobs] == [(0, "done\n", "")] * 2


def test_python_operators_and_circuits():
    run([1, 1, 1], python(ROOT / "test/jobs/programs/shares_operators.py"))


@pytest.mark.full
def test_python_with_several_ranks_and_a_fourth_party():
    run([2, 2, 3, 2], python(ROOT / "test/jobs/programs/shares_operators.py"), timeout=600)


def test_the_statistics_example(tmp_path):
    source = ROOT / "examples/private_statistics.c"
    binary = compile_once(tmp_path / "example", STAGE / "bin/mpicc", source, "-lempich", "-lm")
    with Parties([2, 1, 1]) as parties:
        started = [parties.start(i, binary, *([] if i else [40, 65])) for i in range(3)]
        outputs = [job.output for job in finish_all(started)]
    record, party = np.mgrid[:10000, :3]
    ages = 18 + (record * 37 + party * 11) % 75
    stays = (ages / 16 + (record + party) % 7 * 0.5)[(ages >= 40) & (ages <= 65)]
    summary = f"{stays.mean():.3f} days on average, with a deviation of {stays.std():.3f}"
    assert outputs == [f"{stays.size} patients stayed {summary}\n", "", ""]


def test_the_inference_example(monkeypatch):
    script = ROOT / "examples/private_inference.py"
    with Parties() as parties:
        outputs = [job.output for job in parties.run(python(script))]
    for module in "empich", "mpi4py":
        monkeypatch.setitem(sys.modules, module, Mock())
    example = runpy.run_path(str(script))
    weights, biases, output, offset = example["train"]()
    points, truth = example["make_points"](3, 1000)
    scores = np.maximum(points @ weights + biases, 0) @ output + offset
    assert abs(scores).min() > 5e-4, "rounding could tip this label"
    right = ((scores > 0) == truth).sum()
    assert outputs == ["", f"{(scores > 0).sum()} of 1000 inside; {right} labels right\n", ""]
    assert right > 900


def test_the_bench_cases():
    names = "and", "multiply", "fixed", "less", "less-fixed", "matmul", "circuit"
    cases = [f"share-{name}" for name in names]
    options = ["bench", "-f", "json", "-T", "0.001", "-s", "0,8,20K", *cases]
    with Cluster(3) as cluster:
        (cluster.folder / "circuit").write_text(random_circuit(1, [9, 70], [66, 1], 500).text())
        env = {"EMPICH_BENCH_CIRCUIT": cluster.folder / "circuit"}
        rows = json.loads(cluster.mpiexec(STAGE / "bin/empich", [1] * 3, *options, env=env).output)
    assert [(row["case"], row["correct"]) for row in rows[2::3]] == [(case, True) for case in cases]


@pytest.mark.parametrize("scale", SCALES)
def test_fuzz_the_circuit_reader(tmp_path, scale):
    seeds = [random_circuit(seed, [2, 3], [1, 2], 12).text().encode() for seed in range(4)]
    fuzz(
        tmp_path,
        "bristol",
        20000 * scale,
        [*seeds, b"\xef\xbb\xbf1 2 # a\r\n1 1\r\n1 1\r\n1 1 0 1 inv"],
    )
