"""The empich command: its options, info, bench and tune."""

import csv
import json
import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from algorithms import algorithms, start_alone
from exchanging import call
from harness import STAGE, STOCK, Cluster, program

EMPICH = STAGE / "bin/empich"
BRIEFLY = ("--time", "0.0005")


def empich(*arguments, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    settings = os.environ | {name: str(value) for name, value in (env or {}).items()}
    command = [EMPICH, *arguments]
    return subprocess.run(command, env=settings, text=True, timeout=60, check=False, **options)


def preload(name):
    return ["-genv", "LD_PRELOAD", program(name, flags=("-shared", "-fPIC"))]


@pytest.mark.parametrize("command", ["info", "keygen", "bench", "tune", "adopt"])
def test_help_and_manual_cover_every_option(command):
    own_page = STAGE / f"share/man/man1/empich-{command}.1"
    page = own_page if own_page.exists() else own_page.with_name("empich.1")
    manual = page.read_text().replace("\\-", "-")
    shown = empich(command, "--help")
    assert shown.returncode == 0
    assert f"empich {command}" in shown.stdout
    assert f"  {command} " in empich("--help").stdout
    assert page == own_page or f".SS {command}" in manual
    assert all(option in manual for option in re.findall(r" (--[a-z]+)", shown.stdout))


def test_version():
    assert re.match(r"empich \(Encrypted MPICH\) \d+\.\d+.*MPICH 4\.", empich("--version").stdout)


def test_lost_output_is_a_failure():
    with open("/dev/full", "w") as full:
        assert empich("--version", stdout=full).returncode == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage"),
        ("frob", "unknown command 'frob'"),
        ("info a b", "one program"),
        ("info --format xml", "text, json"),
        ("adopt", "one environment's folder"),
        ("adopt --undo a b", "one environment's folder"),
        ("adopt --frob a", "unknown option '--frob'"),
        ("info --frob", "unknown option '--frob'"),
        ("tune --time=1 -xq", "unknown option '-x'"),
        ("bench -z", "unknown option '-z'"),
        ("bench --sizes", "needs a value"),
        ("bench pingping", "unknown case 'pingping'"),
        ("bench -s 1x", "not a size"),
        ("bench -s -1", "not a size"),
        ("bench -s 1..", "not a size"),
        ("bench -s ,", "empty"),
        ("bench -s 4..2", "backwards"),
        ("bench -s 2G", "limit"),
        ("bench -s 99999999999999999999999", "limit"),
        ("bench -s " + ",".join(["1..1G"] * 9), "at most 256"),
        ("bench -T nan", "not a time"),
        ("bench -t real", "double, float, int, int64"),
        ("bench -f xml", "table, csv, json"),
        ("tune", "-o FILE"),
        ("tune table.json", "after -o"),
        ("tune -o table.json -s 0,8", "0 bytes"),
        (
            "tune -o table.json -c scan,gatherv",
            "unknown collective 'gatherv'; use any of allreduce,",
        ),
        ("tune -o table.json -c scan --hear", "--hear is for allreduce"),
    ],
)
def test_mistakes_are_named(words, message):
    done = empich(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_info_describes_the_job(cluster, wire):
    job = cluster.mpiexec(EMPICH, [2, 1], "info", env=wire)
    facts = dict(line.split(None, 1) for line in job.output.splitlines())
    assert facts.keys() >= {"provider", "speed", "interface", "threads", "key_source", "table"}
    assert facts["cipher"] == "AES-256-GCM"
    assert re.fullmatch(wire.get("MPIR_CVAR_ENCRYPT_WIRE", "tcp") + r" \(.+\)", facts["wire"])
    assert facts["hosts"] == "2, and each reaches and authenticates every other"
    assert "RDMA device" not in job.output


def test_info_describes_the_job_in_json(cluster):
    info = json.loads(cluster.mpiexec(EMPICH, [2, 1], "info", "--format", "JSON").output)
    assert (info["format"], info["ranks"], info["hosts"], info["failures"]) == (1, 3, 2, [])
    assert info["facts"]["cipher"] == "AES-256-GCM" and info["facts"]["wire_why"]
    assert info["speed"]["bytes_per_second"] > 0
    assert json.loads(empich("info", "--format=json").stdout)["hosts"] == 1


@pytest.mark.parametrize("words", ["info", "bench", "tune -o table"])
def test_empich_starts_no_job_on_a_plaintext_library(words):
    done = empich(*words.split(), env={"LD_LIBRARY_PATH": STOCK / "lib"})
    assert (done.returncode, done.stdout) == (1, "")
    assert "would not be encrypted" in done.stderr


@pytest.mark.parametrize("operands", [[], [EMPICH]], ids=["job", "program"])
def test_info_warns_of_another_mpi_first_in_the_path(tmp_path, operands):
    def warned(*folders):
        env = {"PATH": ":".join(map(str, [*folders, STAGE / "bin", os.environ["PATH"]]))}
        text, as_json = (empich("info", "-f", f, *operands, env=env) for f in ("text", "json"))
        assert text.returncode == 0
        warnings = json.loads(as_json.stdout)["warnings"]
        assert re.findall(r"^warning +(.*)", text.stdout, re.MULTILINE) == warnings
        return [warning.split()[2] for warning in warnings]

    assert warned() == []
    assert warned(STOCK / "bin") == ["mpiexec", "mpirun", "mpicc"]
    # As in /usr/bin, with our package beside the system's MPI.
    (tmp_path / "empich").symlink_to(EMPICH)
    (tmp_path / "mpiexec").symlink_to(STAGE / "bin/mpiexec")
    shutil.copy(STOCK / "bin/mpicc", tmp_path)
    assert warned(tmp_path) == ["mpicc"]


def test_info_points_out_an_unused_rdma_device(cluster):
    fake = "mount -t tmpfs tmpfs /sys/class && mkdir -p /sys/class/infiniband/mlx5_0"
    cluster.run(["sh", "-c", fake], host="host1")
    assert "leaves RDMA device mlx5_0 unused" in cluster.mpiexec(EMPICH, [1, 1], "info").output


def test_info_names_the_hosts_that_cannot_reach_each_other():
    with Cluster(3) as cluster:
        for host, other in (("host2", "10.77.0.3"), ("host3", "10.77.0.2")):
            cluster.run(["ip", "route", "add", "unreachable", other], host=host)
        env = {"MPIR_CVAR_ENCRYPT_TIMEOUT": 5}
        job = cluster.mpiexec(EMPICH, [2, 1, 2], "info", env=env, check=False)
        as_json = cluster.mpiexec(EMPICH, [2, 1, 2], "info", "-f", "json", env=env, check=False)
    assert job.status == as_json.status == 1
    failures = re.findall(r"FAILED +(\w+) cannot reach (\w+):", job.output)
    assert sorted(failures) == [("host2", "host3"), ("host3", "host2")]
    listed = json.JSONDecoder().raw_decode(as_json.output)[0]["failures"]
    assert [(path["from"], path["to"]) for path in listed if path["cause"]] == failures


def test_info_says_which_library_a_program_loads(tmp_path):
    name = "-my $(program) => (1)"
    source = tmp_path / "main.c"
    source.write_text("#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }\n")
    link = ["-Wl,--enable-new-dtags", "-o", tmp_path / name]
    subprocess.run([STOCK / "bin/mpicc", source, *link], check=True)
    folder = tmp_path / "lib (new)"
    folder.mkdir()
    shutil.copy(STAGE / "lib/libmpi.so.12", folder)

    plain = empich("info", "--", name, cwd=tmp_path, env={"LD_LIBRARY_PATH": ""})
    assert plain.returncode == 1
    assert "libmpi.so.12: NOT encrypted" in plain.stdout
    env = {"LD_LIBRARY_PATH": folder, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    swapped = empich("info", "--", name, env=env)
    assert swapped.returncode == 0
    assert f"{folder}/libmpi.so.12: Encrypted MPICH" in swapped.stdout

    for other, message in (("sh", "links no shared MPI"), (tmp_path / "none", "no program")):
        done = empich("info", other)
        assert done.returncode == 1
        assert message in done.stdout + done.stderr


def verdict_on(path, **env):
    """Checks that the text, the JSON and the exit status agree, and returns the JSON."""
    text, as_json = (empich("info", "--format", f, path, env=env) for f in ("text", "json"))
    info = json.loads(as_json.stdout)
    encrypted = info["verdict"] == "encrypted"
    assert info["encrypted"] == encrypted == ("would run encrypted" in text.stdout)
    assert text.returncode == as_json.returncode == (0 if encrypted else 1)
    assert info["message"] in text.stdout + text.stderr
    return info


@pytest.fixture
def build(tmp_path):
    """Compiles a line of C with our mpicc, or with `compiler`, and returns the result's path."""

    def compile_to(name, code, *flags, compiler=STAGE / "bin/mpicc"):
        (tmp_path / "source.c").write_text(code)
        search = f"-L{tmp_path}", f"-Wl,-rpath,{tmp_path}"
        call(compiler, "-w", "source.c", *search, *flags, "-o", name, cwd=tmp_path)
        return tmp_path / name

    return compile_to


MAIN = "int main(void) { return MPI_Init(0, 0); }"
OTHER_MPI = "int MPI_Init(void) { return 0; } int PMPI_Comm_rank(void) { return 0; }"
SHARED = "-shared", "-fPIC"


def test_info_sees_what_a_program_lacks(build):
    ours = build("ours", MAIN)
    assert verdict_on(ours)["verdict"] == "encrypted"
    on_stock = verdict_on(ours, LD_LIBRARY_PATH=STOCK / "lib")
    assert on_stock["verdict"] == "plaintext" and "encrypted_MPICH" in on_stock["problems"][0]

    soname = "-Wl,-soname,libmpi.so.12"
    build("libnewer.so", "MPI_Init() {} MPI_From_the_future() {}", *SHARED, soname, compiler="gcc")
    newer = "int main(int n) { return n > 5 ? MPI_From_the_future() : MPI_Init(0, 0); }"
    for flags in [], SHARED:
        program_or_module = build("newer", newer, *flags, "-lnewer", compiler="gcc")
        info = verdict_on(program_or_module, LD_LIBRARY_PATH=STAGE / "lib")
        assert info["problems"] == ["undefined symbol: MPI_From_the_future"]
        assert info["verdict"] == "not-starting"

    helper = build("libhelper.so", "int help(void) { return 0; }", *SHARED, compiler="gcc")
    user = build("user", "int main(void) { return help() + MPI_Init(0, 0); }", "-lhelper")
    assert verdict_on(user)["verdict"] == "encrypted"
    build("libhelper.so", "", *SHARED, compiler="gcc")
    assert verdict_on(user)["problems"] == ["undefined symbol: help"]
    helper.write_text("not a library")
    assert verdict_on(user)["verdict"] == "not-starting"
    helper.unlink()
    assert "library not found: libhelper.so" in verdict_on(user)["problems"]


def test_info_expects_a_module_to_lack_its_interpreters_symbols():
    (module,) = Path(find_spec("mpi4py").origin).parent.glob("MPI.mpich.*.so")
    assert verdict_on(module, LD_LIBRARY_PATH=STAGE / "lib")["verdict"] == "encrypted"


@pytest.mark.parametrize(
    ("name", "code"),
    [("libmpi_abi.so.0", "int MPI_Init;"), ("libmpi.so.40", OTHER_MPI), ("libsite.so", OTHER_MPI)],
)
def test_info_sees_any_plaintext_mpi_even_beside_ours(build, name, code):
    build(name, code, *SHARED, compiler="gcc")
    for compiler in "gcc", STAGE / "bin/mpicc":
        flags = "-Wl,--no-as-needed", f"-l:{name}"
        info = verdict_on(build("a.out", "int main(void) {}", *flags, compiler=compiler))
        assert info["verdict"] == "plaintext"
        assert [each["name"] for each in info["libraries"] if not each["encrypted"]] == [name]


def test_info_tells_a_static_mpi_from_a_profiling_tool(build):
    for flags, compiler in (["-static"], "gcc"), (["-s"], STAGE / "bin/mpicc"):
        info = verdict_on(
            build("static", OTHER_MPI + "int main(void) {}", *flags, compiler=compiler)
        )
        assert info["verdict"] == "plaintext" and "statically" in info["message"]
    build("libtool.so", "int MPI_Init(void) { return PMPI_Init(0, 0); }", *SHARED)
    assert verdict_on(build("profiled", MAIN, "-ltool"))["verdict"] == "encrypted"


def test_info_on_damaged_files_and_odd_names(build, tmp_path):
    whole = build("whole", MAIN).read_bytes()
    for content in b"", whole[:40], whole[:200], whole[:32] + b"\xff" * 32 + whole[64:]:
        (tmp_path / "damaged").write_bytes(content)
        assert not verdict_on(tmp_path / "damaged")["encrypted"]
    assert verdict_on(tmp_path / "none")["verdict"] == "unknown"
    odd = build(os.fsdecode(b'"caf\xc3\xa9\\ \xe9'), MAIN)
    assert json.loads(empich("info", "-f", "json", odd).stdout)["program"].endswith(
        '"café\\ \ufffd'
    )


def test_bench_runs_every_case(cluster):
    cases = re.findall(r"^  ([a-z][a-z-]+) ", empich("bench", "--help").stdout, re.MULTILINE)
    cases.remove("share-circuit")  # it needs a file, which test_shares.py gives it
    options = ["--sizes", "0,1001,40k", "--format", "json", *BRIEFLY]
    rows = json.loads(cluster.mpiexec(EMPICH, [2, 1], "bench", *options, *cases).output)
    assert len(cases) > 20
    assert list(dict.fromkeys(row["case"] for row in rows)) == cases
    assert [row["bytes"] for row in rows if row["case"] == "get"] == [0, 1001, 40960]
    for row in rows:
        assert (row["hosts"], row["ranks"], row["correct"]) == (2, 3, True)
        assert row["fastest_us"] <= row["median_us"] <= row["slowest_us"]


def test_bench_reduces_every_type_with_every_operation(cluster):
    options = [
        "-s",
        "3..12",
        "-t",
        "double,float,INT,int64",
        "-p",
        "sum,max,prod,bxor",
        "-f",
        "csv",
    ]
    job = cluster.mpiexec(EMPICH, [1, 1], "bench", *options, *BRIEFLY, "allreduce")
    rows = list(csv.DictReader(job.output.splitlines()))
    assert len({(row["type"], row["op"]) for row in rows}) == 4 * 4 - 2
    assert {(row["bytes"], row["correct"]) for row in rows} == {
        (n, "true") for n in ("3", "6", "12")
    }


def test_bench_notices_wrong_results(cluster):
    spoilt = ["pingpong", "strided", "bandwidth", "allreduce", "alltoall", "put"]
    words = ["bench", "-s", "1000", *BRIEFLY, *spoilt, "bcast"]
    job = cluster.mpiexec(EMPICH, [1, 1], *words, options=preload("spoil_results"), check=False)
    assert job.status == 1
    verdicts = {line.split()[0]: line.split()[-1] for line in job.output.splitlines()[2:9]}
    assert verdicts == dict.fromkeys(spoilt, "WRONG") | {"bcast": "ok"}


def test_bench_with_nothing_to_time_fails():
    done = empich("bench", "pingpong")
    assert done.returncode == 1
    assert "two ranks" in done.stderr


def tune(cluster, layout, *words, env=None, rigged=True):
    """Returns the job, the table's rules, and each collective's races, changes and noisy races."""
    table = cluster.folder / "table.json"
    options = preload("rigged_clock") if rigged else []
    job = cluster.mpiexec(EMPICH, layout, "tune", "-o", table, *words, options=options, env=env)
    rows = re.findall(r"^([-a-z]+) +(\d+) +(\d+) +(\d+)$", job.output, re.MULTILINE)
    written = json.loads(table.read_text())
    assert written["version"] == 2
    return job, written["rules"], {name: tuple(map(int, counts)) for name, *counts in rows}


def choice(rules, nodes, ranks, size, operation="float-sum"):
    call = {"max_nodes": nodes, "max_ranks_per_node": ranks, "max_bytes": size}
    for rule in rules:
        fits = all(value <= rule.get(key, value) for key, value in call.items())
        if fits and rule.get("operation", operation) == operation:
            return rule["algorithm"]
    return "built-in"


@pytest.mark.parametrize("hear", [[], ["--hear"]], ids=["sealed", "hear"])
def test_tune_writes_the_winners_and_jobs_follow_them(cluster, hear):
    table = cluster.folder / "my table.json"
    table.write_text("old")
    (cluster.folder / "table.json").symlink_to(table)
    job, rules, _ = tune(cluster, [2, 1], "-c", "allreduce", "--sizes", "1800,8,200", *hear)
    assert "] 100%" in job.errors and "was too noisy" not in job.output
    chosen = [choice(rules, 2, 2, size) for size in (1, 600, 601, 3600, 3601)]
    assert chosen == ["ring", "ring", "sl-a", "sl-a", "built-in"]
    assert choice(rules, 1, 2, 1800, "integer-sum") == "sl-a"
    assert choice(rules, 2, 2, 1800, "integer-sum") == ("hear" if hear else "sl-a")
    assert choice(rules, 3, 1, 8) == "built-in"

    env = {"MPIR_CVAR_ENCRYPT_TUNING_FILE": table, "MPIR_CVAR_ENCRYPT_REPORT": 1}
    words = ["bench", "-s", "8,2000", "-t", "int", *BRIEFLY, "allreduce"]
    report = cluster.mpiexec(EMPICH, [2, 1], *words, env=env).text
    assert re.search(r"\bring\b", report)
    assert bool(re.search(r"\bhear\b", report)) == bool(hear)


def test_tune_counts_the_size_of_a_block_and_overrides_what_is_forced(cluster):
    env = {"MPIR_CVAR_ENCRYPT_ALGORITHMS": "gather=direct,barrier=sl-a"}
    _, rules, tallies = tune(cluster, [2, 2], "--collectives", " Gather", "-s", "3200", env=env)
    assert [tuple(rule.values()) for rule in rules] == [
        ("gather", 1, 2, 3200, "mpich"),
        ("gather", 2, 1, 3200, "mpich"),
        ("gather", 2, 2, 1600, "mpich"),
    ]
    assert list(tallies) == ["gather"] and tallies["gather"][::2] == (3, 0)


def test_tune_says_when_it_is_too_noisy_and_changes_nothing(cluster):
    job, _, tallies = tune(cluster, [1, 1], "-c", "gather", "-s", "8,1K", env={"NOISY": 1})
    assert tallies == {"gather": (2, 0, 2)}
    assert "too noisy to decide 2 of 2 races" in job.output


def test_tune_covers_every_collective(cluster):
    _, rules, tallies = tune(cluster, [2], "-s", "100", "-T", "0.00001", rigged=False)
    assert {rule["collective"] for rule in rules} == set(tallies) == {"allreduce", *algorithms()}
    assert all(races == 1 for races, _, _ in tallies.values())
    table = str(cluster.folder / "table.json")
    assert start_alone(MPIR_CVAR_ENCRYPT_TUNING_FILE=table).returncode == 0


def test_tune_keeps_the_old_table_when_it_fails(cluster):
    table = cluster.folder / "table.json"
    table.write_text("old")
    spoilt = {"options": preload("spoil_results"), "check": False}
    job = cluster.mpiexec(EMPICH, [1, 1], "tune", "-o", table, *BRIEFLY, **spoilt)
    assert job.status != 0
    assert "wrong allreduce" in job.errors
    assert "under mpiexec" in empich("tune", "-o", table).stderr
    assert [path.read_text() for path in cluster.folder.glob("table*")] == ["old"]


@pytest.mark.parametrize("path", ["missing/table.json", ".", "/dev/null"])
def test_tune_refuses_a_bad_file_before_it_measures(cluster, path):
    job = cluster.mpiexec(EMPICH, [1, 1], "tune", "-o", path, check=False)
    assert job.status == 1
    assert f"cannot write '{path}'" in job.errors
    assert "tuning [" not in job.errors
