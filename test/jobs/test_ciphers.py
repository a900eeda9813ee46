"""Choosing a cipher. The tests of nonces, faults, wiretaps and core dumps also run under each."""

import json
import re
import sys

import pytest
from exchanging import call
from harness import BUILD, CIPHER, CIPHERS, PORTABLE, ROOT, STAGE, make, needs_aegis, program

EMPICH = STAGE / "bin/empich"


def test_messages_arrive_and_the_report_names_the_cipher(cluster, cipher):
    path = cluster.folder / "report.json"
    env = {CIPHER: cipher, "MPIR_CVAR_ENCRYPT_REPORT_FILE": path, "MPIR_CVAR_ENCRYPT_THREADS": 2}
    assert cluster.mpiexec("pt2pt", [1, 1], env=env).output == "done\n"
    facts = json.loads(path.read_text())["facts"]
    assert facts["cipher"] == cipher.upper()
    assert (facts["provider"] == "libsodium") == cipher.startswith("aegis")


def with_two_ciphers(cluster, first, second, wrapper=(), env=None):
    binary = program("encryption_info")
    ranks = [["-n", 1, "-env", CIPHER, name, *wrapper, binary] for name in (first, second)]
    return cluster.run([STAGE / "bin/mpiexec", *ranks[0], ":", *ranks[1]], env=env, check=False)


@needs_aegis
@pytest.mark.parametrize(
    ("first", "second"), [("aes-256-gcm", "aegis-128l"), ("aegis-256", "aegis-128l")]
)
def test_ranks_that_disagree_are_named(cluster, wire, first, second):
    job = with_two_ciphers(cluster, first, second, env=wire)
    assert job.status != 0 and "authentication failed" not in job.errors
    assert f'disagree on {CIPHER}: rank 0 on host host1 has "{first.upper()}"' in job.errors
    assert f'rank 1 on host host2 has "{second.upper()}"' in job.errors


@needs_aegis
def test_a_forged_agreement_fails_the_handshake(cluster):
    """Rank 1 is told that rank 0 has its cipher. Both have tags of one size."""
    forger = [sys.executable, ROOT / "test/support/forge_pmi.py", "1", r"value=x01\b", "value=x02"]
    assert with_two_ciphers(cluster, "aegis-128l", "aegis-128l", forger).status == 0
    job = with_two_ciphers(cluster, "aegis-256", "aegis-128l", forger)
    assert job.status != 0 and job.output == ""
    assert "cannot connect to rank 1" in job.errors and "authentication failed" in job.errors


def test_an_unknown_cipher_names_the_known_ones(cluster):
    job = cluster.mpiexec("encryption_info", [1], env={CIPHER: "none"}, check=False)
    assert job.status != 0 and all(name in job.errors for name in (CIPHER, *CIPHERS))


def test_a_build_without_libsodium_names_the_cure(cluster):
    make("portable")
    env = {CIPHER: "aegis-256", "LD_LIBRARY_PATH": PORTABLE / "lib"}
    job = cluster.mpiexec("encryption_info", [1, 1], env=env, check=False)
    assert job.status != 0 and job.output == ""
    assert "has no libsodium" in job.errors and "--with-libsodium" in job.errors


def test_info_times_each_cipher_and_points_out_faster_ones(cipher):
    info = json.loads(call(EMPICH, "info", "--format=json", env={CIPHER: cipher}))
    ciphers = info["ciphers"]
    assert list(ciphers) == [name.upper() for name in CIPHERS]
    assert [name for name, one in ciphers.items() if one["nist_mode"]] == ["AES-256-GCM"]
    assert all((one["speed"] is None) != (one["unavailable"] is None) for one in ciphers.values())
    assert info["speed"] == ciphers[cipher.upper()]["speed"]
    enough = 1.2 * info["speed"]["bytes_per_second"]
    speeds = {name: one["speed"] for name, one in ciphers.items() if one["speed"]}
    faster = [name for name, speed in speeds.items() if speed["bytes_per_second"] >= enough]
    assert re.findall(rf"{CIPHER}=(\S+) would", " ".join(info["notes"])) == faster

    text = call(EMPICH, "info", env={CIPHER: cipher})
    assert re.search(r"AES-256-GCM +[\d.]+ GB/s, +\d+ ns \(the only NIST mode", text)
    assert len(re.findall(r"^  AEGIS-\w+ +([\d.]+ GB/s|unavailable)", text, re.MULTILINE)) == 2


@pytest.mark.skipif(not (BUILD / "libsodium").exists(), reason="built without the pinned libsodium")
def test_the_pinned_libsodium_stays_private():
    def names(file, *options):
        return {line.split()[-1] for line in call("nm", *options, file).splitlines()}

    own = names(BUILD / "libsodium/aegis.o", "--defined-only", "--extern-only")
    for file in "lib/libmpi.so.12", "bin/mpiexec", "bin/hydra_pmi_proxy", "bin/empich":
        assert "sodium_init" in own & names(STAGE / file)
        assert not own & names(STAGE / file, "-D")
    assert "ISC License" in (STAGE / "share/doc/encrypted-mpich/LICENSE.libsodium").read_text()
