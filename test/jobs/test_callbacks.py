"""Callbacks that communicate, and communicators that are freed with messages unmatched."""

import re

import pytest
from harness import run
from stock_faults import expect_stock_to_fail, expect_stock_to_hang

LEVELS_AND_LAYOUTS = [
    ("single", [1, 1]),
    ("multiple", [1, 1]),
    ("multiple", [2]),
    pytest.param("single", [2], marks=pytest.mark.full),
]

FAULTS_OF_STOCK = [
    ("callbacks", "multiple", "comm_with_requests_pending", r"Assertion failed"),
    ("callbacks", "single", "callbacks_fail", r"failed: calls == 2"),
    ("callbacks", "multiple", "error_handlers", r"Assertion failed in .*/commutil.c"),
    ("callbacks", "multiple", "generalized_request", r"Assertion failed"),
    ("callbacks", "single", "at_finalize", r"failed: calls == 4"),
    ("unmatched", "single", "arrived_before_the_free", r"unmatched message"),
    ("unmatched", "multiple", "arrives_after_the_free", r"failed: value == FRESH"),
]


@pytest.mark.parametrize(("level", "layout"), LEVELS_AND_LAYOUTS)
def test_callbacks_communicate(level, layout):
    job = run("callbacks", layout, level)
    assert (job.output, job.errors) == ("done\n", "reading\n" * 2)


@pytest.mark.parametrize(("level", "layout"), LEVELS_AND_LAYOUTS)
def test_unmatched_messages_only_warn(level, layout):
    job = run("unmatched", layout, level)
    assert job.output == "done\n"
    assert re.search(r"rank 1 dropped 3 unmatched messages .* rank 0 with tag 3\.", job.errors)
    assert len(re.findall(r"dropped 1 unmatched message .* tag [89]\.", job.errors)) == 4
    assert all(line.startswith("Encrypted MPICH: warning: ") for line in job.errors.splitlines())


@pytest.mark.parametrize(("name", "level", "case", "reason"), FAULTS_OF_STOCK)
def test_stock_has_the_fault(name, level, case, reason):
    expect_stock_to_fail(name, [2], level, case, reason=reason)


@pytest.mark.full
def test_stock_hangs_in_a_file_error_handler():
    expect_stock_to_hang("callbacks", [2], "multiple", "file_error_handler", after="reading")
