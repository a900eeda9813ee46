"""The EMPICH_Bfv calls from C and Python, and the MNIST example."""

import re

import pytest
from exchanging import call
from harness import ROOT, STAGE, Cluster, program
from parties import python
from seal_files import COMPRESSIONS, bfv, body_of, repack

MPIEXEC = STAGE / "bin/mpiexec"


def linked(name):
    return program(name, flags=["-lempich"])


@pytest.mark.parametrize("layout", [[1], [2, 1], pytest.param([4, 3], marks=pytest.mark.full)])
def test_operations_are_right_and_alike_in_every_layout(layout):
    with Cluster(len(layout)) as cluster:
        job = cluster.mpiexec(linked("bfv_calls"), layout, "operations", timeout=300)
        assert job.output == "done\n"
        results = {path.name: path.read_bytes() for path in cluster.folder.glob("*-?-?")}
    assert len(results) == 3 * 2 * 9
    assert all(data == results[re.sub("^[a-z]+", "whole", name)] for name, data in results.items())


def test_mistakes_fail_on_every_rank_and_do_no_harm(cluster):
    assert cluster.mpiexec(linked("bfv_calls"), [1, 1], "mistakes").output == "done\n"


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_the_secret_key_is_only_in_rank_0_s_secret_memory(tmp_path, compression):
    bfv(tmp_path, "keygen", "--degree", 4096, ".")
    stored = (tmp_path / "secret-key").read_bytes()
    (tmp_path / "secret-key").write_bytes(repack(stored, compression))
    sample = bytes(byte ^ 0xFF for byte in body_of(stored)[-800:-784])
    shown = call(MPIEXEC, "-n", 2, linked("bfv_secret_key"), sample.hex(), cwd=tmp_path)
    assert set(shown.splitlines()) == {
        "loaded: rank 0, secret memory",
        "used: rank 0, secret memory",
        "control: rank 0, ordinary memory",
        "control: rank 1, ordinary memory",
    }


def test_python(cluster):
    script = python(ROOT / "test/jobs/programs/bfv_python.py")
    job = cluster.run([MPIEXEC, "-hosts", "host1,host2", "-n", 2, *script], timeout=120)
    assert job.output == "done\n"


def test_the_page_s_programs_run(tmp_path):
    page = (ROOT / "docs/bfv.md").read_text()
    for language in "c", "python":
        source = re.search(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]
        (tmp_path / f"page.{language}").write_text(source)
    call(STAGE / "bin/mpicc", "-Wall", "-Werror", "page.c", "-lempich", cwd=tmp_path)
    assert call(MPIEXEC, "-n", 2, "./a.out", cwd=tmp_path) == "1 4 9\n"
    assert call(MPIEXEC, "-n", 2, *python("page.python"), cwd=tmp_path) == "[ 2  5 10]\n"


def test_encrypted_digits_get_the_answers_of_the_network_in_the_clear():
    shown = call(ROOT / "maint/demo", "bfv", timeout=900)
    assert "decrypted 50000 scores" in shown and "\n0 differ from" in shown
    assert float(re.search(r"It reads ([\d.]+)%", shown)[1]) > 95
