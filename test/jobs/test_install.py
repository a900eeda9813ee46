"""Installing, packaging and configuring, as an administrator would."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from exchanging import PHRASE, SOURCES, assert_sealed, call, tapped
from harness import BUILD, ROOT, STAGE, STOCK, make


def setting(name, build=BUILD):
    return re.search(rf"^{name} = *(.*)", (build / "Makefile").read_text(), re.MULTILINE)[1]


NAME = f"encrypted-mpich-{setting('VERSION')}"
CACHE = Path(setting("EMPICH_CACHE"))
NO_FETCH = "--without-libsodium"


def files_in(folder):
    files = (path for path in folder.rglob("*") if not path.is_dir() and path.suffix != ".pyc")
    return {path.relative_to(folder) for path in files}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "empich-1.0+site"
    make("install", f"prefix={folder}")
    return folder


def test_the_installation_works_without_the_checkout(prefix, tmp_path):
    for source in "exchange.c", "exchange.f90":
        shutil.copy(SOURCES / source, tmp_path)
    script = """
        mount -t tmpfs tmpfs "$1"; mount -t tmpfs tmpfs "$2"
        mpicc exchange.c -o c; mpicxx -x c++ exchange.c -o cxx; mpifort exchange.f90 -o fortran
        mpirun -n 2 ./c; mpiexec -n 2 ./cxx; mpiexec -n 2 ./fortran; empich --version"""
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    path = {"PATH": f"{prefix}/bin:/usr/bin:/bin"}
    output = call(*private, "sh", "-ec", script, "sh", BUILD, ROOT, cwd=tmp_path, env=path)
    assert output.count("received private phrase") == 3
    assert (prefix / "share/doc/encrypted-mpich/SECURITY.md").exists()


def test_pkg_config(prefix, tmp_path):
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = call("pkg-config", "--cflags", "--libs", "encrypted-mpich", env=search)
    assert call("pkg-config", "--cflags", "--libs", "mpich", env=search) == flags
    call("gcc", SOURCES / "exchange.c", *flags.split(), "-o", tmp_path / "a.out")
    assert f"{prefix}/lib/libmpi.so.12" in call("ldd", tmp_path / "a.out")
    assert_sealed(tmp_path / "a.out", prefix=prefix)


def test_libempich_by_pkg_config_and_from_python(prefix, tmp_path):
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = call("pkg-config", "--cflags", "--libs", "empich", env=search).split()
    code = "#include <empich.h>\nint main(void) { return 0; }"
    call("gcc", "-x", "c", "-", "-Wl,--no-as-needed", *flags, cwd=tmp_path, input=code)
    assert f"{prefix}/lib/libempich.so.1" in call("ldd", tmp_path / "a.out")
    script = 'eval "$(modulecmd sh load encrypted-mpich)"; "$0" -Bc "$1"'
    code = "import empich._library; print(open('/proc/self/maps').read())"
    search = {"MODULEPATH": prefix / "share/modulefiles"}
    assert f"{prefix}/lib/libempich" in call("sh", "-ec", script, sys.executable, code, env=search)


def test_the_wrappers_link_with_a_linker_that_has_its_own_system_root(prefix, tmp_path):
    """As conda's does. test_conda.py has the real one."""
    (tmp_path / "root").mkdir()
    linker = tmp_path / "ld"
    linker.write_text(f'#!/bin/sh\nexec {shutil.which("ld")} --sysroot={tmp_path}/root "$@"\n')
    linker.chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    source = SOURCES / "exchange.c"
    by_hand = call(prefix / "bin/mpicc", "-show", source).split()
    assert "libhwloc" in call(*by_hand, cwd=tmp_path, env=path, check=False)
    assert call(prefix / "bin/mpicc", source, cwd=tmp_path, env=path) == ""
    assert "private phrase" in call(prefix / "bin/mpiexec", "-n", 2, tmp_path / "a.out")


def test_cmake_finds_all_three_languages(prefix, tmp_path):
    found = call("cmake", "-S", SOURCES, "-B", tmp_path, f"-DMPI_HOME={prefix}")
    assert found.count(f": {prefix}/lib/libmpi") == 3
    call("cmake", "--build", tmp_path)
    for language in "c", "cxx", "fortran":
        assert_sealed(tmp_path / f"from_{language}", prefix=prefix)


def test_the_module_file_and_mpif90(prefix, tmp_path):
    script = 'eval "$(modulecmd sh load encrypted-mpich)"; mpif90 "$1"; mpiexec -n 2 ./a.out; env'
    search = {"MODULEPATH": prefix / "share/modulefiles"}
    output = call("sh", "-ec", script, "sh", SOURCES / "exchange.f90", cwd=tmp_path, env=search)
    assert "Encrypted MPICH" in output and f"\nLD_LIBRARY_PATH={prefix}/lib" in output


def test_destdir_and_uninstall(tmp_path):
    where = "prefix=/opt/site-mpi", f"DESTDIR={tmp_path}"
    make("install", *where)
    tree = tmp_path / "opt/site-mpi"
    assert files_in(tmp_path) == {"opt/site-mpi" / file for file in files_in(STAGE)}
    assert "-L/opt/site-mpi/lib -Wl,-rpath -Wl,/opt/site-mpi/lib" in call(
        tree / "bin/mpicc", "-show"
    )
    assert call("grep", "-rlIF", "-e", BUILD, "-e", tmp_path, tree, check=False) == ""
    make("uninstall", *where)
    assert files_in(tmp_path) == set()


def test_install_refuses_what_would_not_work(tmp_path):
    install = ROOT / "maint/install"
    assert "Usage" in call(install, check=False)
    for name in "two words", "$(touch x)", "it's":
        assert "without spaces" in call(install, tmp_path / name, check=False)
    assert list(tmp_path.iterdir()) == []


def test_plaintext_and_encrypted_never_share_a_prefix(prefix, tmp_path):
    (tmp_path / "lib").mkdir()
    shutil.copy((STOCK / "lib/libmpi.so.12").resolve(), tmp_path / "lib")
    install = "make", "-s", "-C", BUILD
    assert "another MPI" in call(*install, "install", f"prefix={tmp_path}", check=False)
    (other := tmp_path / "other/bin/mpicc").parent.mkdir(parents=True)
    other.write_text("another MPI's")
    for target, phrase in ("install", "another MPI"), ("uninstall", "holds no Encrypted"):
        assert phrase in call(*install, target, f"prefix={tmp_path}/other", check=False)
    assert other.read_text() == "another MPI's"
    assert "holds Encrypted" in call(*install, "install-stock", f"prefix={prefix}", check=False)


@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg")
def test_the_deb_installs_beside_the_systems_mpi(tmp_path):
    make("deb")
    (package,) = BUILD.glob(f"encrypted-mpich_{setting('VERSION')}_*.deb")
    fields = call("dpkg-deb", "--field", package)
    assert "libhwloc" in fields and not re.search("^(Conflicts|Replaces|Provides)", fields, re.M)
    call("dpkg-deb", "--extract", package, tmp_path)
    outside = {
        str(path.relative_to(tmp_path)) for path in tmp_path.glob("usr/**/*") if path.is_symlink()
    }
    assert len(outside) == 3 + len(list(STAGE.glob("share/man/man1/*")))
    assert all(re.search("empich|encrypted-mpich", path) for path in outside)
    assert {path.name for path in tmp_path.iterdir()} == {"opt", "usr"}
    tree = tmp_path / "opt/encrypted-mpich"
    assert files_in(tree) == files_in(STAGE)
    assert "-L/opt/encrypted-mpich/lib" in call(tree / "bin/mpicc", "-show")
    call(STAGE / "bin/mpicc", SOURCES / "exchange.c", "-o", tmp_path / "a.out")
    assert_sealed(tmp_path / "a.out", prefix=tree, env={"LD_LIBRARY_PATH": tree / "lib"})


@pytest.fixture
def source():
    """The tarball of `make dist`, unpacked where any user can reach it."""
    make("dist")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        call("tar", "-xf", BUILD / f"{NAME}.tar.gz", "-C", folder)
        yield Path(folder) / NAME


def test_the_tarball_is_whole_and_takes_only_pinned_sources(source, tmp_path):
    if (ROOT / ".git").exists():
        tracked = {Path(name) for name in call("git", "-C", ROOT, "ls-files").splitlines()}
        assert tracked - files_in(source) == {Path(".gitignore")}

    (tmp_path / "other.tar.xz").write_text("not MPICH")
    assert "no such file" in call(
        source / "configure", "--with-mpich-source=x", cwd=tmp_path, check=False
    )
    call(source / "configure", "--with-mpich-source=other.tar.xz", NO_FETCH, cwd=tmp_path)
    assert "is not the pinned mpich source" in call(
        "make", "mpich/unpacked", cwd=tmp_path, check=False
    )

    fetch = source / "maint/fetch", "mpich", tmp_path / "cache"
    assert "is not the pinned" in call(*fetch, f"file://{tmp_path}/other.tar.xz", check=False)
    assert list((tmp_path / "cache").iterdir()) == []
    genuine = call(ROOT / "maint/fetch", "mpich", CACHE, setting("MPICH_SOURCE")).strip()
    assert (
        Path(call(*fetch, f"file://{genuine}").strip()).read_bytes() == Path(genuine).read_bytes()
    )


@pytest.mark.full
def test_a_sites_own_libraries(source, tmp_path):
    site = tmp_path / "site"
    (site / "lib").mkdir(parents=True)
    shutil.copytree(BUILD / "boringssl/src/include", site / "include")
    shutil.copy(BUILD / "boringssl/libcrypto.a", site / "lib")
    configure = source / "configure", f"--with-boringssl={site}", "--without-ipsec-mb", NO_FETCH
    assert "ucp.h is missing" in call(*configure, f"--with-ucx={site}", cwd=source, check=False)

    for header, library in ("hwloc.h", "hwloc"), ("ucp", "ucp"):
        (site / "include" / header).symlink_to(Path("/usr/include") / header)
        shutil.copy(call("gcc", f"-print-file-name=lib{library}.so").strip(), site / "lib")
    summary = call(
        *configure, f"--with-ucx={site}", f"--with-hwloc={site}", "CFLAGS=-O0", cwd=source
    )
    assert "wires: tcp ucx; bulk AES-GCM: BoringSSL" in summary
    assert setting("HWLOC", source) == str(site)
    call("make", "-j2", "unit/plain/crypto_vectors", cwd=source)
    call(source / "unit/plain/crypto_vectors")
    assert f"runpath: [{site}/lib]" in call("readelf", "-d", source / "unit/plain/crypto_vectors")
    assert not (source / "boringssl").exists()


@pytest.mark.full
def test_configure_and_old_libraries(source, tmp_path):
    """Headers that claim an old version, ahead of the system's."""
    site = tmp_path / "site"
    (site / "include").mkdir(parents=True)
    (site / "lib").mkdir()
    (site / "include/intel-ipsec-mb.h").write_text("#define IMB_VERSION_NUM 0x10200\n")
    library = "-shared", "-o", site / "lib/libIPSec_MB.so"
    call("gcc", "-x", "c", "-", *library, input="void init_mb_mgr_auto(void) {}")
    configure = (
        source / "configure",
        f"CPPFLAGS=-I{site}/include",
        f"LDFLAGS=-L{site}/lib",
        NO_FETCH,
    )
    found = call(*configure, cwd=tmp_path)
    assert "ipsec-mb 1.3 or later... no" in found and "bulk AES-GCM: BoringSSL" in found
    asked = f"--with-ipsec-mb={site}"
    assert "older than 1.3" in call(*configure, asked, cwd=tmp_path, check=False)
    (site / "include/intel-ipsec-mb.h").write_text("#define IMB_VERSION_NUM 0x10300\n")
    assert "bulk AES-GCM: ipsec-mb" in call(*configure, cwd=tmp_path)

    old_glibc = "#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 26\n"
    # In a folder of its own, since ccache overlooks a new header that hides another.
    (site / "features.h").write_text(old_glibc)
    refusal = call(source / "configure", f"CPPFLAGS=-I{site}", cwd=tmp_path, check=False)
    assert "needs glibc 2.27" in refusal


def test_libsodium_is_optional(source, tmp_path):
    """A machine with no Debian mirror, and no libsodium with AEGIS."""
    (tmp_path / "apt-get").symlink_to(shutil.which("false"))
    configure = source / "configure", "ac_cv_header_sodium_crypto_aead_aegis256_h=no"
    offline = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "EMPICH_CACHE": tmp_path / "cache"}
    said = call(*configure, cwd=tmp_path, env=offline)
    assert "WARNING: going on without the AEGIS ciphers" in said and "AEGIS: no;" in said
    assert "libsodium/" not in call("make", "-n", "obj/plain/core.a", cwd=tmp_path)
    wrong = "--with-libsodium-source=Makefile"
    assert "not the pinned libsodium" in call(*configure, wrong, cwd=tmp_path, check=False)


@pytest.mark.full
@pytest.mark.skipif(not (BUILD / "libsodium").exists(), reason="built without the pinned libsodium")
def test_a_sites_own_libsodium(source, tmp_path):
    tarball = call(ROOT / "maint/fetch", "libsodium", CACHE, setting("LIBSODIUM_SOURCE")).strip()
    call("tar", "-xf", tarball, "--strip-components=1", cwd=tmp_path)
    script = "./configure --disable-static --prefix=$PWD/site && make -j2 -C src install"
    call("sh", "-c", script, cwd=tmp_path)
    options = f"--with-libsodium={tmp_path}/site", f"EMPICH_CACHE={CACHE}"
    assert "AEGIS: the site's libsodium" in call(source / "configure", *options, cwd=source)
    call("make", "-j2", "unit/plain/crypto_vectors", "unit/plain/residue", cwd=source)
    assert "checked AEGIS" in call(source / "unit/plain/crypto_vectors")
    call(source / "unit/plain/residue")
    assert not (source / "libsodium").exists()


def test_the_demo():
    output = call(ROOT / "maint/demo", env={"EMPICH_BUILD": BUILD})
    assert "= 10, with 0 wrong" in output and "data is not on the wire" in output


def test_the_demo_without_namespaces(tmp_path):
    (tmp_path / "unshare").symlink_to(shutil.which("false"))
    env = {"EMPICH_BUILD": BUILD, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    output = call(ROOT / "maint/demo", env=env)
    assert "= 10, with 0 wrong" in output and "Left out: the simulated hosts" in output
    assert "not on the wire" not in output


@pytest.mark.full
def test_the_tarball_builds_and_installs_without_privilege(source):
    user = {}
    if os.geteuid() == 0:
        user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
        call("chown", "-R", "nobody", source.parent)
    script = "./configure --prefix=$HOME/mpi && make -j$(nproc) && make install"
    env = {"HOME": source.parent, "PATH": "/usr/bin:/bin"}
    call("sh", "-c", script, cwd=source, env=env, **user)
    shutil.rmtree(source)
    binary = source.parent / "a.out"
    call(source.parent / "mpi/bin/mpicc", SOURCES / "exchange.c", "-o", binary)
    assert_sealed(binary, prefix=source.parent / "mpi")


@pytest.mark.full
def test_a_clone_installs_ours_and_stock(tmp_path):
    clone = tmp_path / "clone"
    call("git", "clone", f"file://{ROOT}", clone)
    env = {"EMPICH_CACHE": CACHE, "EMPICH_BUILD": clone / "build"}
    call(clone / "maint/install", tmp_path / "ours", env=env)
    call(clone / "maint/install", "--stock", tmp_path / "stock", env=env)
    shutil.rmtree(clone)
    for name in "ours", "stock":
        call(tmp_path / name / "bin/mpicc", SOURCES / "exchange.c", "-o", tmp_path / f"{name}.out")
    assert_sealed(tmp_path / "ours.out", prefix=tmp_path / "ours")
    assert PHRASE in tapped(tmp_path / "stock.out", prefix=tmp_path / "stock")[1]
