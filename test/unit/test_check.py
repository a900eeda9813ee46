"""The last lines of maint/check, on a project of one test whose other steps do nothing."""

import shutil
import sys

import pytest
from exchanging import call
from harness import ROOT

WIRETAP_TEST = """
import os, harness

def test_wiretap(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with harness.Cluster.wiretap(None):
        pass
"""
OTHER_TEST = "import pytest\n\ndef test_other():\n    pytest.skip('another reason')\n"


@pytest.mark.parametrize("test", [WIRETAP_TEST, OTHER_TEST], ids=["wiretap", "control"])
def test_a_run_that_skipped_wiretaps_says_so_at_its_end(tmp_path, test):
    for folder in "maint", "test", "build":
        (tmp_path / folder).mkdir()
    for file in "maint/check", "test/conftest.py":
        shutil.copy(ROOT / file, tmp_path / file)
    for step in "require", "build", "lint", "mpich-suite":
        (tmp_path / "maint" / step).symlink_to(shutil.which("true"))
    (tmp_path / "build/Makefile").touch()
    (tmp_path / "build/venv/bin").mkdir(parents=True)
    (python := tmp_path / "build/venv/bin/python").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'
    )
    python.chmod(0o755)
    (tmp_path / "test/test_one.py").write_text(test)
    env = {"EMPICH_BUILD": tmp_path / "build", "PYTHONPATH": ROOT / "test/support"}
    *_, warning, last = call(tmp_path / "maint/check", env=env, cwd=tmp_path).splitlines()
    assert last == "4 passed, 0 failed"
    assert ("1 wiretap tests were skipped" in warning) == (test is WIRETAP_TEST)
