"""The built-in table against the cost model and the paper, and what the reader makes of files."""

import json
import math
import re
import subprocess

import pytest
from harness import ROOT, program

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
    command = [program("allreduce_limits"), "one", "1"]
    env = {"MPIR_CVAR_ENCRYPT_TUNING_FILE": str(path)}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=30, check=False)


def table(*rules):
    return json.dumps({"version": 1, "rules": rules}).encode()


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
