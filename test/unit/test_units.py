"""Runs every program of test/unit: as shipped, and under ASan and UBSan.

One that starts threads also runs under TSan. Those about the ciphers also run without ipsec-mb.
"""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, make

# Each is slow, and runs by default under ASan.
LONG = {"plain/faulty_network", "tsan/engine", "tsan/private_bfv_split"}


def cases():
    for source in sorted((ROOT / "test/unit").glob("*.c")):
        text = source.read_text()
        yield f"plain/{source.stem}"
        if "Not under the sanitizers" not in text:
            yield f"asan/{source.stem}"
        if re.search(r'pthread_create|"base/workers\.h"|Also runs under TSan', text):
            yield f"tsan/{source.stem}"
        if re.search(r'"crypto/(aead|keystream)\.h"', text):
            yield f"portable/{source.stem}"


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[pytest.mark.full] if case in LONG else []) for case in cases()],
)
def test_unit(case):
    # The sanitizers of GCC 12 cannot start under the widest address randomisation.
    command = ["setarch", "--addr-no-randomize", make(f"unit/{case}")]
    # Their guess at the bounds of a loaded library's thread-local storage crashes the leak check.
    command = ["env", "ASAN_OPTIONS=intercept_tls_get_addr=0", *command]
    done = subprocess.run(command, cwd=BUILD, capture_output=True, errors="replace", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
