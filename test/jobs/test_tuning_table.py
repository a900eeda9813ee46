"""The built-in table against the cost model and the paper, and what is made of files and settings."""

import json
import math
import re

import pytest
from algorithms import SETTING, start_alone
from harness import ROOT, STAGE, program

DATA = ROOT / "test/data"

# Microseconds: a step, a byte through one leader, hearing from a neighbour, and reducing a byte.
STEP, BYTE, NEIGHBOUR, REDUCE = 3, 0.002, 0.3, 0.0001

# Gavahi et al., Tables III and V: (nodes, ranks per node) and the winner's family at each size.
SINGLE, DOUBLING, SCATTERING = "sl-rd", "ml-rd", "ml-rs"
PAPER = {
    (8, 16): {SINGLE: [4, 64, 512], DOUBLING: [2**10, 2**13, 2**15], SCATTERING: [2**16, 2**22]},
    (16, 64): {SINGLE: [4, 128, 2048], DOUBLING: [2**13, 2**17], SCATTERING: [2**18, 2**22]},
}


def model(m, nodes, local):
    steps, share, neighbours = math.log2(nodes), m / local, NEIGHBOUR * (local - 1)
    scattered = (nodes - 1) / nodes
    return {
        SINGLE: steps * (STEP + m * BYTE) + REDUCE * m * (math.log2(local) + steps),
        DOUBLING: neighbours + steps * (STEP + share * BYTE) + REDUCE * share * (steps + local - 1),
        SCATTERING: neighbours
        + 2 * (steps * STEP + share * scattered * BYTE)
        + REDUCE * share * (scattered + local - 1),
    }


def built_in_choice(m, nodes, local):
    source = (ROOT / "src/mpi/coll/encrypted/tuning/table_builtin.c").read_text()
    rules = json.loads(re.search(r"= JSON\((.*)\);", source, re.DOTALL)[1])["rules"]
    call = {"max_bytes": m, "max_nodes": nodes, "max_ranks_per_node": local}
    return next(r for r in rules if all(v <= r.get(k, v) for k, v in call.items()))["algorithm"]


@pytest.mark.parametrize("layout", PAPER)
def test_model_and_table_pick_the_papers_winners(layout):
    for winner, sizes in PAPER[layout].items():
        for m in sizes:
            costs = model(m, *layout)
            assert min(costs, key=costs.get) == built_in_choice(m, *layout) == winner, m


def test_table_follows_the_model_on_large_nodes():
    for nodes in (2, 4, 8, 16, 64, 256):
        for local in (8, 16, 32, 64, 128):
            for m in (2**k for k in range(2, 27)):
                costs = model(m, nodes, local)
                chosen = costs[built_in_choice(m, nodes, local)]
                assert chosen < 1.5 * min(costs.values()), (m, nodes, local)


def load(path):
    return start_alone(MPIR_CVAR_ENCRYPT_TUNING_FILE=str(path))


def table(*rules, version=1):
    return json.dumps({"version": version, "rules": rules}).encode()


ANY = {"algorithm": "rd"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1, column 1: not valid JSON: it ends too early"),
        (b'{"version": 1,\n "rules": [}', "line 2, column 12: not valid JSON"),
        (table(ANY) + b"\n{}", "line 2, column 1: not valid JSON: there is more text"),
        (table(ANY).decode().encode("utf-16"), "save it as UTF-8"),
        (b" " * 2**20 + table(ANY), "larger than the limit"),
        (b"[]", 'must be an object with "version" and "rules"'),
        (b'{"version": 3, "tree": {}}', '"version" is 3, and this release reads versions 1 to 2'),
        (b'{"rules": []}', '"version" is missing'),
        (table(), '"rules" must be a list of at least one rule'),
        (table("rd"), "rule 1: it must be an object"),
        (table({}), 'rule 1: it needs an "algorithm"'),
        (table(ANY, ANY | {"max_byte": 1}), 'rule 2: unknown key "max_byte"'),
        (table(ANY | {"max_bytes": "1K"}, ANY), 'rule 1: max_bytes is "1K"; it must be a whole'),
        (table(ANY | {"max_nodes": -1}, ANY), "rule 1: max_nodes is -1"),
        (table(ANY | {"operation": "\033[2J"}, ANY), r'rule 1: unknown operation "\u001b[2J"'),
        (table(ANY | {"max_nodes": 4}), "rule 1: the last rule must fit every call"),
        (table(ANY | {"collective": "allreduce"}), 'names a collective, so "version" must be 2'),
        (
            table({"algorithm": "chain"}, version=2),
            'algorithm "chain"; for allreduce, use one of rd',
        ),
        (table(ANY | {"collective": "scan"}, version=2), 'algorithm "rd"; for scan, use one of'),
        (table({"collective": "scan"}, version=2), 'it needs an "algorithm", one of sl-rd'),
        (table(ANY | {"collective": "gatherv"}, version=2), 'collective "gatherv"; use one of all'),
        (table(ANY, ANY | {"collective": ["scan"]}, version=2), "rule 2: unknown collective ["),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_table_is_refused_with_file_place_and_cause(tmp_path, content, message):
    path = tmp_path / "table.json"
    path.write_bytes(content)
    job = load(path)
    assert job.returncode != 0
    assert f"{path}: " in job.stderr
    assert message in job.stderr


def test_table_as_people_save_it(tmp_path):
    text = (
        '\ufeff\r\n{"Version": 1, "comment": "é",\r\n"RULES": [{"Algorithm": " ML_RS"},]}\r\n\r\n'
    )
    (tmp_path / "table.json").write_bytes(text.encode())
    assert load(tmp_path / "table.json").returncode == 0


def allreduce_algorithms(cluster, sample, layout, *options):
    env = {"MPIR_CVAR_ENCRYPT_TUNING_FILE": DATA / sample, "MPIR_CVAR_ENCRYPT_REPORT": 1}
    words = ["bench", "--time", "0.0001", *options, "allreduce"]
    job = cluster.mpiexec(STAGE / "bin/empich", layout, *words, env=env)
    calls = re.search(r"allreduce calls: (.*)", job.errors)[1]
    return set(re.findall(r"([-a-z]+) \d+", calls))


def messages(cluster, env, *cases):
    """Between two hosts of two ranks, for each collective, setting and size of a block."""
    words = [word for case in cases for word in case]
    cluster.mpiexec("collective_costs", [2, 2], 0, *words, env=env)
    ranks = [(cluster.folder / f"costs.{rank}").read_text().splitlines() for rank in range(4)]
    return [sum(int(line.split()[2]) for line in lines) for lines in zip(*ranks, strict=True)]


def test_a_stored_table_of_version_1_keeps_its_meaning(cluster):
    for layout, size, kind, expected in [
        ([2, 2], 400, "double", {"ring"}),
        ([2, 2], 408, "double", {"sl-a"}),
        ([2, 2], 408, "int", {"hear"}),
        ([3, 2], 16384, "double", {"sl-rd"}),
        ([3, 2], 16392, "double", {"ml-rd"}),
    ]:
        used = allreduce_algorithms(cluster, "table-format-1.json", layout, "-s", size, "-t", kind)
        assert used == expected, (layout, size, kind)

    cases = [(name, "", size) for name in ("alltoall", "scan", "gather") for size in (8, 1 << 18)]
    env = {"MPIR_CVAR_ENCRYPT_TUNING_FILE": DATA / "table-format-1.json"}
    assert messages(cluster, env, *cases) == messages(cluster, {}, *cases)


def test_a_stored_table_of_version_2_keeps_its_meaning(cluster):
    env = {"MPIR_CVAR_ENCRYPT_TUNING_FILE": DATA / "table-format-2.json"}
    cases = [(name, "", size) for name in ("alltoall", "alltoallv") for size in (600, 604)]
    assert messages(cluster, env, *cases) == [2, 8, 2, 10]
    assert messages(cluster, env, ("gather", "", 8), ("gatherv", "", 8)) == [2, 2]
    assert "ring" in allreduce_algorithms(cluster, "table-format-2.json", [2, 2], "-s", 64)


def test_the_setting_overrides_the_table_and_may_be_written_between_calls(cluster):
    env = {"MPIR_CVAR_ENCRYPT_TUNING_FILE": DATA / "table-format-2.json"}
    values = "alltoall=direct", "", " ,Scan=CHAIN, AllToAll = Single_Copy\r", "alltoall=auto"
    assert messages(cluster, env, *(("alltoall", value, 8) for value in values)) == [8, 2, 8, 2]

    job = cluster.mpiexec("collective_costs", [1, 1], 0, "scan", "scan=fast", 8, check=False)
    assert job.status != 0 and 'gives scan the algorithm "fast"' in job.errors


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("direct", 'names "direct"; write COLLECTIVE=ALGORITHM with commas between, for allgather'),
        ("gatherv=direct", 'names "gatherv"'),
        ("gather", 'gives gather the algorithm ""; use one of auto, bundled'),
        ("gather=direct,scan=direct", 'gives scan the algorithm "direct"'),
        ("gather=direct scan=chain", 'gives gather the algorithm "direct scan=chain"'),
        ("allreduce=rd", "set MPIR_CVAR_ENCRYPT_ALLREDUCE for that"),
        ("gather=" + "x" * 200, 'gives gather the algorithm "xxx'),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_setting_is_refused_with_its_cause(value, message):
    job = start_alone(**{SETTING: value})
    assert job.returncode != 0 and SETTING in job.stderr and message in job.stderr


@pytest.mark.parametrize(
    ("other", "agrees"),
    [("SCAN=chain, bcast=auto, gather=direct,", True), ("gather=direct", False), ("", False)],
)
def test_ranks_must_force_the_same_algorithms(cluster, other, agrees):
    first, second = (
        ["-n", 1, "-env", SETTING, value, program("allreduce_limits"), "one", 1]
        for value in ("gather=direct,scan=chain", other)
    )
    job = cluster.run([STAGE / "bin/mpiexec", *first, ":", *second], check=agrees)
    assert agrees or (job.status != 0 and SETTING in job.errors)
