"""`empich identity`, and the stored formats of identities and rosters."""

import re
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from harness import ROOT, STAGE

SAMPLE = (ROOT / "test/data/identity-format-1").read_text()
SAMPLE_LINE = (ROOT / "test/data/roster-format-1").read_text().splitlines(keepends=True)[0]


def identity(*arguments):
    command = [STAGE / "bin/empich", "identity", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def saved(folder, text, mode=0o600):
    path = folder / "identity"
    path.write_bytes(text.encode())
    path.chmod(mode)
    return path


def test_the_line_holds_the_public_half_of_an_owner_only_key(tmp_path):
    path = tmp_path / "new/id"
    made = identity(path, "--name", "Ann", "--address", "[::1]:7000")
    private = re.search("[0-9a-f]{64}", path.read_text())[0]
    public = X25519PrivateKey.from_private_bytes(bytes.fromhex(private)).public_key()
    assert made.stdout == f"empich-party 1 Ann {public.public_bytes_raw().hex()} [::1]:7000\n"
    assert path.stat().st_mode & 0o777 == 0o600

    again = identity(path, "--name", "Ann")
    assert again.returncode == 1 and "already exists" in again.stderr
    assert private in path.read_text()
    assert identity(tmp_path / "other", "--name", "Ann").stdout.split()[3] not in made.stdout


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff\r\n" + SAMPLE.upper().replace("\n", "\r\n\r\n")])
def test_format_1_opens(tmp_path, text):
    line = identity(saved(tmp_path, text), "--address", "clinic-a.example:7000").stdout
    assert line.lower() == SAMPLE_LINE.lower()


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        (SAMPLE, 0o640, "chmod 600"),
        (SAMPLE.replace("Clinic-A", "Clinic-B"), 0o600, "do not match their check digits"),
        (SAMPLE.replace(" 1 ", " 2 "), 0o600, "format version"),
        (SAMPLE_LINE, 0o600, "does not start with 'empich-identity'"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, mode, cause):
    done = identity(saved(tmp_path, text, mode))
    assert done.returncode == 1 and cause in done.stderr and not done.stdout
    assert not re.search("[0-9a-f]{64}", done.stderr)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "needs --name"),
        (["--name", "St Mary"], "cannot be a party's name"),
        (["--name", "a", "--address", "host"], "HOST:PORT"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, options, cause):
    done = identity(tmp_path / "id", *options)
    assert done.returncode == 2 and cause in done.stderr
    assert not list(tmp_path.iterdir())
