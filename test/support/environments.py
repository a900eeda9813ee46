"""For tests of `empich adopt`: what an environment holds, and real ones from conda-forge."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from exchanging import call
from harness import STAGE

EMPICH = STAGE / "bin/empich"
# Makes the MPICH of conda-forge or the wheel use sockets, which a wiretap sees.
OVER_TCP = {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}


def snapshot(folder, contents=True):
    """All that an undo must bring back. The inode shows that a hard link is still one."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            status = path.lstat()
            facts = [status.st_mode, status.st_ino]
            if path.is_symlink():
                facts.append(path.readlink())
            elif path.is_file():
                facts += [status.st_mtime_ns, status.st_nlink, status.st_size]
                facts.append(contents and hashlib.sha1(path.read_bytes()).digest())
            found[str(path.relative_to(folder))] = facts
    return found


def adopt(*arguments, **how):
    return call(EMPICH, "adopt", *arguments, **how)


def info_on(folder):
    """Checks that the text, the JSON and the exit status agree, and returns the JSON."""
    text, as_json = (
        subprocess.run([EMPICH, "info", "-f", form, folder], capture_output=True, text=True)
        for form in ("text", "json")
    )
    info = json.loads(as_json.stdout)
    assert info["adopted"] == (info["verdict"] == "adopted")
    assert text.returncode == as_json.returncode == (0 if info["adopted"] else 1)
    assert all(line in text.stdout + text.stderr for line in [info["message"], *info["problems"]])
    return info


def micromamba(command, prefix, *arguments):
    if not shutil.which("micromamba"):
        pytest.skip("conda-forge's packages were not tested: micromamba is not on the path")
    channel = [] if command == "remove" else ["--override-channels", "--channel", "conda-forge"]
    return call("micromamba", command, "--yes", *channel, "--prefix", prefix, *arguments)
