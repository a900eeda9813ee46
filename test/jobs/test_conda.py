"""Adopted environments of conda-forge's real packages, across hosts."""

import os
import re
import shutil
import sys

import pytest
from environments import OVER_TCP, adopt, info_on, micromamba, snapshot
from exchanging import PHRASE, SOURCES, assert_sealed, call, tapped
from harness import ROOT, STAGE, Cluster

pytestmark = pytest.mark.full


@pytest.fixture
def env(tmp_path):
    """Each takes a gigabyte or so, unless the package cache is on the same file system."""
    yield tmp_path / "env"
    shutil.rmtree(tmp_path / "env", ignore_errors=True)


@pytest.mark.parametrize("version", ["4.3", "5.0"])
def test_mpi4py_petsc4py_and_parallel_h5py(env, version):
    micromamba("create", env, f"mpich={version}", "mpi4py", "petsc4py", "h5py=*=mpi_mpich*")
    before = snapshot(env, contents=False)
    command = env / "bin/python", "-B", SOURCES / "science.py"
    unadopted = OVER_TCP | {"LD_LIBRARY_PATH": STAGE / "lib"}
    assert PHRASE in tapped(*command, prefix=env, env=unadopted)[1]

    assert "warning" not in adopt(env)
    assert_sealed(*command, prefix=env)
    with Cluster(3) as cluster:
        job = cluster.run([env / "bin/mpiexec", "-n", 6, "-ppn", 2, *command], timeout=180)
        assert "Encrypted MPICH" in job.output
    call(env / "bin/python", "-B", "-c", "import empich._library")
    adopt("--undo", env)
    assert snapshot(env, contents=False) == before


def test_an_update_stops_jobs_until_it_is_adopted_again(env):
    micromamba("create", env, "mpich=4.3", "mpi4py")
    adopt(env)
    micromamba("install", env, "mpich=5.0")
    assert info_on(env)["verdict"] == "undone"
    command = env / "bin/python", SOURCES / "exchange.py"
    assert "an_update_has_undone" in call(env / "bin/mpiexec", "-n", 2, "true", check=False)
    assert "no longer ours" in call(*command, check=False)
    assert "no longer ours" in call("micromamba", "run", "--prefix", env, "true")

    adopt(env)
    assert_sealed(*command, prefix=env)
    adopt("--undo", env)
    assert len(list(env.glob("lib/libmpi.so.12.*"))) == 1
    assert "Version:      5.0" in call(env / "bin/mpiexec", "-n", 2, *command)

    adopt(env)
    micromamba("remove", env, "mpich")
    adopt("--undo", env)
    assert not [*env.glob("bin/*mpi*"), *env.glob("lib/libmpi*")]


def test_the_wrappers_with_condas_compilers(env, tmp_path):
    micromamba("create", env, "mpich", "c-compiler", "cxx-compiler", "fortran-compiler")
    path = {"PATH": f"{env}/bin:{os.environ['PATH']}"}
    assert str(env) in call("gcc", "-print-sysroot", env=path)
    for prefix in STAGE, env:
        for wrapper, source in ("mpicc", "c"), ("mpicxx", "c"), ("mpifort", "f90"):
            command = prefix / "bin" / wrapper, SOURCES / f"exchange.{source}"
            assert call(*command, "-o", tmp_path / "a.out", env=path) == ""
            assert_sealed(tmp_path / "a.out", prefix=prefix)
        adopt(env)
    flags = call(env / "bin/mpicc", "-show-link-info", env=path).split()
    assert call("gcc", SOURCES / "exchange.c", *flags, cwd=tmp_path, env=path) == ""


def test_the_manuals_commands(cluster, env):
    micromamba("create", env, "mpich", "mpi4py")
    shutil.copy(SOURCES / "exchange.py", cluster.folder / "app.py")
    page = (ROOT / "docs/conda.md").read_text().replace("node1,node2", "host1,host2")
    conda, venv = (
        "\n".join(re.findall(r"^\$ (.*)", section, re.M))
        for section in page.split("\n## ")
        if section.startswith(("conda\n", "venv\n"))
    )
    path = {"PATH": f"{STAGE}/bin:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    # The simulated hosts reach no package index.
    install, venv = venv.split("empich adopt", 1)
    call("bash", "-ec", install, cwd=cluster.folder, env=path)
    for script in (
        f'eval "$(micromamba shell activate -s bash -p {env})"\n' + conda.split("\n", 1)[1],
        f". myenv/bin/activate\nempich adopt{venv}",
    ):
        output = cluster.run(["bash", "-ec", script], env=path).output
        assert "is adopted" in output and "ch4:sealed" in output
