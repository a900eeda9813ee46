"""maint/patch, on a stand-in for MPICH's tree."""

import os
import shutil

import pytest
from exchanging import call
from harness import ROOT

LINES = "".join(f"line {number}\n" for number in range(40))


@pytest.fixture
def root(tmp_path):
    for folder in "maint", "patches", "build/mpich/pristine", "build/mpich/src":
        (tmp_path / folder).mkdir(parents=True)
        if "mpich" in folder:
            for name in "a.c", "b.c":
                (tmp_path / folder / name).write_text(LINES)
    shutil.copy(ROOT / "maint/patch", tmp_path / "maint")
    return tmp_path


def patch(root, *arguments, check=True):
    return call(root / "maint/patch", *arguments, env={"EMPICH_BUILD": root / "build"}, check=check)


def edit(root, name, old, new, into=None):
    file = root / "build/mpich/src" / name
    file.write_text(file.read_text().replace(f"{old}\n", f"{new}\n"))
    if into:
        target = root / "patches" / into
        if not target.exists():
            target.write_text("Why.\n\n")
        patch(root, "refresh", target)
    return file


def test_refreshing_an_early_patch_leaves_later_ones_alone(root):
    edit(root, "a.c", "line 5", "five", into="1.patch")
    edit(root, "a.c", "line 30", "thirty", into="2.patch")
    edit(root, "a.c", "five", "FIVE", into="1.patch")
    first = (root / "patches/1.patch").read_text()
    assert first.startswith("Why.\n\n--- a/a.c\n") and "+FIVE" in first and "thirty" not in first


def test_only_changed_files_are_touched(root):
    a = edit(root, "a.c", "line 5", "five", into="1.patch")
    b = edit(root, "b.c", "line 5", "five", into="2.patch")
    os.utime(a, (1, 1))
    (root / "patches/2.patch").unlink()
    patch(root, "apply")
    assert a.stat().st_mtime == 1 and b.read_text() == LINES


def test_an_unsaved_edit_is_not_overwritten(root):
    edit(root, "a.c", "line 5", "five", into="1.patch")
    file = edit(root, "a.c", "line 30", "unsaved")
    (root / "patches/1.patch").unlink()
    assert "edits that no patch holds" in patch(root, "apply", check=False)
    assert "unsaved" in file.read_text()


def test_generated_files_stay_out_of_patches(root):
    for tree, text in ("pristine", "as shipped\n"), ("src", "generated again\n"):
        folder = root / "build/mpich" / tree / "src/binding/c"
        folder.mkdir(parents=True)
        (folder / "c_binding.c").write_text(text)
    edit(root, "a.c", "line 5", "five", into="1.patch")
    assert "c_binding" not in (root / "patches/1.patch").read_text()
