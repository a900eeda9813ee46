"""The manual is true: its commands run, its links lead somewhere and it lists every setting."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from exchanging import SOURCES, call
from harness import BUILD, ROOT, STAGE

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Commands that are this test run itself, or that another test runs.
ELSEWHERE = re.compile(
    r"maint/(check|build|lint|mpich-suite)|build/venv/bin/python -m pytest"
    r"|maint/demo|autoreconf|\./configure|make( -j8| check| install)"  # test_install.py
    r"|maint/bench"  # test_bench.py
    r"|srun"  # test_slurm.py
)


def commands_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line for line in lines if not ELSEWHERE.match(line)]


@pytest.fixture
def checkout(cluster):
    """A reader's folder, with the programs that the pages take for granted."""
    for name, target in (("maint", ROOT / "maint"), ("examples", ROOT / "examples")):
        (cluster.folder / name).symlink_to(target)
    (cluster.folder / "build").symlink_to(BUILD)
    (cluster.folder / "PREFIX").symlink_to(STAGE)
    shutil.copy(ROOT / "examples/allreduce.c", cluster.folder / "app.c")
    shutil.copy(SOURCES / "exchange.py", cluster.folder / "app.py")
    call(STAGE / "bin/mpicc", "app.c", "-o", "program", cwd=cluster.folder)
    return cluster


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands_of(page)], ids=lambda p: p.name
)
def test_the_commands_run(checkout, page):
    script = "\n".join(commands_of(page)).replace("node1,node2", "host1,host2")
    env = {
        "PATH": f"{STAGE}/bin:{Path(sys.executable).parent}:{checkout.env['PATH']}",
        "HOME": checkout.folder,
        "EMPICH_BUILD": BUILD,
        "UCX_TLS": "tcp",
        "MPIR_CVAR_ENCRYPT_UCX_TCP": 1,
    }
    job = checkout.run(["bash", "-ec", script], env=env, timeout=300)
    assert "with 0 wrong elements" in job.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / (target or page.name)).read_text()
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors


def test_every_setting_is_listed_and_none_is_invented():
    def names(text):
        return set(re.findall(r"MPIR_CVAR_ENCRYPT_[A-Z][A-Z_]+", text))

    real = names(call(STAGE / "bin/mpivars"))
    assert names((ROOT / "docs/settings.md").read_text()) == real
    assert names("".join(page.read_text() for page in PAGES)) == real
