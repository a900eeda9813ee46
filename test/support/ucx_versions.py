"""The versions of UCX under test: the machine's own, and conda-forge's newest.

One build runs on both, as it loads UCX at run time. The newest is fetched once into the build's
cache; delete it there to get a later one.
"""

import shutil
import subprocess

import pytest
from harness import BUILD, locked

VERSIONS = ["system", "newest"]

# Where the build keeps what it fetches.
CACHE = (BUILD / "stock").resolve().parent


def install_newest(prefix):
    if not shutil.which("micromamba"):
        pytest.skip("the newest UCX was not tested: micromamba is not on the path")
    shutil.rmtree(prefix, ignore_errors=True)
    options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
    subprocess.run(["micromamba", "create", *options, "--prefix", prefix, "ucx"], check=True)
    (prefix / "installed").touch()


def newest_libraries():
    prefix = CACHE / "newest-ucx"
    with locked(CACHE / "newest-ucx.lock"):
        if not (prefix / "installed").exists():
            install_newest(prefix)
    assert (prefix / "lib/libucp.so.0").exists()
    return prefix / "lib"


def use_ucx(version):
    """The settings that select one of VERSIONS."""
    return {"LD_LIBRARY_PATH": newest_libraries()} if version == "newest" else {}
