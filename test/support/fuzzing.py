"""Runs a fuzzer of test/fuzz on a fixed number of inputs from a fixed seed."""

import subprocess

import pytest
from harness import BUILD, make

# What to multiply a short run's inputs by.
SCALES = [1, pytest.param(30, marks=pytest.mark.full)]


def fuzz(folder, name, runs, seeds, max_bytes=4096):
    """`folder` must be empty."""
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed)
    options = ["-seed=1", f"-runs={runs}", "-timeout=30", f"-max_len={max_bytes}"]
    options += [f"-artifact_prefix={BUILD}/fuzz/{name}-"]
    # The sanitizers of clang 14 cannot start under the widest address randomisation.
    command = ["setarch", "--addr-no-randomize", make(f"fuzz/{name}"), *options, folder]
    result = subprocess.run(command, capture_output=True, errors="replace", check=False)
    assert result.returncode == 0, result.stderr[-6000:]
    assert len(list(folder.iterdir())) > len(seeds), "no input reached any new code"
