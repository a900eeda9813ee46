"""Nothing assumes x86: unit tests cross-compiled for AArch64, run under emulation."""

import shutil

import pytest
from exchanging import call
from harness import BUILD, ROOT

TOOLS = "aarch64-linux-gnu-"
CC = [f"{TOOLS}gcc", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", '-DEM_VERSION="0"']
CC += ["-pthread", f"-I{ROOT / 'src'}"]


@pytest.mark.full
def test_the_core_on_aarch64(tmp_path):
    built = shutil.ignore_patterns("*.o", "*.a")
    shutil.copytree(BUILD / "boringssl", tmp_path, ignore=built, dirs_exist_ok=True)
    cross = f"CC={TOOLS}gcc", f"AR={TOOLS}ar", "cpu=aarch64"
    call("make", "-j2", "-f", ROOT / "maint/make/in-boringssl.mk", *cross, cwd=tmp_path)

    has_aegis = (BUILD / "libsodium").exists()
    if has_aegis:
        shutil.copytree(BUILD / "libsodium", tmp_path / "libsodium", ignore=built)
        recipe = ROOT / "maint/make/in-libsodium.mk"
        call("make", "-j2", "-f", recipe, *cross, cwd=tmp_path / "libsodium")

    folders = "base", "crypto", "protocol", "keys", "net", "shm"
    folders += "private/bfv/ring", "private/bfv/scheme"
    found = [path for folder in folders for path in (ROOT / "src" / folder).rglob("*.c")]
    sources = [str(path.relative_to(ROOT)) for path in found]
    cc = [*CC, "-isystem", "src/include"]
    cc += ["-DHAVE_LIBSODIUM", "-isystem", "libsodium/src/libsodium/include"] * has_aegis
    objects = [name.replace("/", "_") + ".o" for name in sources]
    for name, output in zip(sources, objects, strict=True):
        call(*cc, "-c", ROOT / name, "-o", output, cwd=tmp_path)
    objects += ["libsodium/aegis.o"] * has_aegis
    call(f"{TOOLS}ar", "rcs", "core.a", *objects, cwd=tmp_path)
    units = "crypto_vectors", "protocol_vectors", "hear_integers"
    for unit in *units, "private_bfv_ring", "private_bfv_split":
        source = ROOT / f"test/unit/{unit}.c"
        call(*cc, "-static", source, "core.a", "libcrypto.a", "-lm", "-o", unit, cwd=tmp_path)
        said = call("qemu-aarch64", tmp_path / unit)
        assert ("checked AEGIS" in said) == (has_aegis and unit == "crypto_vectors")


@pytest.mark.full
def test_the_16_bit_reals_on_aarch64(tmp_path):
    engine = ROOT / "src/mpi/coll/encrypted/engine"
    sources = ROOT / "test/unit/half_kernels.c", engine / "half_kernels.c", engine / "kernel.c"
    call(*CC, "-O2", "-static", *sources, "-lm", "-o", tmp_path / "unit")
    call("qemu-aarch64", tmp_path / "unit")
