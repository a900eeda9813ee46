"""Allreduce and the engine's other collectives: results, costs, memory, selection and the report."""

import json
import math
import re
from collections import defaultdict

import pytest
from harness import ROOT, STAGE, Cluster, finish, mpiexec_command, program, run

MIB = 1024  # in KiB
NAMES = "auto, rd, sl-rd, sl-a, rs, sl-rs, ring, ml-rd, ml-rs, ml-ring, hear"


def setting(**values):
    return {f"MPIR_CVAR_ENCRYPT_{name}": value for name, value in values.items()}


def growth(job):
    return max(int(kib) for kib in re.findall(r"grew (-?\d+) KiB", job.output))


def reported(job, section):
    return re.search(f"allreduce {section}: (.*)", job.errors)[1]


@pytest.mark.parametrize(
    ("layout", "round_robin", "piece", "most_bytes"),
    [
        ([3, 2, 2], False, 0, 250000),
        ([3, 2], True, 200, 6000),
        ([1, 1, 1, 1, 1], False, 1000, 20000),
        ([2], False, 0, 400000),
        ([5], False, 300, 6000),
    ],
)
def test_random_calls_match_a_serial_reference(layout, round_robin, piece, most_bytes):
    how = {"round_robin": round_robin, "env": setting(PIECE_SIZE=piece)}
    job = run("allreduce_property", layout, sum(layout) + piece, 300, most_bytes, **how)
    assert job.output == "done\n"


@pytest.mark.full
@pytest.mark.parametrize("layout", [[4] * 16, [1, 2, 3, 4, 5, 6], [70]])
def test_random_calls_on_many_ranks(layout):
    assert run("allreduce_property", layout, 1, 150, 100000, timeout=900).output == "done\n"


@pytest.mark.parametrize(
    ("layout", "round_robin", "arguments"),
    [([1, 2], False, []), ([2, 2, 1], True, []), ([2, 2], False, ["threads"]), ([3], False, [])],
)
def test_inputs_that_broke_other_libraries(layout, round_robin, arguments):
    assert run("allreduce_cases", layout, *arguments, round_robin=round_robin).output == "done\n"


@pytest.mark.full
def test_inputs_that_broke_other_libraries_on_ten_ranks(wire):
    assert run("allreduce_cases", [4, 3, 3], env=wire, timeout=300).output == "done\n"


@pytest.mark.parametrize(
    ("layout", "piece"), [([2], 0), ([5], 0), ([1, 1, 1], 0), ([3, 1, 2], 0), ([3, 3], 9000)]
)
def test_other_collectives_in_each_form(layout, piece):
    assert run("other_collectives", layout, env=setting(PIECE_SIZE=piece)).output == "done\n"


def test_masks_stay_in_step_between_those_calls():
    assert run("other_collectives", [1, 1, 1], env=setting(ALLREDUCE="hear")).output == "done\n"


def test_host_that_refuses_shared_memory(cluster):
    cluster.run(["sh", "-c", "echo 4096 >/proc/sys/kernel/shmmax"], host="host1")
    job = cluster.mpiexec("allreduce_property", [3, 2], 7, 200, 300000, env=setting(REPORT=1))
    assert job.output == "done\n"
    assert "hosts that refused a System V segment 1" in job.errors


def paper_bounds(m, nodes, local):
    """Table II of Gavahi et al.: rounds, bytes sealed and bytes opened, for any one process."""
    p = nodes * local
    lg_p, lg_n = math.log2(p), math.log2(nodes)
    return {
        "rd": (lg_p, m * lg_p, m * lg_p),
        "sl-rd": (lg_n, m * lg_n, m * lg_n),
        "sl-a": (lg_n, m * lg_n, m * (nodes - 1)),
        "rs": (2 * lg_p, 2 * m, 2 * m),
        "ring": (2 * (p - 1), 2 * m, 2 * m),
        "sl-rs": (2 * lg_n, 2 * m, 2 * m),
        "ml-rd": (lg_n, m / local * lg_n, m / local * lg_n),
        "ml-rs": (2 * lg_n, 2 * m / local, 2 * m / local),
        "ml-ring": (2 * (nodes - 1), 2 * m / local, 2 * m / local),
    }


def exact_costs(m, rank):
    """Steps of one piece, and bytes sealed, opened and forwarded, on 4 hosts of 2 ranks."""
    leads = rank % 2 == 0
    ring = 2 * m * 7 // 8
    return {
        "rd": (3, 2 * m, 2 * m, 0),
        "sl-rd": (2, 2 * m, 2 * m, 0) if leads else (0, 0, 0, 0),
        "sl-a": (2, m, 3 * m, 3 * (m + 16)) if leads else (0, 0, 0, 0),
        "rs": (6, 2 * (m // 4 + m // 8), 2 * (m // 4 + m // 8), 0),
        "ring": (14, 0, ring, 0) if leads else (14, ring, 0, 0),
        "sl-rs": (4, 2 * m * 3 // 4, 2 * m * 3 // 4, 0) if leads else (0, 0, 0, 0),
        "ml-rd": (2, m, m, 0),
        "ml-rs": (4, m * 3 // 4, m * 3 // 4, 0),
        "ml-ring": (6, m * 3 // 4, m * 3 // 4, 0),
    }


def test_costs_are_exact_and_within_the_papers():
    one_piece, many_pieces = 1 << 16, 1 << 21
    job = run("allreduce_costs", [2] * 4, one_piece, many_pieces, env=setting(REPORT=1))
    rows = [line.split() for line in job.output.splitlines()]
    assert len(rows) == 9 * 2 * 8
    totals = defaultdict(int)
    for name, *numbers in rows:
        m, rank, steps, sealed, opened, forwarded = map(int, numbers)
        exact, bound = exact_costs(m, rank)[name], paper_bounds(m, 4, 2)[name]
        assert (sealed, opened) == exact[1:3], (name, m, rank)
        assert sealed <= bound[1] and opened <= bound[2], (name, m, rank)
        if m == one_piece:
            assert (steps, forwarded) == (exact[0], exact[3]), (name, rank)
            assert steps <= bound[0], (name, rank)
        totals["sealed"] += sealed if name != "sl-a" else 0
        totals["concealed_sent"] += forwarded

    # The netmod counts for itself. It adds only envelopes, and did not seal sl-a's data again.
    for name, payload in totals.items():
        assert payload <= int(re.search(rf"{name} (\d+)", job.errors)[1]) < payload * 1.01


def test_large_message_in_a_small_dev_shm_needs_little_memory():
    job = run("allreduce_limits", [2, 2], "one", 128 * 2**20 // 8, shm="64m")
    assert growth(job) < 16 * MIB


def test_no_algorithm_needs_memory_in_proportion():
    assert growth(run("allreduce_limits", [2, 1], "each", 24 * 2**20 // 8)) < 12 * MIB


@pytest.mark.full
def test_past_two_gibibytes():
    assert growth(run("allreduce_limits", [2, 1], "one", 2**28 + 1, timeout=600)) < 16 * MIB


@pytest.mark.parametrize("cycles", [1000, pytest.param(10000, marks=pytest.mark.full)])
def test_communicator_churn_needs_no_more_memory(cycles):
    assert growth(run("allreduce_limits", [2, 1], "churn", cycles, timeout=600)) < MIB


def test_near_the_address_limit_a_job_finishes_or_names_the_cause(cluster):
    jobs = [
        cluster.mpiexec("allreduce_limits", [2, 1], "tight", spare, check=False)
        for spare in (0, 700, 2000, 4000, 100 * MIB)
    ]
    for job in jobs:
        assert job.status == 0 or re.search("out of memory", job.errors, re.IGNORECASE), job.text
    assert jobs[0].status != 0 and jobs[-1].status == 0


@pytest.mark.parametrize("name", ["sl-a", "hear"])
def test_subgroups_in_rounds_of_sessions(name):
    job = run("session_collectives", [3, 2], env=setting(ALLREDUCE=name))
    assert job.output == "done\n"


def test_only_the_protections_make_concealed_buffers():
    """A cast or em_conceal makes one, and so would a plain pointer put in a `concealed` field."""

    def files_with(pattern):
        sources = (ROOT / "src").rglob("*.[ch]")
        return {
            path.relative_to(ROOT / "src").as_posix()
            for path in sources
            if re.search(pattern, path.read_text())
        }

    folder = "mpi/coll/encrypted/protection"
    makers = {f"{folder}/hear.c", f"{folder}/seal_once.c"}
    assert files_with(r"\(\s*(const )?(struct )?em_concealed\b[ a-z]*\*+\s*\)") == {
        "net/concealed.h",
        f"{folder}/conceal.h",
    }
    assert files_with(r"\bem_conceal\b|/conceal\.h") == makers | {f"{folder}/conceal.h"}
    assert files_with(r"(\.|->)concealed = (?!NULL)") == makers | {"mpid/sealed/send.c"}
    assert files_with(r"\bem_(runtime_)?send_concealed\b") == {
        "mpi/coll/encrypted/engine/exchange.c",
        "mpi/coll/encrypted/engine/runtime.h",
        "mpi/coll/encrypted/runtime_messages.c",
        "mpid/sealed/send.c",
        "mpid/sealed/send.h",
    }


def test_killed_job_leaves_no_shared_memory(cluster):
    def leftovers():
        listing = "ls -A /dev/shm; tail -n +2 /proc/sysvipc/shm"
        return cluster.run(["sh", "-c", listing], host="host1").output

    command = mpiexec_command("allreduce_limits", [2, 1], "forever", 0)
    shell = ["sh", "-c", 'echo running $$; exec "$0" "$@"']
    job = cluster.start(command[:-3] + shell + command[-3:])
    lines = [job.stdout.readline().split() for _ in range(6)]
    assert leftovers() != ""
    ranks = " ".join(line[1] for line in lines if len(line) == 2)
    cluster.run(["sh", "-c", f"kill -KILL {ranks}"], check=False)
    assert finish(job, check=False).status != 0
    assert leftovers() == ""


@pytest.mark.parametrize(("name", "used"), [("ML_Ring", "ml-ring"), (" sl-A\r", "sl-a")])
def test_setting_forces_an_algorithm(cluster, name, used):
    env = setting(ALLREDUCE=name, REPORT=1)
    job = cluster.mpiexec("allreduce_limits", [2, 1], "one", 9, env=env)
    assert reported(job, "calls") == f"{used} 2"


def test_report_explains_fallbacks():
    job = run("allreduce_cases", [1, 1], env=setting(REPORT=1))
    assert "mpich in place of ring (an intercommunicator) 1" in reported(job, "fallbacks")
    job = run("allreduce_property", [2, 2], 3, 500, 100, env=setting(REPORT=1), round_robin=True)
    reasons = reported(job, "fallbacks")
    assert "rs in place of ring (the operation is not commutative)" in reasons
    assert "(the operation is not commutative and a host's ranks are not consecutive)" in reasons


def test_settings_are_visible_to_mpivars():
    with Cluster(1) as cluster:
        listing = cluster.run([STAGE / "bin/mpivars"], env=setting(ALLREDUCE="ring")).output
    assert re.search(r"MPIR_CVAR_ENCRYPT_ALLREDUCE\s*=ring", listing)
    assert "MPIR_CVAR_ENCRYPT_TUNING_FILE" in listing
    assert "encrypt_coll_bytes_sealed" in listing


def write_table(cluster, name, *rules, **how):
    path = cluster.folder / name
    path.write_text(json.dumps({"version": 1, "rules": rules}, indent=2), **how)
    return path


def test_tuning_file_replaces_the_built_in_table(cluster):
    table = write_table(
        cluster,
        "table.json",
        {"max_nodes": 1, "algorithm": "rd"},
        {"max_ranks_per_node": 1, "algorithm": "rd"},
        {"operation": "integer-sum", "algorithm": "rd"},
        {"operation": "float-sum", "max_bytes": 72, "algorithm": "sl-rs"},
        {"algorithm": "ring"},
    )
    env = setting(TUNING_FILE=table, REPORT=1)
    job = cluster.mpiexec("allreduce_limits", [2, 1], "one", 9, env=env)
    assert reported(job, "calls") == "ring 1, sl-rs 1"
    assert f"table: {table}" in job.errors


def test_bad_settings_stop_the_job(cluster):
    table = write_table(cluster, "bad.json", {"algorithm": "rd"}, {"algorithm": "fast"})
    for env, message in [
        (setting(ALLREDUCE="tree"), f'MPIR_CVAR_ENCRYPT_ALLREDUCE is "tree"; use one of {NAMES}'),
        (setting(TUNING_FILE=table), f'{table}: rule 2: unknown algorithm "fast"'),
        (setting(TUNING_FILE="absent.json"), "absent.json: No such file"),
        (setting(PIECE_SIZE=5), "MPIR_CVAR_ENCRYPT_PIECE_SIZE is 5; use 64 to"),
    ]:
        job = cluster.mpiexec("allreduce_limits", [1, 1], "one", 1, env=env, check=False)
        assert job.status != 0 and message in job.errors and job.output.count("grew") == 0


def test_ranks_must_agree(cluster):
    rule = {"algorithm": "rs"}
    table = write_table(cluster, "a.json", rule)
    resaved = write_table(cluster, "b.json", rule, encoding="utf-8-sig", newline="\r\n")
    other = write_table(cluster, "c.json", {"algorithm": "rd"})
    for name, values, agrees in [
        ("ALLREDUCE", ["ml-rs", "ML_RS"], True),
        ("ALLREDUCE", ["ml-rs", "rd"], False),
        ("TUNING_FILE", [table, resaved], True),
        ("TUNING_FILE", [table, other], False),
        ("PIECE_SIZE", [0, 4096], False),
    ]:
        variable = f"MPIR_CVAR_ENCRYPT_{name}"
        first, second = (
            ["-n", 1, "-env", variable, value, program("allreduce_limits"), "one", 1]
            for value in values
        )
        job = cluster.run([STAGE / "bin/mpiexec", *first, ":", *second], check=agrees)
        assert agrees or (job.status != 0 and variable in job.errors)
