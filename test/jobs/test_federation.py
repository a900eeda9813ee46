"""Parties: joining, the private allreduce's results, and every way that either can fail."""

import json
import re
import shutil
import subprocess
import sys
import time

import pytest
from exchanging import call
from fuzzing import SCALES, fuzz
from harness import BUILD, ROOT, STAGE, finish
from parties import PORT, Parties, finish_all, python, shimmed

ERR_NOT_SAME = 35


def errors_of(job):
    return re.findall(r"error \d+: (.*)", job.output)


def assert_every_rank_names(jobs, ranks, *patterns):
    for job, count in zip(jobs, ranks, strict=True):
        assert job.status == 0 and len(errors_of(job)) == count, job.text
        for error in errors_of(job):
            assert all(re.search(pattern, error) for pattern in patterns), job.text


@pytest.fixture(scope="module")
def trio():
    with Parties([1, 2, 1]) as parties:
        yield parties


@pytest.fixture(scope="module")
def two_lanes():
    """Alice's rank 0 is not on the host that listens, so its lane is forwarded."""
    with Parties([[1, 1], 2, 2]) as parties:
        yield parties


@pytest.mark.parametrize(
    ("layouts", "unlisted"),
    [
        ([1, 1, 1, 1, 1], [2]),
        ([[1, 1], 3, 2], [0]),
        pytest.param([1, 1, 1], [], marks=pytest.mark.full),
        pytest.param([[2, 1], [1, 3], 4, [2, 2]], [], marks=pytest.mark.full),
    ],
    ids=str,
)
def test_every_type_and_operation(layouts, unlisted):
    with Parties(layouts, unlisted=unlisted) as parties:
        jobs = parties.run("federation_results", timeout=600)
    ranks = sum(sum(hosts.values()) for hosts in parties.hosts)
    assert [job.output for job in jobs] == [
        f"{name}: party {party} of {len(jobs)}, {ranks} ranks in all\n"
        for party, name in enumerate(parties.names)
    ]


def test_refusals_and_outliers_leave_the_federation_usable(two_lanes):
    assert [job.output for job in two_lanes.run("federation", "refusals")] == ["done\n"] * 3


def test_two_federations_are_awaited_in_any_order(two_lanes):
    assert [job.output for job in two_lanes.run("federation", "crosswise")] == ["done\n"] * 3


def test_two_parties_are_refused():
    with Parties([1, 2]) as parties:
        jobs = parties.run("federation", "add")
    assert_every_rank_names(jobs, [1, 2], "three parties or more", "work out the other's data")


def test_different_calls_name_the_party_and_the_cause(two_lanes):
    causes = {
        "count": "count 3,",
        "type": "uint32",
        "op": "MPI_BXOR",
        "bound": "bound 2",
        "leave": "EMPICH_Federation_leave",
        "rank": "ranks of party 'carol' made different calls",
        "refusal": "cannot be done on masked data",
    }
    for party, job in enumerate(two_lanes.run("federation", "differ", *causes)):
        found = re.findall(r"^(\w+): error (\d+): (.*)", job.output, re.MULTILINE)
        assert [how for how, *_ in found] == list(causes), job.text
        for how, error_class, text in found:
            assert causes[how] in text
            if (party, how) != (2, "refusal"):
                assert "'carol'" in text and int(error_class) == ERR_NOT_SAME


@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_a_party_that_dies_is_named(two_lanes, ending):
    jobs = two_lanes.run("federation", "endure", ending, check=False)
    assert_every_rank_names(jobs[:2], [2, 2], "link to party 'carol' was lost")


def test_errors_are_fatal_by_default(trio):
    jobs = trio.run("federation", "endure", "exit", env={"FATAL": 1}, check=False)
    for job in jobs[:2]:
        assert job.status != 0 and "link to party 'carol' was lost" in job.errors


@pytest.mark.full
def test_a_host_that_vanishes_is_named():
    with Parties([[1, 1], 2, 2]) as parties:
        env = {"MPIR_CVAR_ENCRYPT_TIMEOUT": 1}
        started = [parties.start(i, "federation", "endure", "never", env=env) for i in range(3)]
        assert started[0].stdout.readline() == "running\n"
        parties.cluster.run(["ip", "link", "set", "v4", "down"])
        jobs = finish_all(started[:2], check=False)
    assert_every_rank_names(jobs, [2, 2], "link to party 'carol' was lost")


def test_a_slow_party_is_no_failure(trio):
    jobs = trio.run("federation", "slow", env={"MPIR_CVAR_ENCRYPT_TIMEOUT": 1})
    assert [job.output for job in jobs] == ["done\n"] * 3


@pytest.mark.parametrize("kind", ["short", "notice", "escapes", "text", "header", "promise"])
def test_a_party_that_sends_junk_is_named(trio, kind):
    started = [trio.start(party, "federation", "endure", "never") for party in (0, 1)]
    started.append(trio.start(2, shimmed(), "endure", "never", env={"JUNK": kind}))
    cause = r"'carol' reports: \?+$" if kind == "escapes" else "failed on the link to party 'carol'"
    assert_every_rank_names(finish_all(started)[:2], [1, 2], cause)


def test_a_party_cannot_make_different_offers(trio):
    started = [trio.start(party, "federation", "add") for party in (0, 1)]
    started.append(trio.start(2, shimmed(), "add", env={"OFFER": "uneven"}))
    assert_every_rank_names(finish_all(started), [1, 2, 1], "both called EMPICH_Federation_join")


def test_a_party_cannot_cancel_another_s_outliers(trio):
    """Bob has not summed his ranks' values, so he would send whatever his buffer held."""
    started = [trio.start(party, "federation", "outlier") for party in (0, 1)]
    started.append(trio.start(2, shimmed(), "outlier", env={"OUTLIERS": -1}))
    assert_every_rank_names(finish_all(started), [1, 2, 1], "false count")


def test_a_party_that_does_not_read_fills_no_queue(trio):
    started = [trio.start(party, shimmed(), "large", env={"LINKS": "watched"}) for party in (0, 1)]
    started.append(trio.start(2, shimmed(), "large", env={"LINKS": "deaf"}))
    jobs = finish_all(started, check=False)
    assert_every_rank_names(jobs[:2], [1, 2], "link to party 'carol' was lost")


@pytest.mark.parametrize("scale", SCALES)
def test_fuzzed_frames(tmp_path, scale):
    good = b"\0\0\0\0\1\0\0\0"
    fuzz(
        tmp_path,
        "party_frames",
        10000 * scale,
        [b"\0" + good, b"\1" + good, b"\0\2\0\0\0" + good],
        256,
    )


def test_rosters_as_people_save_them_and_parties_in_any_order(trio, tmp_path):
    alice, bob, carol = (line.strip() for line in trio.lines)
    texts = [
        f"\ufeff# our study\r\n\r\n{carol}\r\n  {alice.upper()}  # us\r\n{bob}",
        f"{bob}\n\n{carol.replace(' ', chr(9))}\n{alice}\n{bob}\n",
    ]
    for party, text in enumerate(texts):
        (tmp_path / str(party)).write_bytes(text.encode())
    started = [
        trio.start(2, "federation", "add"),
        trio.start(0, "federation", "add", roster=tmp_path / "0"),
    ]
    stranger = f"for i in {{1..600}}; do echo junk >/dev/tcp/host1/{PORT} && break; sleep 0.1; done"
    trio.cluster.run(["bash", "-c", stranger], timeout=120)
    time.sleep(1)
    started.append(trio.start(1, "federation", "add", roster=tmp_path / "1"))
    assert [job.output for job in finish_all(started)] == ["done\n"] * 3


def test_an_absent_party_is_named(trio):
    """Whichever gives up first tells the other."""
    started = [trio.start(party, "federation", "add", env={"TIMEOUT": 3}) for party in (0, 1)]
    assert_every_rank_names(finish_all(started), [1, 2], "waited .* for part.* 'carol'", "timeout")


def test_a_different_roster_is_named(trio, tmp_path):
    other = tmp_path / "roster"
    other.write_text("".join(trio.lines) + trio.make_identity(tmp_path / "zoe", "zoe"))
    env = {"TIMEOUT": 60}
    started = [
        trio.start(i, "federation", "add", roster=other if i == 2 else None, env=env)
        for i in range(3)
    ]
    jobs = finish_all(started)
    assert_every_rank_names(jobs[:2], [1, 2], "'carol'", "roster")
    assert_every_rank_names(jobs[2:], [1], "'alice'|'bob'", "roster")


@pytest.mark.parametrize("party", [0, pytest.param(2, marks=pytest.mark.full)])
def test_a_wrong_key_is_named(trio, tmp_path, party):
    """The party has made a new identity, and the others still have its old line."""
    lines, name = list(trio.lines), trio.names[party]
    lines[party] = trio.make_identity(tmp_path / "new", name, trio.address(party))
    (tmp_path / "roster").write_text("".join(lines))
    files = {party: {"roster": tmp_path / "roster", "identity": tmp_path / "new"}}
    started = [
        trio.start(i, "federation", "add", env={"TIMEOUT": 60}, **files.get(i, {}))
        for i in range(3)
    ]
    assert_every_rank_names(finish_all(started), [1, 2, 1], f"'{name}'", "key")


def test_mistakes_in_joining(trio, tmp_path):
    trio.make_identity(tmp_path / "other", "bob")
    (tmp_path / "unlisted").write_text(
        "".join(" ".join(line.split()[:4]) + "\n" for line in trio.lines)
    )
    mistakes = [
        ({"roster": tmp_path / "missing"}, "missing"),
        ({"identity": tmp_path / "other"}, "key"),
        ({"roster": tmp_path / "unlisted"}, "'alice' and 'bob' cannot reach each other"),
        ({"env": {"BOUND": "1,5"}}, 'bound is "1,5"'),
        ({"env": {"BOUND": "inf"}}, "number above 0"),
        ({"env": {"LANES": "1.5"}}, "whole number"),
    ]
    for how, cause in mistakes:
        job = finish(trio.start(1, "federation", "add", **how))
        assert_every_rank_names([job], [2], "EMPICH_Federation_join", cause)


def test_the_bench_cases_on_one_host(trio):
    command = [STAGE / "bin/mpiexec", "-hosts", "host1", "-n", 3, STAGE / "bin/empich", "bench"]
    options = ["-s", "8,100K", "-t", "int,float", "-T", "0.001", "-f", "csv"]
    job = trio.cluster.run([*command, *options, "private-allreduce", "private-iallreduce"])
    assert job.output.count(",true\n") == 8


def test_the_bench_suite_sets_ratios_to_the_sealed_sum_and_to_c():
    options = ["private", "--against", "twin=ours", "--layout", "3x1", "--types", "float"]
    options += ["--sizes", "8", "--rounds", "1", "--time", "0.001", "--format", "json"]
    command = [sys.executable, ROOT / "maint/bench", "--ours", STAGE, *options]
    rows = json.loads(subprocess.check_output(command))
    ours = {(row["interface"], row["case"]): row for row in rows if row["column"] == "ours"}
    for interface, base, target in (
        ("c", "allreduce", 2.0),
        ("python", "private-allreduce-from-c", None),
    ):
        row = ours[interface, "private-allreduce"]
        ratio = row["microseconds"] / ours[interface, base]["microseconds"]
        assert row["correct"] and row["target"] == target
        assert row["ratio"] == pytest.approx(ratio, rel=1e-2, abs=1e-3)


@pytest.mark.full
def test_pip_installs_the_package(tmp_path):
    source = shutil.copytree(ROOT / "python", tmp_path / "python")
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", source)
    assert (tmp_path / "site/empich/py.typed").exists()
    env = {"PYTHONPATH": tmp_path / "site", "LD_LIBRARY_PATH": STAGE / "lib"}
    call(sys.executable, "-c", "from empich import Federation", env=env)


def test_python(trio):
    jobs = trio.run(python(ROOT / "test/jobs/programs/federation_in_python.py"))
    assert [job.output for job in jobs] == ["done\n"] * 3


def test_python_ends_cleanly_with_calls_unfinished(trio, tmp_path):
    script = tmp_path / "raises.py"
    script.write_text(
        "import sys, numpy, empich, mpi4py.MPI\n"
        "with empich.Federation(mpi4py.MPI.COMM_WORLD, *sys.argv[1:]) as federation:\n"
        "    requests = [federation.iallreduce(numpy.ones(1 << 20, int)) for _ in range(5)]\n"
        "    raise KeyError('its own mistake')\n"
    )
    for job in trio.run(python(script), check=False):
        assert job.status == 1 and "its own mistake" in job.errors, job.text


def test_the_demo():
    output = call(ROOT / "maint/demo", "private", env={"EMPICH_BUILD": BUILD})
    differences = re.findall(r"differ from pooled training by (\S+)", output)
    assert len(differences) == 3 and max(map(float, differences)) < 1e-12
