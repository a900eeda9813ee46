"""maint/bench. The figures checked here come from stand-in programs, never from a clock."""

import json
import os
import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import ROOT, STAGE, STOCK

BRIEFLY = ("--rounds", "1", "--time", "0.001")


def bench(*arguments, status=0, **options):
    command = [sys.executable, ROOT / "maint/bench", "--ours", STAGE, "--stock", STOCK, *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=200, check=False, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def results(*arguments, **options):
    return json.loads(bench("--format", "json", *arguments, **options).stdout)


def keep_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def executable(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def script(path, body):
    """A program whose rank 0 runs `body`."""
    executable(path, f'[ "$PMI_RANK" = 0 ] || exit 0\n{body}')


def mock_mpi(prefix, mark, *timings):
    """An MPI with the program `mark`, whose every job prints these "CASE BYTES US [CORRECT]"."""
    here = shlex.quote(str(prefix))
    speed = json.dumps({"speed": {"bytes_per_second": 1e9, "small_record_ns": 64}})
    executable(prefix / "bin" / mark, "")
    executable(prefix / "bin/mpicc", f'echo "$OMPI_CC $*" >{here}/compiled; touch built')
    executable(
        prefix / "bin/mpiexec",
        f"case $* in *'empich info --format json') echo '{speed}'; exit; esac\n"
        f'echo "$*" >{here}/started; cat {here}/timings',
    )
    rows = [",," + ",".join([*timing.split(), "true"][:4]) for timing in timings]
    (prefix / "timings").write_text("\n".join(["type,op,case,bytes,median_us,correct", *rows]))
    return prefix


@pytest.mark.parametrize(
    "interface",
    [
        "c",
        pytest.param("fortran", marks=pytest.mark.full),
        pytest.param("python", marks=pytest.mark.full),
    ],
)
def test_both_libraries_are_timed_and_checked(interface):
    calls = ("allreduce", "bcast", "alltoall", "gather")
    cases = ["pingpong", *(form for name in calls for form in (name, f"i{name}"))]
    cases += ["allreduce-persistent", "bcast-persistent", "alltoall-persistent"]
    options = ["--case", ",".join(cases), "--sizes", "100", "--interface", interface]
    rows = results(*options, "--against", "stock", "--against", f"twin={STOCK}", *BRIEFLY)
    assert [row["case"] for row in rows[::3]] == cases
    assert all(row["correct"] for row in rows)
    for stock, twin, ours in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        assert [row["column"] for row in (stock, twin, ours)] == ["stock", "twin", "ours"]
        fastest = {"stock": stock, "twin": twin}[ours["fastest"]]["microseconds"]
        assert fastest == min(stock["microseconds"], twin["microseconds"])
        assert ours["ratio"] == pytest.approx(ours["microseconds"] / fastest, rel=1e-2, abs=1e-3)
    assert rows[2]["floor"] > 0


def test_the_collectives_suite_runs_every_collective_that_empich_has():
    usage = subprocess.check_output([STAGE / "bin/empich", "bench", "--help"], text=True)
    cases = re.findall(r"^  (\S+) +MPI_(?!Put|Get|Accumulate|Init)", usage, re.MULTILINE)
    rows = results("collectives", "--layout", "1x2", "--sizes", "100", "--time", "0.0001")
    assert len(cases) == 17 * 3
    assert [row["case"] for row in rows if row["column"] == "ours"] == cases
    left_out = set(cases) - {row["case"] for row in rows if row["column"] == "stock"}
    assert left_out == {"gather-persistent", "scatter-persistent"}


def test_stock_gets_wrong_what_it_is_spared(tmp_path):
    """Also shows that results are checked after a persistent request's later starts."""
    (tmp_path / "bin").mkdir()
    # With no mpichversion, stock is not recognised.
    for name in ("lib", "bin/mpicc", "bin/mpiexec", "bin/hydra_pmi_proxy"):
        (tmp_path / name).symlink_to(STOCK / name)
    options = ["--case", "gather-persistent,scatter-persistent", "--layout", "1x2", "--sizes", "99"]
    rows = results(*options, "--against", f"unknown={tmp_path}", *BRIEFLY, status=1)
    assert [(row["column"], row["correct"], row["ratio"]) for row in rows] == 2 * [
        ("unknown", False, None),
        ("ours", True, None),
    ]


def test_the_field_s_fastest_right_result_sets_the_ratio(tmp_path):
    ours = mock_mpi(tmp_path / "product", "empich", "bcast 8 4", "scan 8 12", "gather 8 1")
    one = mock_mpi(tmp_path / "one", "mpivars", "bcast 8 8", "scan 8 5", "gather 8 .1 false")
    two = mock_mpi(tmp_path / "two", "ompi_info", "bcast 8 9", "scan 8 3", "gather 8 2")
    beside = mock_mpi(tmp_path / "beside", "mpivars", "bcast 8 2")
    options = ["--ours", ours, "--against", one, "--against", two, "--column", f"beside={beside}"]
    plot = tmp_path / "plot.svg"
    table = bench("--case", "scan", "--layout", "2x2", *options, "--plot", plot, status=1).stdout
    assert [" ".join(line.split()) for line in table.splitlines()] == [
        "bytes one us two us ours us ratio beside us ratio fastest floor us target",
        "2x2 bcast 8 8.00 9.00 4.00 0.50 2.00 0.25 one - 1.00",
        "2x2 scan 8 5.00 3.00 12.00 4.00 - - two - 0.80 MISSED",
        "2x2 gather 8 0.10 2.00 1.00 0.50 - - two - 1.00 WRONG:one",
        "geometric mean of ours: 1.00 over 3 points",
        "collectives between hosts: 1.00 over 3 points (target 0.70 with VAES, 0.90 without)",
        "geometric mean of beside: 0.25 over 1 point",
        "worst ratios:",
        "4.00 of two's time, target 0.80: 2x2 scan 8",
        "0.50 of one's time, target 1.00: 2x2 bcast 8",
        "0.50 of two's time, target 1.00: 2x2 gather 8",
        "2 of 3 targets met",
        "4.00 of two's time, target 0.80: 2x2 scan 8",
    ]
    picture = ElementTree.parse(plot)
    assert len(picture.findall(".//{*}circle")) == 4
    assert "time / the field's fastest" in [text.text for text in picture.findall(".//{*}text")]


# For each point: the floor on one core that seals a byte in 1 ns, and the target. The field takes
# 1,000 us and ours 800.
FLOORS_AND_TARGETS = {
    "4x2": {
        "allgather 4096": (None, 0.8),
        "allgather 4097": (None, 1.0),
        "allgather 262144": (None, 1.0),
        "iallgather 4096": (None, 0.8),
        "allgather-persistent 4097": (None, 0.88),
        "scatterv 100": (None, 1.0),
        "barrier 0": (None, 0.8),
        "allreduce 262144": (None, 0.6),
        "allreduce 1000000": (12000, 0.6),
        "iallreduce 1000000": (12000, 0.88),
        "iallreduce 2000000": (24000, 25.0),
        "bcast 1000000": (6000, 7.0),
        "gather 1000000": (1500, 2.5),
        "alltoallw 1000000": (12000, 13.0),
    },
    "2x1": {
        "pingpong 64": (None, 1.05),
        "pingpong 100000": (100, 1.1),
        "rate 4096": (None, 1.0),
        "rate 4097": (None, None),
        "scan 1000000": (2000, None),
    },
    "2x1 --set MPIR_CVAR_ENCRYPT_CIPHER=AEGIS-128L": {
        "pingpong 262144": (262.144, 1.05),
        "pingpong 500000": (500, None),
        "pingpong 2000000": (2000, 1.2),
        "bandwidth 1048576": (None, 1.2),
        "bandwidth 16777217": (None, None),
        "rate 4096": (None, None),
    },
    "2x1 --set MPIR_CVAR_ENCRYPT_CIPHER=aegis-256": {"pingpong 2000000": (2000, None)},
    "1x2": {"alltoall 1000000": (None, 0.9), "pingpong-node 1000000": (None, 1.0)},
    "2x1 --link 10gbit": {"bandwidth 32768": (None, 1.03), "bandwidth 32767": (None, None)},
}


@pytest.mark.parametrize("layout", FLOORS_AND_TARGETS)
def test_floors_and_targets_follow_the_call_the_size_and_the_layout(tmp_path, layout):
    expected = FLOORS_AND_TARGETS[layout]
    ours = mock_mpi(tmp_path / "product", "empich", *(f"{point} 800" for point in expected))
    peer = mock_mpi(tmp_path / "peer", "mpivars", *(f"{point} 1000" for point in expected))
    options = ["--ours", ours, "--against", peer, "--case", "scan", "--layout", *layout.split()]
    rows = results(*options, *BRIEFLY, preexec_fn=keep_one_core)
    assert {f"{r['case']} {r['bytes']}": (r["floor"], r["target"]) for r in rows[1::2]} == expected


def test_an_older_encrypted_mpich_is_raced_with_no_targets(tmp_path):
    ours = mock_mpi(tmp_path / "product", "empich", "bcast 8 3")
    older = mock_mpi(tmp_path / "1.0.1", "empich", "bcast 8 4")
    options = ["--ours", ours, "--against", older, "--case", "bcast", "--layout", "2x2"]
    row = results(*options, *BRIEFLY, preexec_fn=keep_one_core)[1]
    assert (row["ratio"], row["fastest"], row["target"]) == (0.75, "1.0.1", None)
    assert "LD_PRELOAD" not in (older / "started").read_text()


@pytest.mark.parametrize(("layout", "yields"), [("1x1", False), ("2x3", True)])
def test_each_kind_of_mpi_is_started_in_its_own_way(tmp_path, layout, yields):
    ours = mock_mpi(tmp_path / "product", "empich", "bcast 8 1")
    open_mpi = mock_mpi(tmp_path / "open", "ompi_info", "bcast 8 1")
    mpich = mock_mpi(tmp_path / "five", "mpichversion", "bcast 8 1")
    executable(mpich / "bin/mpichversion", "echo MPICH Version: 5.0.2; echo Device: ch4:ofi ucx")
    options = ["--ours", ours, "--against", open_mpi, "--against", mpich, "--case", "bcast"]
    bench(*options, "--layout", layout, *BRIEFLY, preexec_fn=keep_one_core)

    started = (open_mpi / "started").read_text()
    for words in (
        "-n 6 " if yields else "-n 1 ",
        "--host host1:3,host2:3 --map-by ppr:3:node" if yields else "--host host1:1 ",
        f"--prefix {open_mpi} ",
        f"--prtemca plm_ssh_agent {ROOT}/maint/cluster-ssh --prtemca plm_ssh_no_tree_spawn 1",
        "--bind-to none",
        f"--mca pml ob1 --mca btl tcp,sm,self --mca mpi_yield_when_idle {int(yields)}",
    ):
        assert words in started
    assert "-ppn" not in started
    assert "LD_PRELOAD" not in started
    assert (open_mpi / "compiled").read_text().split()[0] == os.environ.get("OMPI_CC", "cc")

    started = (mpich / "started").read_text()
    assert "MPIR_CVAR_CH4_NETMOD=ucx" in started
    assert ("LD_PRELOAD" in started) == yields


def test_a_column_can_have_its_own_compiler(tmp_path):
    ours = mock_mpi(tmp_path / "product", "empich", "pingpong 8 1")
    peer = mock_mpi(tmp_path / "peer", "ompi_info", "pingpong 8 1")
    for compiler in "older-cc", "newer-cc":
        options = ["--ours", ours, "--against", peer, "--set", f"peer:OMPI_CC={compiler}"]
        bench(*options, "--case", "pingpong", "--sizes", "8", *BRIEFLY)
        assert (peer / "compiled").read_text().split()[0] == compiler


def test_open_mpi_runs_its_own_build_of_osu(tmp_path):
    ours = mock_mpi(tmp_path / "product", "empich")
    open_mpi = mock_mpi(tmp_path / "open", "ompi_info")
    for prefix in (ours, open_mpi):
        executable(prefix / "osu/osu_gather", "")
        (prefix / "timings").write_text("# Size\n128  4.00\n")
    options = ["--ours", ours, "--against", open_mpi, "--osu", ours / "osu", "--sizes", "1K"]
    assert "--programs open=DIR" in bench(*options, status=2).stderr
    assert "no osu_gather" in bench(*options, f"--programs=open={open_mpi}/bin", status=2).stderr
    rows = results(*options, f"--programs=open={open_mpi}", *BRIEFLY)
    assert re.search(f"{open_mpi}/osu/osu_gather .* -m 128:128", (open_mpi / "started").read_text())
    assert [row["bytes"] for row in rows] == [1024, 1024]  # eight ranks' shares


def test_results_of_version_1_0_still_open():
    table = bench("--from", ROOT / "test/data/bench-1.0.csv").stdout
    assert table.splitlines()[1].split()[1:] == "pingpong 8 8.00 6.00 0.75 stock - 1.05".split()


def test_osu_figures_become_ratios_beside_their_targets(tmp_path):
    script(tmp_path / "osu_latency", 'echo "# Size"; echo "64  ${TIME:-10.00}"; echo 1048576 4.0')
    script(tmp_path / "osu_bw", 'echo "1000  ${RATE:-100.00}"')
    saved, plot = tmp_path / "saved.csv", tmp_path / "plot.svg"
    columns = ["--column", "peer=stock", "--set", "peer:TIME=30.0"]
    columns += ["--set", "TIME=12.00", "--set", "RATE=200.0"]
    table = bench("--osu", tmp_path, *columns, "--output", saved, *BRIEFLY).stdout
    rows = [line.split()[2:] for line in table.splitlines()[1:4]]
    assert [row[:8] for row in rows] == [
        ["pingpong", "64", "10.00", "12.00", "1.20", "30.00", "3.00", "stock"],
        ["pingpong", "1M", "4.00", "4.00", "1.00", "4.00", "1.00", "stock"],
        ["bandwidth", "1000", "10.00", "5.00", "0.50", "10.00", "1.00", "stock"],
    ]
    assert rows[0][8:] == ["-", "1.05", "MISSED"]
    assert "1 of 2 targets met" in table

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
    assert timed == [(1.0, None, True), (1.5, 1.0, False)]


def test_a_failed_job_is_reported_and_the_rest_go_on(tmp_path):
    script(tmp_path / "a", "echo broken >&2; exit 3")
    script(tmp_path / "b", "echo 'Summary: ranks 1 threads 1 ts 20 time 2.500000 calc 1.000000'")
    done = bench("--apps", tmp_path, "--layout", "1x1", *BRIEFLY, status=1)
    assert "ours failed with status 3" in done.stderr
    assert "broken" in done.stderr
    assert re.search(r"1x1 app b own-timer +0 +2500000.00", done.stdout)


def test_a_job_that_dies_after_a_wrong_result_is_reported_and_keeps_its_timings(tmp_path):
    ours = mock_mpi(tmp_path / "product", "empich", "bcast 8 1", "scan 8 1")
    peer = mock_mpi(tmp_path / "peer", "mpivars", "bcast 8 2", "scan 8 2 false")
    executable(peer / "bin/mpiexec", f"cat '{peer}/timings'; exit 15")
    done = bench("--ours", ours, "--against", peer, "--case", "bcast", *BRIEFLY, status=1)
    assert "peer failed with status 15" in done.stderr
    assert "0.50 of peer's time" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nosuch", "no suite 'nosuch'"),
        ("--layout 2by4", "not a layout"),
        ("hear --case put", "no job has"),
        ("init --ours /nonexistent", "maint/install"),
        ("init --column peer", "NAME=PREFIX"),
        ("init --column stock=ours", "one name"),
        ("init --against /nonexistent", "has no bin/mpiexec"),
        ("init --against stock --against stock", "NAME=PREFIX"),
        ("init --programs peer=/nonexistent", "COLUMN=DIR"),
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
