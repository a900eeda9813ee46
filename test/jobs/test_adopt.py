"""`empich adopt` and `empich info ENV`, on small environments. test_conda.py has real ones."""

import fcntl
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from environments import EMPICH, OVER_TCP, adopt, info_on, snapshot
from exchanging import PHRASE, SOURCES, assert_sealed, call, tapped
from harness import ROOT, STAGE, STOCK, Cluster

NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": 1}
LIBRARY = "lib/libmpi.so.12.5.2"
PACKAGE = {
    "bin/mpiexec.hydra": "bin/mpiexec.hydra",
    "bin/hydra_pmi_proxy": "bin/hydra_pmi_proxy",
    "bin/hydra_nameserver": "bin/hydra_nameserver",
    "bin/mpicc": "bin/mpicc",
    "include/mpi.h": "include/mpi.h",
    LIBRARY: "lib/libmpi.so.12",
}
PACKAGE_LINKS = {
    "bin/mpiexec": "mpiexec.hydra",
    "lib/libmpi.so": Path(LIBRARY).name,
    "lib/libmpi.so.12": Path(LIBRARY).name,
}


def install(cache, env):
    """As conda does: by hard links, after unlinking what is there."""
    for name in [*PACKAGE, *PACKAGE_LINKS]:
        (env / name).parent.mkdir(exist_ok=True)
        (env / name).unlink(missing_ok=True)
        if name in PACKAGE:
            (env / name).hardlink_to(cache / name)
        else:
            (env / name).symlink_to(PACKAGE_LINKS[name])


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Stock MPICH as a package, and a program with the RPATH of conda-forge's."""
    folder = tmp_path_factory.mktemp("pkgs")
    for name, source in PACKAGE.items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(STOCK / source, folder / name)
    call("strip", folder / LIBRARY)
    rpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib"
    source = f"-I{STOCK}/include", SOURCES / "exchange.c"
    call("gcc", *source, folder / LIBRARY, rpath, "-o", folder / "exchange")
    return folder


@pytest.fixture
def env(cache, tmp_path):
    folder = tmp_path / "env"
    for inner in "conda-meta", "lib/python3.12/site-packages":
        (folder / inner).mkdir(parents=True)
    (folder / "lib/python3.1").symlink_to("python3.12")
    install(cache, folder)
    shutil.copy(cache / "exchange", folder / "bin")
    return folder


def add_library(path, code, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    options = "-w", "-shared", "-fPIC", f"-Wl,--no-as-needed,-soname,{path.name}"
    call("gcc", *options, *flags, "-x", "c", "-", "-o", path, input=code)
    return path


def activation(env):
    script = env / "etc/conda/activate.d/empich.sh"
    return call("sh", "-c", '. "$0"', script, env={"CONDA_PREFIX": env})


def test_adoption_seals_what_the_library_path_cannot_and_undo_is_exact(cache, env):
    before, cached = snapshot(env), snapshot(cache)
    program = env / "bin/exchange"
    assert PHRASE in tapped(program, prefix=env, env={"LD_LIBRARY_PATH": STAGE / "lib"})[1]
    assert info_on(env)["verdict"] == "not-adopted"
    assert "empich adopt" in call(EMPICH, "info", program, check=False)

    assert f"from {STAGE}" in adopt(env)
    assert_sealed(program, prefix=env)
    assert "would run encrypted" in call(env / "bin/empich", "info", program)
    assert info_on(env)["installation"] == str(STAGE)
    assert "withdrawn" in call(env / "bin/hydra_nameserver", check=False)
    assert activation(env) == ""
    assert snapshot(cache) == cached
    links = {name: facts for name, facts in snapshot(env).items() if ".empich" not in name}
    call(env / "bin/empich", "adopt", ".", cwd=env)
    assert links.items() <= snapshot(env).items()

    assert "sends plaintext" in adopt("--undo", env)
    assert "nothing to undo" in adopt("--undo", env)
    assert (snapshot(env), snapshot(cache)) == (before, cached)


def test_the_wrappers_find_libempich_and_the_environments_libraries(env, tmp_path):
    add_library(env / "lib/libanswer.so", "int answer(void) { return 42; }")
    (env / "include/answer.h").write_text("int answer(void);\n")
    adopt(env)
    code = "#include <answer.h>\n#include <empich.h>\nint main(void) { return answer() != 42; }"
    link = "-Wl,--no-as-needed", "-lanswer", "-lempich", "-o", tmp_path / "a.out"
    call(env / "bin/mpicc", "-x", "c", "-", *link, input=code)
    call(tmp_path / "a.out")
    for lent in "lib/libempich.so.1", "include/empich/bfv.h", "lib/pkgconfig/empich.pc":
        assert (env / lent).samefile(STAGE / lent)


def test_an_update_is_noticed_and_leaves_no_plaintext(cache, env):
    adopt(env)
    install(cache, env)
    info = info_on(env)
    assert (
        info["verdict"] == "undone" and "bin/mpiexec is not Encrypted MPICH's" in info["problems"]
    )
    assert "no longer ours" in activation(env)
    with Cluster(2) as cluster:
        job = cluster.run([env / "bin/mpiexec", "-n", 2, env / "bin/exchange"], check=False)
        assert job.status != 0 and "Encrypted MPICH" in job.errors
        # conda's own mpiexec reads this file unasked.
        command = [env / "bin/mpiexec", "-configfile", env / "etc/mpiexec.hydra.conf"]
        assert "an_update_has_undone" in cluster.run(command, check=False).errors

    adopt(env)
    assert_sealed(env / "bin/exchange", prefix=env)
    adopt("--undo", env)
    assert (env / "lib/libmpi.so").samefile(cache / LIBRARY) and not (env / ".empich").exists()


@pytest.mark.parametrize("repeated", [False, True])
def test_undo_keeps_what_a_package_manager_has_done(env, repeated):
    (own := env / "bin/mpirun").write_text("the user's own script")
    adopt(env)
    for name in [*PACKAGE, *PACKAGE_LINKS]:
        (env / name).unlink()
    (env / "bin/mpicc").write_text("newer")
    (env / "etc/conda/activate.d/other.sh").touch()
    if repeated:
        adopt(env)
    adopt("--undo", env)
    left = {str(path.relative_to(env)) for path in env.rglob("*") if not path.is_dir()}
    assert left == {"bin/exchange", "bin/mpicc", "bin/mpirun", "etc/conda/activate.d/other.sh"}
    assert ((env / "bin/mpicc").read_text(), own.read_text()) == ("newer", "the user's own script")


def test_a_file_that_was_saved_just_before_an_interruption_stays_away(env):
    adopt(env)
    (env / LIBRARY).unlink()
    record = env / ".empich/record.json"
    record.write_text(record.read_text().replace("true", "false"))
    adopt(env)
    assert (env / LIBRARY).samefile(STAGE / "lib/libmpi.so.12")


EVERY_STEP = [pytest.param(f, 1, marks=pytest.mark.full) for f in ("signal=KILL", "error=EIO")]


@pytest.mark.parametrize("undoing", [False, True], ids=["adopt", "undo"])
@pytest.mark.parametrize(("fault", "stride"), [("signal=KILL", 11), *EVERY_STEP])
def test_it_may_stop_at_any_step(env, undoing, fault, stride):
    before = snapshot(env, contents=False)
    seen = set()
    for calls in "rename", "symlink", "mkdir", "unlink", "rmdir", "fsync":
        for count in itertools.count(1, stride):
            if undoing:
                adopt(env)
            tracer = ["strace", f"--trace=/^{calls}", f"--inject=/^{calls}:{fault}:when={count}"]
            command = [*tracer, EMPICH, "adopt", *["--undo"] * undoing, env]
            done = subprocess.run(command, capture_output=True, text=True)
            verdict = info_on(env)["verdict"]
            seen.add(verdict)
            if done.returncode == 0:
                assert verdict == ("not-adopted" if undoing else "adopted")
            if count % 2:
                adopt(env)
                assert info_on(env)["adopted"]
            adopt("--undo", env)
            assert snapshot(env, contents=False) == before, (calls, count)
            if "INJECTED" not in done.stderr and "SIGKILL" not in done.stderr:
                break
    assert seen == {"not-adopted", "interrupted", "adopted"}


def test_a_missing_symbol_stops_it_before_any_change(env):
    wanted = "MPI_From_the_future", "mpix_later_", "__mpi_f08_MOD_later", "_ZN3MPI5LaterEv"
    code = "".join(f"{name}();" for name in wanted)
    add_library(env / "lib/libnew.so.1", f"f() {{ {code} MPI_Init(); }}", env / LIBRARY)
    module = "lib/python3.12/site-packages/no links.so"
    add_library(env / module, "f() { MPIX_Op_create_x(); }")
    before = snapshot(env)
    said = adopt(env, check=False)
    assert all(f"lib/libnew.so.1 imports {name}, which" in said for name in wanted)
    assert f"{module} imports MPIX_Op_create_x" in said and "MPI_Init" not in said
    assert "nothing was changed" in said and snapshot(env) == before


def test_what_only_looks_missing_does_not(env, tmp_path):
    add_library(env / "lib/libpetsc.so", "int MPIU_SUM;")
    weak = "void MPI_Later() __attribute__((weak)); extern int MPIU_SUM;"
    calls = "f() { MPI_Later(MPIU_SUM); MPI_Comm_toint(); mpi_init_(); }"
    add_library(env / "lib/libuser.so", weak + calls, env / LIBRARY)
    add_library(env / "lib/libnumbers.so", "f() { mpi_add(); }")
    add_library(env / "lib/libblacs_openmpi.so", "f() { ompi_thing(); MPIX_Open_mpis_own(); }")
    (env / "envs/other/conda-meta").mkdir(parents=True)
    for folder in "pkgs/mpich", "envs/other":
        add_library(env / folder / "libmpi.so.12", "PMPI_Send() {}")
    (env / "lib/empty.so").touch()
    (env / "lib/cut.so").write_bytes((env / "bin/exchange").read_bytes()[:200])
    (env / "lib/gone.so").symlink_to("/no such file")
    os.mkfifo(tmp_path / "pipe")
    (env / "lib/pipe.so").symlink_to(tmp_path / "pipe")
    assert "warning" not in adopt(env)


def test_other_mpis(env, tmp_path):
    outside = add_library(tmp_path / "libmpi.so.40", "PMPI_Send() {}")
    add_library(env / "lib/plugin.so", "f() { MPI_Open_mpis_own(); }", outside)
    add_library(env / "lib/built.so", "", env / LIBRARY, f"-Wl,-rpath,$ORIGIN:{STOCK}/lib")
    said = adopt(env)
    assert "warning: lib/plugin.so needs libmpi.so.40" in said
    assert f"warning: lib/built.so may load the plaintext {STOCK}/lib/libmpi.so.12" in said

    shutil.copy(outside, env / "lib")
    add_library(env / "lib/standard.so", "", add_library(tmp_path / "libmpi_abi.so.1", ""))
    info = info_on(env)
    assert (info["verdict"], len(info["problems"])) == ("unfit", 2)
    said = adopt(env, check=False)
    assert "lib/libmpi.so.40 holds another MPI" in said and "standard ABI of MPI 5" in said


def test_what_it_refuses(env, tmp_path):
    for folder in tmp_path, tmp_path / "name-of-an-environment":
        assert "$CONDA_PREFIX" in adopt(folder, check=False)
    assert info_on(tmp_path)["verdict"] == "unknown"

    (env / "include").rename(tmp_path / "shared")
    (env / "include").symlink_to(tmp_path / "shared")
    before = snapshot(tmp_path)
    assert "include is a link" in adopt(env, check=False)
    holder = os.open(env, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    assert "another 'empich adopt'" in adopt(env, check=False)
    os.close(holder)
    assert snapshot(tmp_path) == before


def test_a_record_of_format_1_and_damaged_ones(tmp_path):
    env = tmp_path / 'an "env" [*] é'
    for folder in "conda-meta", "bin", "include", ".empich/saved/bin":
        (env / folder).mkdir(parents=True)
    (env / ".empich/saved/bin/mpiexec").write_text("original")
    for name in "bin/mpiexec", "include/mpi.h":
        (env / name).symlink_to(f"../.empich/installation/{name}")
    sample = (ROOT / "test/data/adoption-1.json").read_text()
    assert "cannot read" in adopt("--undo", env, check=False)
    for text, complaint in [
        (sample[:40], "is damaged"),
        (sample.replace("include/mpi.h", "bin/../../outside"), "is damaged"),
        (sample.replace('"format":1', '"format":2'), "newer empich"),
    ]:
        (env / ".empich/record.json").write_text(text)
        before = snapshot(env)
        assert all(complaint in adopt(*undo, env, check=False) for undo in ([], ["--undo"]))
        assert complaint in info_on(env)["message"] and snapshot(env) == before

    (env / ".empich/record.json").write_text(sample)
    adopt(env)
    assert info_on(env)["adopted"]
    adopt("--undo", env)
    assert snapshot(env).keys() == {"conda-meta", "bin", "bin/mpiexec"}
    assert (env / "bin/mpiexec").read_text() == "original"


def test_another_installation_and_its_loss(env, tmp_path):
    before = snapshot(env)
    call(ROOT / "maint/copy-stage", STAGE, tmp_path / "other")
    adopt(env)
    assert "is an adopted environment" in call(ROOT / "maint/copy-stage", STAGE, env, check=False)
    call("sh", "-c", 'umask 077; "$0" adopt "$1"', tmp_path / "other/bin/empich", env)
    assert (env / "bin/mpiexec").resolve() == tmp_path / "other/bin/mpiexec.hydra"
    assert (env / ".empich/guards/empich.pth").stat().st_mode & 0o44 == env.stat().st_mode & 0o44
    shutil.rmtree(tmp_path / "other")
    assert info_on(env)["verdict"] == "orphaned" and "no longer ours" in activation(env)
    adopt("--undo", env)
    assert snapshot(env) == before


def test_a_venv_with_the_mpich_wheel(tmp_path):
    env, script = tmp_path / "venv", SOURCES / "exchange.py"
    python = env / "bin/python"
    call(sys.executable, "-m", "venv", "--without-pip", env)
    pip = sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"
    call(*pip, "mpich==5.0.2", "mpi4py==4.1.1", env=NO_BYTECODE)
    assert PHRASE in tapped(python, "-B", script, prefix=env, env=OVER_TCP)[1]

    assert "warning" not in adopt(env)
    assert_sealed(python, "-B", script, prefix=env)
    found = "import importlib.util as u; print(u.find_spec('empich').origin)"
    assert Path(call(python, "-c", found).strip()).samefile(STAGE / "lib/python/empich/__init__.py")

    call(*pip, "mpich==4.3.2", env=NO_BYTECODE)
    updated = {name: facts for name, facts in snapshot(env).items() if "mpiexec" in name}
    assert info_on(env)["verdict"] == "undone"
    for launcher in [], [env / "bin/mpiexec", "-n", 2]:
        said = call(*launcher, python, "-B", script, check=False)
        assert "no longer ours" in said and "received" not in said
    adopt("--undo", env)
    assert snapshot(env)["bin/mpiexec"] == updated["bin/mpiexec"]
    assert not [name for name in snapshot(env) if "abi" in Path(name).name and "4py" not in name]
    assert "4.3.2" in call(env / "bin/mpiexec", "-n", 2, python, script)
