"""Programs built for another MPICH run encrypted by LD_LIBRARY_PATH alone."""

import re
import sys
from pathlib import Path

import pytest
from exchanging import PHRASE, SOURCES, assert_sealed, call, tapped, unpack_from_debian
from harness import BUILD, STAGE, STOCK, make, program, run

OURS = {"LD_LIBRARY_PATH": STAGE / "lib"}


def symbols(file, *options):
    lines = call("nm", "--portability", *options, file).splitlines()
    return {line.split()[0].split("@")[0] for line in lines if re.match(r"\S+ \w( |$)", line)}


@pytest.mark.parametrize("compiler, source", [("mpicc", "exchange.c"), ("mpif90", "exchange.f90")])
def test_a_binary_built_for_stock(compiler, source, tmp_path):
    call(STOCK / "bin" / compiler, SOURCES / source, "-o", tmp_path / "a.out")
    assert PHRASE in tapped(tmp_path / "a.out", prefix=STOCK)[1]
    assert_sealed(tmp_path / "a.out", env=OURS)


def test_the_mpi4py_wheel():
    command = sys.executable, SOURCES / "exchange.py"
    assert PHRASE in tapped(*command, prefix=STOCK, env={"LD_LIBRARY_PATH": STOCK / "lib"})[1]
    assert_sealed(*command, env=OURS)


def test_what_mpich_4_3_and_5_add():
    assert run("newer", [2, 1]).output == "done\n"


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    """Debian's MPICH libraries and one of its MPI programs."""
    return unpack_from_debian(tmp_path_factory.mktemp("debian"), "libmpich12", "netpipe-mpich2")


def test_a_program_from_debian(debian, cluster):
    netpipe = debian / "usr/bin/NPmpich2"
    assert "[libmpich.so.12]" in call("readelf", "-d", netpipe)
    command = [STAGE / "bin/mpiexec", "-n", 2, netpipe, "-i", "-n", 2, "-u", 100000]
    job = cluster.run(command, env=OURS | {"MPIR_CVAR_ENCRYPT_REPORT": 1})
    assert "Integrity check passed" in job.text and "failed" not in job.text
    assert int(re.search(r"sealed (\d+)", job.text)[1]) > 100000


def test_fortran_linked_with_debians_libraries(debian, tmp_path):
    (library,) = debian.glob("usr/lib/*/libmpichfort.so.12")
    binary = tmp_path / "a.out"
    link = library, f"-Wl,-rpath-link,{library.parent},--allow-shlib-undefined"
    call("gfortran", f"-I{STOCK / 'include'}", SOURCES / "exchange.f90", *link, "-o", binary)
    assert "[libmpichfort.so.12]" in call("readelf", "-d", binary)
    assert_sealed(binary, env=OURS)


@pytest.mark.parametrize("library", ["libmpi.so.12", "libmpifort.so.12"])
def test_every_public_symbol_of_stock_is_exported(library):
    ours, stocks = (symbols(p / "lib" / library, "-D", "--defined-only") for p in (STAGE, STOCK))
    assert len(stocks) > 1000
    assert {name for name in stocks - ours if not name.startswith("__")} == set()
    assert not [name for name in ours if name.startswith("em_")]


@pytest.mark.parametrize("file", ["lib/libmpi.so.12", "bin/mpiexec", "bin/hydra_pmi_proxy"])
def test_no_openssl_name_goes_in_or_out(file):
    openssl = symbols(call("gcc", "-print-file-name=libcrypto.so").strip(), "-D", "--defined-only")
    named = re.compile(r"OPENSSL|BORINGSSL|^(EVP|CRYPTO|X25519|HKDF|RAND)_", re.IGNORECASE).search

    def clashes(names):
        return {name for name in names if name in openssl or named(name)}

    assert clashes(symbols(STAGE / file)), "the library's private copy shows that the test can see"
    assert clashes(symbols(STAGE / file, "-D")) == set()


@pytest.mark.parametrize("order", [("crypto", "mpi"), ("mpi", "crypto")], ids="-then-".join)
def test_beside_openssl_3(order, tmp_path):
    binary = tmp_path / "a.out"
    libraries = [f"-l{name}" for name in order]
    call(STAGE / "bin/mpicc", "-DWITH_OPENSSL", SOURCES / "exchange.c", *libraries, "-o", binary)
    assert tuple(re.findall(r"\[lib(crypto|mpi)\.", call("readelf", "-d", binary))) == order
    assert_sealed(binary)


def test_mpichversion_names_the_product():
    assert re.search(r"\tEncrypted MPICH \d+\.\d+\.\d+\n", call(STAGE / "bin/mpichversion"))
    assert "Encrypted" not in call(STOCK / "bin/mpichversion")


def test_a_build_without_ipsec_mb_talks_to_one_with_it(cluster):
    if "IPSec_MB" not in call("readelf", "-d", STAGE / "lib/libmpi.so.12"):
        pytest.skip("built without ipsec-mb")
    assert "IPSec_MB" not in call("readelf", "-d", make("stage-portable/lib/libmpi.so.12"))
    best = "ipsec-mb" if re.search(r"\baes\b", Path("/proc/cpuinfo").read_text()) else "BoringSSL"

    def mixed(name, first, second):
        ranks = [
            ["-n", 1, "-env", "LD_LIBRARY_PATH", BUILD / stage / "lib", program(name)]
            for stage in (first, second)
        ]
        return cluster.run([STAGE / "bin/mpiexec", *ranks[0], ":", *ranks[1]]).output

    assert "provider=BoringSSL\n" in mixed("encryption_info", "stage-portable", "stage")
    assert f"provider={best}\n" in mixed("encryption_info", "stage", "stage-portable")
    assert mixed("pt2pt", "stage", "stage-portable") == "done\n"


def test_libempich_exports_what_its_headers_declare_and_no_more():
    headers = "".join(path.read_text() for path in (STAGE / "include/empich").glob("*.h"))
    declared = set(re.findall(r"^int (EMPICH_\w+)\(", headers, re.MULTILINE))
    assert symbols(STAGE / "lib/libempich.so", "--dynamic", "--defined-only") == declared
