"""maint/bench. The figures checked here come from stand-in programs, never from a clock."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import ROOT, STAGE, STOCK

BRIEFLY = ("--rounds", "1", "--time", "0.001")


def bench(*arguments, status=0):
    command = [sys.executable, ROOT / "maint/bench", "--ours", STAGE, "--stock", STOCK, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def results(*arguments, status=0):
    return json.loads(bench("--format", "json", *arguments, status=status).stdout)


def script(path, body):
    """A program whose rank 0 runs `body`."""
    path.write_text(f'#!/bin/sh\n[ "$PMI_RANK" = 0 ] || exit 0\n{body}\n')
    path.chmod(0o755)


@pytest.mark.parametrize(
    "interface",
    [
        "c",
        pytest.param("fortran", marks=pytest.mark.full),
        pytest.param("python", marks=pytest.mark.full),
    ],
)
def test_both_libraries_are_timed_and_checked(interface):
    cases = "pingpong,allreduce,iallreduce,allreduce-persistent"
    rows = results("--case", cases, "--sizes", "100", "--interface", interface, *BRIEFLY)
    assert [row["case"] for row in rows[::2]] == cases.split(",")
    for stock, ours in zip(rows[::2], rows[1::2], strict=True):
        assert (stock["column"], ours["column"], ours["target"]) == ("stock", "ours", 1.05)
        assert stock["correct"]
        assert ours["correct"]
        ratio = ours["microseconds"] / stock["microseconds"]
        assert ours["ratio"] == pytest.approx(ratio, rel=1e-3, abs=1e-3)


def test_osu_figures_become_ratios_beside_their_targets(tmp_path):
    script(
        tmp_path / "osu_latency", 'echo "# Size"; echo "65536  ${TIME:-10.00}"; echo 1048576 4.0'
    )
    script(tmp_path / "osu_bw", 'echo "1000  ${RATE:-100.00}"')
    saved, plot = tmp_path / "saved.csv", tmp_path / "plot.svg"
    columns = ["--column", "peer=stock", "--set", "peer:TIME=30.0"]
    columns += ["--set", "TIME=8.00", "--set", "RATE=200.0"]
    table = bench("--osu", tmp_path, *columns, "--output", saved, *BRIEFLY).stdout
    assert [line.split()[2:] for line in table.splitlines()[1:4]] == [
        ["pingpong", "64K", "10.00", "8.00", "0.80", "30.00", "3.00", "0.70", "MISSED"],
        ["pingpong", "1M", "4.00", "4.00", "1.00", "4.00", "1.00", "1.20"],
        ["bandwidth", "1000", "10.00", "5.00", "0.50", "10.00", "1.00", "1.35"],
    ]
    assert "2 of 3 targets met" in table

    as_a_spreadsheet_saves = saved.read_text().replace(",", "; ").replace("\n", "\r\n;;\r\n")
    saved.write_text(as_a_spreadsheet_saves, "utf-8-sig")
    assert bench("--from", saved, "--output", tmp_path / "saved.json").stdout == table
    assert bench("--from", tmp_path / "saved.json").stdout == table

    saved.write_bytes(saved.read_bytes().replace(b"peer", b"<a&b>"))
    bench("--from", saved, "--case", "pingpong", "--plot", plot)
    picture = ElementTree.parse(plot)
    assert len(picture.findall(".//{*}circle")) == 4
    assert "<a&b>" in [text.text for text in picture.findall(".//{*}text")]


def test_applications_alternate_and_only_stock_is_made_to_yield(tmp_path):
    log = tmp_path / "log"
    script(
        tmp_path / "my solver",
        f'echo "$LD_LIBRARY_PATH|${{LD_PRELOAD:+yields}}|$1|$2" >>"{log}"\n'
        'echo " Time in seconds = ${TIME:-2.00}"; echo " Verification = ${VERDICT:-SUCCESSFUL}"',
    )
    (tmp_path / "my solver.args").write_bytes(b"\xef\xbb\xbf# note\r\n'two words'\r\n\r\n$(id)\r\n")
    ranks = len(os.sched_getaffinity(0)) + 1
    options = ["--apps", tmp_path, "--layout", f"1x{ranks}", "--rounds", "2", "--set", "TIME=3.00"]
    rows = results(*options, "--set", "VERDICT=UNSUCCESSFUL", status=1)

    stock, ours = f"{STOCK}/lib|yields|two words|$(id)", f"{STAGE}/lib||two words|$(id)"
    assert log.read_text().splitlines() == [stock, ours, ours, stock]
    timed = [(r["ratio"], r["target"], r["correct"]) for r in rows if r["type"] == "own-timer"]
    assert timed == [(1.0, None, True), (1.5, 1.03, False)]


def test_a_failed_job_is_reported_and_the_rest_go_on(tmp_path):
    script(tmp_path / "a", "echo broken >&2; exit 3")
    script(tmp_path / "b", "true")
    done = bench("--apps", tmp_path, "--layout", "1x1", *BRIEFLY, status=1)
    assert "ours failed with status 3" in done.stderr
    assert "broken" in done.stderr
    assert "1x1 app b" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nosuch", "no suite 'nosuch'"),
        ("--layout 2by4", "not a layout"),
        ("hear --case put", "no job has"),
        ("init --ours /nonexistent", "maint/install"),
        ("init --column peer", "NAME=PREFIX"),
        ("init --column stock=ours", "one name"),
        ("init --set peer:A=1", "columns: stock, ours"),
        ("init --output /nonexistent/a.csv", "cannot write"),
        ("init --rounds 0", "above 0"),
        ("--osu /nonexistent", "no OSU program"),
        ("--from /dev/null", "no results"),
        ("--from /etc/os-release", "not CSV or JSON"),
    ],
)
def test_mistakes_are_named(words, message):
    assert message in bench(*words.split(), status=2).stderr
