"""`empich bfv` as its users meet it, the BFV cases of `empich bench`, and the page's commands."""

import json
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from exchanging import call
from harness import ROOT, STAGE, program
from seal_files import bfv, decrypt, named, write_values

EMPICH = STAGE / "bin/empich"
DEGREE = 4096
VALUES = np.arange(5 * DEGREE - 7) % 1001 - 500
ENCRYPT = "encrypt", *named("public-key")
MULTIPLY = "multiply", *named("relin-keys")


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owner")
    bfv(folder, "keygen", "--degree", DEGREE, ".")
    write_values(folder / "values", VALUES)
    for name in "ab":
        bfv(folder, *ENCRYPT, "values", "-o", name)
    return folder


@pytest.fixture
def folder(owner, tmp_path):
    return shutil.copytree(owner, tmp_path / "copy")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(("action", "expected"), [("add", 2 * VALUES), ("multiply", VALUES**2)])
def test_every_layout_gives_the_same_file(folder, action, expected):
    command = action, *named("relin-keys"), "a", "b", "-o"
    bfv(folder, *command, "first")
    assert np.array_equal(decrypt(folder, "first", "--count", len(VALUES)), expected)
    for ranks, options in (2, []), (6, []), (1, ["--split"]), (2, ["--split"]), (3, ["--split"]):
        bfv(folder, *command, "out", *options, ranks=ranks)
        assert (folder / "out").read_bytes() == (folder / "first").read_bytes()


@pytest.mark.parametrize("elsewhere", ["no files", "other files"])
def test_only_rank_0_needs_the_files(folder, cluster, elsewhere):
    bfv(folder, *MULTIPLY, "a", "b", "-o", "first")
    if elsewhere == "other files":
        for name in "ab":
            (cluster.folder / name).write_bytes(bytes((folder / name).stat().st_size))
    for options in [], ["--split"]:
        command = [EMPICH, "bfv", *MULTIPLY, *options, "a", "b", "-o", "out"]
        first = ["-n", 1, "-wdir", folder, *command]
        others = ["-n", 2, "-wdir", cluster.folder, *command]
        cluster.run([STAGE / "bin/mpiexec", "-hosts", "host1,host2", *first, ":", *others])
        assert (folder / "out").read_bytes() == (folder / "first").read_bytes()


def peak_mib(folder, *arguments):
    """Of the largest rank."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    return int(call(sys.executable, "-c", measure, *arguments, cwd=folder).split()[-1])


def test_long_files_stream_and_show_progress(folder):
    (folder / "long").write_bytes((folder / "a").read_bytes() * 200)
    (folder / "short").write_bytes((folder / "a").read_bytes() * 20)
    add = "add", *named(), "-o", "out"
    peaks = [peak_mib(folder, EMPICH, "bfv", *add, name, name) for name in ("short", "long")]
    assert (folder / "out").stat().st_size > 80 << 20 and peaks[1] < peaks[0] + 8

    job = bfv(folder, *add, "short", "short")
    assert re.match(r"add: \d+ ciphertexts \(\d+%\), about \d+ s left\n", job.errors)
    assert re.search(r"add: 100 ciphertexts in [\d.]+ s\n$", job.errors)
    assert not bfv(folder, *add, "short", "short", "--quiet").text
    bfv(folder, "decrypt", *named("secret-key"), "out", "-o", "sums", ranks=2)
    bfv(folder, *ENCRYPT, "sums", "-o", "again", ranks=2)
    assert np.array_equal(decrypt(folder, "again"), np.tile(np.pad(2 * VALUES, (0, 7)), 20))


def test_split_keys_take_less_memory_on_each_rank(tmp_path):
    bfv(tmp_path, "keygen", "--degree", 32768, "--compression", "none", ".")
    bfv(tmp_path, *ENCRYPT, "-", "-o", "a", input="7")
    command = EMPICH, "bfv", *MULTIPLY, "--split", "a", "a", "-o", "out"
    one, four = (peak_mib(tmp_path, STAGE / "bin/mpiexec", "-n", n, *command) for n in (1, 4))
    keys_mib = 2 * (tmp_path / "relin-keys").stat().st_size >> 20
    assert four < one - keys_mib // 2
    assert decrypt(tmp_path, "out", "--count", 2).tolist() == [49, 0]


def test_no_key_or_input_is_overwritten(folder):
    (folder / "link").symlink_to("b")
    (folder / "hard").hardlink_to(folder / "a")
    call(EMPICH, "keygen", folder / "job-key")
    call(EMPICH, "identity", folder / "identity", "--name", "alice")
    before = contents(folder)
    for name in "a", "./b", "link", "hard", "parameters", "relin-keys":
        bfv(folder, *MULTIPLY, "a", "b", "-o", name, check="is an input")
    for name in "secret-key", "public-key", "job-key", "identity":
        bfv(folder, *MULTIPLY, "a", "b", "-o", name, check="seems to hold a key")
    bfv(folder, *ENCRYPT, "values", "-o", "values", check="is an input")
    bfv(folder, "decrypt", *named("secret-key"), "a", "-o", "relin-keys", check="hold a key")
    bfv(folder, *MULTIPLY, "a", "b", "-o", ".", check="not a regular file")
    bfv(folder, "keygen", ".", check="already exists")
    assert contents(folder) == before

    bfv(folder, *MULTIPLY, "a", "a", "-o", "link")
    assert (folder / "link").is_symlink() and decrypt(folder, "b", "--count", 1) == VALUES[0] ** 2


def test_secrets_are_for_their_owner_alone(folder):
    assert (folder / "secret-key").stat().st_mode & 0o777 == 0o600
    bfv(folder, "decrypt", *named("secret-key"), "a", "-o", "clear", umask=0)
    assert (folder / "clear").stat().st_mode & 0o777 == 0o600
    (folder / "secret-key").chmod(0o640)
    bfv(folder, "decrypt", *named("secret-key"), "a", check="chmod 600")


@pytest.fixture(params=["local", "NFS"])
def file_system(request):
    """What to put before a command."""
    if request.param == "local":
        return []
    return ["env", f"LD_PRELOAD={program('no_unnamed_files', flags=('-shared', '-fPIC'))}"]


def test_a_full_disk_leaves_everything_as_it_was(folder, file_system):
    bfv(folder, *MULTIPLY, "a", "b", "-o", "out", before=file_system)
    bfv(folder, *MULTIPLY, "b", "a", "-o", "out", before=file_system)
    before = contents(folder)
    assert not any("partial" in name for name in before)
    # Room for all that keygen writes but the relinearisation keys, and for MPI's own files.
    full = {"before": [*file_system, "prlimit", f"--fsize={1 << 20}"], "check": "File too large"}
    bfv(folder, "keygen", "--compression", "none", "new", **full)
    assert not (folder / "new").exists()
    before["long"] = before["a"] * 20
    (folder / "long").write_bytes(before["long"])
    bfv(folder, "add", *named(), "long", "long", "-o", "out", **full)
    bfv(folder, "decrypt", *named("secret-key"), "long", "-o", "values", **full)
    assert contents(folder) == before


def test_an_interrupted_command_leaves_nothing(folder, file_system):
    before = set(folder.iterdir())
    command = [*file_system, EMPICH, "bfv", *ENCRYPT, "-", "-o", "out"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        process.stdin.write(b"1\n" * 40 * DEGREE)
        process.stdin.flush()
        assert b"ciphertexts" in process.stderr.readline()
        assert len(list(folder.glob("out.partial-*"))) == bool(file_system)
        process.send_signal(signal.SIGTERM if file_system else signal.SIGKILL)
        assert process.wait(60) < 0
    assert set(folder.iterdir()) == before


def test_an_interrupted_keygen_leaves_nothing(tmp_path):
    """strace sends the signal as the third file is finished. There is no fifth."""
    for file, left in (3, 0), (5, 1):
        interrupt = "strace", "-o", "/dev/null", "-e", f"inject=fsync:signal=TERM:when={file}"
        call(*interrupt, EMPICH, "bfv", "keygen", "keys", cwd=tmp_path, check=bool(left))
        assert len(list(tmp_path.iterdir())) == left


def test_every_seed_is_fresh(tmp_path):
    """Two ciphertexts with one seed would give away the difference of their values."""
    bfv(tmp_path, "keygen", "--compression", "none", ".")
    for name in "ab":
        (tmp_path / "values").write_text("0\n" * 4 * 8192)
        bfv(tmp_path, "encrypt", *named("secret-key"), "values", "-o", name, ranks=2)
    stored = b"".join(contents(tmp_path).values())
    seeds = re.findall(rb"(?s)\x5e\xa1\x10..\0\0\0\x51\0{7}\x01(.{64})", stored)
    assert len(set(seeds)) == len(seeds) == 2 * 4 + 1 + 4


@pytest.mark.parametrize(
    "text",
    [
        b"1 -2\t+3\n\n040",
        b"\xef\xbb\xbf# age, in years\r\n1,-2.0\r\n,,\r\n3; 40 # last\r\n",
        b"1\r-2\r3\r40\r",
        "1\r\n-2\r\n3\r\n40\r\n".encode("utf-16"),
        "\ufeff1 -2 3 40".encode("utf-16-be"),
    ],
)
def test_values_read_as_people_save_them(folder, text):
    (folder / "saved").write_bytes(text)
    bfv(folder, *ENCRYPT, "saved", "-o", "out")
    assert decrypt(folder, "out", "--count", 5).tolist() == [1, -2, 3, 40, 0]


def test_unsigned_values_and_a_plain_modulus_with_no_slots(tmp_path):
    shown = bfv(tmp_path, "keygen", "--degree", 4096, "--plain-modulus", 256, ".").output
    assert "multiply as polynomials" in shown
    bfv(tmp_path, *ENCRYPT, "--unsigned", "-", "-o", "a", input="3 255")
    bfv(tmp_path, *MULTIPLY, "a", "a", "-o", "square")
    assert decrypt(tmp_path, "square", "--count", 4).tolist() == [9, -6, 1, 0]
    assert decrypt(tmp_path, "square", "--count", 4, "--unsigned").tolist() == [9, 250, 1, 0]


def test_mistakes_are_named(folder):
    (folder / "short").write_bytes((folder / "a").read_bytes() * 2)
    before = contents(folder)
    for text, message in (
        ("", "holds no values"),
        ("1\r\n2\r\n2.5", "line 3: '2.5' is not a whole number"),
        ("age\n1", "line 1: 'age' is not a whole number"),
        ("0" * 50, "is not a whole number"),
        ("1,,3", "line 1: a value is missing"),
        ("1,2\n3,\n5,6", "line 2: a value is missing"),
        (",2", "a value is missing"),
        ("1\n#N/A\n3", "line 2: '#N/A' is not a whole number"),
        ("516097", "516097 is not from -516096 to 516096"),
        ("9" * 30, "is not from"),
    ):
        bfv(folder, *ENCRYPT, "-", "-o", "out", input=text, check=message)
    for words, message in (
        ("", "say what to do"),
        ("divide", "unknown action 'divide'"),
        ("multiply --parameters parameters a b -o out", "needs --relin-keys"),
        ("add --parameters parameters a -o out", "takes two files"),
        ("add --parameters parameters --secret-key secret-key a b -o out", "does not take"),
        ("add --parameters parameters a absent -o out", "cannot open 'absent'"),
        ("add --parameters parameters a short -o out", "'a' has 5 ciphertexts and 'short' has 10"),
        ("add --parameters parameters a b -o absent/out", "cannot write 'absent/out'"),
        ("add --parameters parameters a b -o -", "cannot go to standard output"),
        ("encrypt --parameters parameters values -o out", "needs --public-key"),
        ("decrypt --parameters parameters --secret-key secret-key a --count 99999", "holds only"),
        ("keygen --depth 2 --degree 8192 new", "not both"),
        ("keygen --degree 1024 --primes 27 new", "no room for noise"),
        ("keygen --degree 2048 --primes 54 --plain-bits 45 new", "of at most 40 bits"),
        ("keygen --depth two new", "takes a whole number"),
        ("keygen --depth 99 new", "out of reach"),
        ("keygen --degree 8192 --primes 60,60,60,60,60 new", "below 128-bit security"),
    ):
        bfv(folder, *words.split(), check=message)
    assert contents(folder) == before and not (folder / "new").exists()


def test_the_manual_covers_every_option(tmp_path):
    manual = (STAGE / "share/man/man1/empich-bfv.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"--[a-z-]+", bfv(tmp_path, "--help").output))
    assert options == set(re.findall(r"--[a-z][a-z-]+", manual))


def test_bench_times_and_checks_the_paper_s_workloads():
    cases = ["bfv-add-32768", "bfv-multiply-8192", "bfv-multiply-split-16384"]
    options = "--sizes", "1100K", "--time", 0.001, "--format", "json"
    rows = json.loads(call(STAGE / "bin/mpiexec", "-n", 2, EMPICH, "bench", *options, *cases))
    sizes = 2 * 9 * 32768 * 8, 3 * 2 * 4 * 8192 * 8, 2 * 8 * 16384 * 8
    assert [(row["case"], row["bytes"]) for row in rows] == list(zip(cases, sizes, strict=True))
    assert all(row["correct"] for row in rows)


def test_the_page_s_commands_give_what_it_shows(tmp_path):
    page = (ROOT / "docs/bfv.md").read_text()
    session = re.search(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]
    lines = session.replace("\\\n", " ").splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    shown = "".join(f"{line}\n" for line in lines if not line.startswith("$ "))
    commands = f"PATH={STAGE}/bin:$PATH\nexec 2>errors\n{script}"
    assert call("bash", "-ec", commands, cwd=tmp_path) == shown
