"""empich aggregate and the jobs that use it. unit/hear_tags.c flips every bit of a sum, and
unit/aggregation.c holds the adder to its limits."""

import array
import contextlib
import json
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from fuzzing import SCALES, fuzz
from harness import BUILD, ROOT, STAGE, Cluster, compile_once, finish, mpiexec_command
from test_hear import PIECE, shows_no_reuse

EMPICH = STAGE / "bin/empich"
PREFIX = "MPIR_CVAR_ENCRYPT_"
WORDS = 8192  # in a chunk
TAG_BIT, DATA_BIT = 8 * 24, 8 * 40
CARRY_BIT = DATA_BIT + 32 * WORDS


class Site(Cluster):
    """Hosts, and a roster of an aggregator on the head and two jobs."""

    def __init__(self, hosts):
        super().__init__(hosts)
        lines = [self.identity("switch", "--address", "head:7000"), *map(self.identity, "ab")]
        (self.folder / "roster").write_text("".join(lines))

    def identity(self, file, *options):
        command = [EMPICH, "identity", self.folder / file, "--name", file.split("-")[0], *options]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def settings(self, **changes):
        report = self.folder / "report.json"
        usual = dict(ALLREDUCE="hear", AGGREGATOR="switch", ROSTER="roster", IDENTITY="a")
        return {PREFIX + k: v for k, v in (usual | {"REPORT_FILE": report} | changes).items()}

    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    def job(self, layout, *arguments, name="aggregated", check=True, **changes):
        return self.mpiexec(name, layout, *arguments, env=self.settings(**changes), check=check)

    def paused(self, layout, *arguments, **changes):
        (self.folder / "go").unlink(missing_ok=True)
        command = mpiexec_command("aggregated", layout, *arguments)
        return self.start(command, env=self.settings(**changes))

    def go(self, job, check=True):
        (self.folder / "go").touch()
        return finish(job, check=check)

    def proc(self, pid):
        return Path(f"/proc/{self._init}/root/proc/{pid}")

    def peak_kib(self, pid):
        return int(re.search(r"VmHWM:\s*(\d+)", (self.proc(pid) / "status").read_text())[1])

    def signal(self, name, pid):
        self.run(["sh", "-c", f"kill -{name} {pid}"])

    @contextlib.contextmanager
    def aggregator(self, *options, command=(EMPICH, "aggregate"), env=None):
        """Yields its process id. Its log is the file "log"."""
        command = [*command, "--identity", "switch", "--roster", "roster", *options]
        process = self.start(["sh", "-c", 'echo $$; exec "$@" 2>log', "sh", *command], env=env)
        pid = int(process.stdout.readline())
        try:
            assert "is listening on port 7000" in process.stdout.readline(), self.log()
            yield pid
        finally:
            self.run(["sh", "-c", f"kill {pid}; kill -CONT {pid}"], check=False)
            process.send_signal(signal.SIGCONT)  # nsenter stops when its child does
            finish(process, check=False)

    def log(self):
        return (self.folder / "log").read_bytes()


@pytest.fixture(scope="module")
def site():
    with Site(3) as hosts:
        yield hosts


@pytest.fixture
def aggregator(site):
    with site.aggregator() as pid:
        yield pid


def test_every_operation_in_every_form(site, aggregator):
    job = site.job([2, 1, 2], name="hear_results")
    report, calls = site.report(), int(job.output.split()[-1])
    assert (report["format"], report["facts"]["aggregator"]) == (1, "switch")
    assert report["counts"]["allreduce calls"] == {"hear": calls}
    integer_products = 26 * 5 + 3  # which multiply, and so stay between the hosts
    assert report["counts"]["aggregator"]["calls"] == calls - integer_products
    assert site.log() == b""


@pytest.mark.parametrize(
    "case, layout, changes",
    [
        ("overlapping", [2, 2, 1], {}),
        ("overlapping", [1, 1, 1], {"PIECE_SIZE": 1 << 20}),
        ("threads", [1, 2], {}),
        ("threads", [2], {}),
    ],
    ids=str,
)
def test_calls_that_overlap(site, aggregator, case, layout, changes):
    assert site.job(layout, case, **changes).output == "done\n"
    counts = site.report()["counts"]
    assert counts["aggregator"]["calls"] == (counts["allreduce calls"]["hear"] if layout[1:] else 0)
    assert not counts["bytes"].get("concealed_sent")


def test_a_node_sends_the_message_once_and_receives_it_once():
    message = 1 << 20
    with Site(8) as hosts, hosts.aggregator():
        hosts.job([1] * 8, message // 4, "once", name="hear_zeros")
        counts = hosts.report()["counts"]
    assert counts["aggregator"]["bytes_masked"] == 8 * message
    sent = counts["aggregator"]["bytes_sent"] + counts["bytes"]["sealed"]
    received = counts["aggregator"]["bytes_received"] + counts["bytes"]["opened"]
    assert 1 < sent / (8 * message) < 1.02
    assert 1 + 3 / 32 < received / (8 * message) < 1.15


def with_the_core(name, *options):
    """Compiles a program that uses the library's insides."""
    show = ["make", "-s", "-C", BUILD, "--eval", "libs: ; @echo $(core_libs)", "libs"]
    libs = subprocess.run(show, capture_output=True, text=True, check=True).stdout.split()
    return compile_once(
        BUILD / "unit/mpi" / name,
        "cc",
        "-D_GNU_SOURCE",
        f"-I{ROOT / 'src'}",
        ROOT / f"test/jobs/programs/{name}.c",
        *options,
        BUILD / "obj/plain/core.a",
        *(lib if lib.startswith("-") else BUILD / lib for lib in libs),
    )


@pytest.fixture(scope="module")
def dishonest():
    names = "aggregate/aggregate", "aggregate/server", "cli"
    objects = (BUILD / f"obj/empich/src/tools/{name}.o" for name in names)
    wraps = "-Wl,--wrap=em_member_take,--wrap=em_channel_put"
    return with_the_core("dishonest_aggregator", *objects, wraps)


def cheat(site, dishonest, kind, fault):
    """Returns the job, and for each rank, which of the two calls' six chunks are in its buffer.
    Whatever is there must be right."""
    with site.aggregator(command=[dishonest], env={"FAULT": fault}):
        timeout = 1 if fault.startswith("drop-chunk") else 60
        job = site.job([1, 1, 1], "twice", kind, check=False, TIMEOUT=timeout)
    factor = {"xor": 1, "zeros": 0}.get(kind, 3)
    delivered = []
    for rank in range(3):
        words = array.array("f" if kind == "float" else "i")
        words.frombytes((site.folder / f"result.{rank}").read_bytes())
        written = [i for i, word in enumerate(words) if word]
        assert all(words[i] == factor * (i + 1) for i in written)
        delivered.append({i // WORDS for i in written})
    return job, delivered


@pytest.mark.parametrize("kind", ["int", "xor", "float"])
def test_the_dishonest_aggregator_can_be_honest(site, dishonest, kind):
    job, delivered = cheat(site, dishonest, kind, "none")
    assert job.status == 0 and delivered == [set(range(6))] * 3


FLIPS = {
    "lowest bit": DATA_BIT,
    "top bit": DATA_BIT + 31,
    "lowest carry": CARRY_BIT,
    "last carry": -1,
    "tag": TAG_BIT + 60,
    "name": 64,
}
OTHERS = ["shift", "drop-node", "repeat-node", "swap-node", "copy-chunk", "swap-chunk"]
OTHERS += ["repeat-chunk", "replay", "replay-renamed"]
FAULTS = [
    *(pytest.param("int", f"flip {bit}", id=f"int-{name}") for name, bit in FLIPS.items()),
    *(("int", fault) for fault in [*OTHERS, "drop-chunk 2"]),
    *(("xor", fault) for fault in ["flip -1", "drop-node", "replay-renamed"]),
    ("float", f"flip {DATA_BIT + 31}"),
    pytest.param("int", "drop-chunk 1", marks=pytest.mark.full),
    *(pytest.param("float", fault, marks=pytest.mark.full) for fault in OTHERS),
    *(pytest.param("xor", fault, marks=pytest.mark.full) for fault in OTHERS[2:-1]),
]


@pytest.mark.parametrize("kind, fault", FAULTS)
def test_cheating_ends_the_job_before_the_result(site, dishonest, kind, fault):
    job, delivered = cheat(site, dishonest, kind, fault)
    assert job.status != 0 and "authentication failed" in job.errors
    assert site.report()["outcome"] == "authentication failed"
    assert "has result 1" not in job.output
    first_bad = 3 if fault.startswith(("swap", "replay")) else 4
    first_bad = 5 if fault in ("drop-chunk 2", "repeat-chunk") else first_bad
    assert all({0, 1, 2} <= chunks <= set(range(first_bad)) for chunks in delivered)


def test_cheating_one_node_gives_the_others_nothing_wrong(site, dishonest):
    job, delivered = cheat(site, dishonest, "int", f"flip-one {DATA_BIT + 31}")
    assert job.status != 0 and "authentication failed" in job.errors
    assert any(4 not in chunks for chunks in delivered) and job.output.count("has result 1") < 3


def test_all_that_it_opens_is_uniform(site, dishonest):
    """The ranks sum zeros, so a mask that is missing or used twice would show."""
    assert cheat(site, dishonest, "zeros", "record")[0].status == 0
    seen = site.log()
    assert len(seen) == (3 + 1) * 6 * 4 * WORDS
    pieces = [seen[at : at + 4 * PIECE] for at in range(0, len(seen), 4 * PIECE)]
    assert shows_no_reuse(pieces)
    assert not shows_no_reuse([*pieces, bytes(4 * PIECE)])


def memory_of(proc):
    parts = []
    with (proc / "mem").open("rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", (proc / "maps").read_text(), re.M):
            memory.seek(int(start, 16))
            parts.append(memory.read(int(end, 16) - int(start, 16)))
    return b"".join(parts)


def test_neither_its_memory_nor_its_link_shows_plaintext_or_a_key(site, aggregator):
    text = "a patient's record"
    secret = text[::-1].encode()
    site.run([EMPICH, "keygen", "key"])
    key = re.search(r"\b[0-9a-f]{64}\b", (site.folder / "key").read_text())[0]
    with site.wiretap() as tap:
        job = site.paused([1, 1, 1], "secret", text, KEY_FILE="key")
        rank = memory_of(site.proc(int(job.stdout.readline())))
        memory = memory_of(site.proc(aggregator))
        site.go(job)
    assert site.report()["counts"]["aggregator"]["calls"] == 2 and len(tap.bytes) > 12 * 200000
    assert secret not in memory and secret not in tap.bytes and bytes.fromhex(key) not in memory

    # The controls: a rank's memory, and stock MPICH's links.
    assert secret in rank and bytes.fromhex(key) in rank
    with site.wiretap() as tap:
        site.mpiexec("aggregated", [1, 1, 1], "secret", text, stock=True)
    assert secret in tap.bytes


def test_a_job_that_stalls_or_dies_disturbs_no_other(site, aggregator):
    before = site.peak_kib(aggregator)
    stalled = site.paused([1, 1, 1], "pausing")
    assert stalled.stdout.readline() == "ready\n"
    # Its ranks have started 19 MiB of sums that cannot end.
    assert 3 * 1024 < site.peak_kib(aggregator) - before < 3 * 4096
    dying = mpiexec_command("aggregated", [1, 1], "mismatch")
    others = [site.start(dying, env=site.settings(IDENTITY="b"))]
    overlapping = mpiexec_command("aggregated", [1, 1], "overlapping")
    others += [site.start(overlapping, env=site.settings(IDENTITY=name)) for name in "ab"]
    assert "ranks disagree about the count" in finish(others[0], check=False).errors
    assert [finish(job).output for job in others[1:]] == ["done\n"] * 2
    assert site.go(stalled).output == "done\n"


def test_links_that_flood_or_do_not_read_disturb_no_job(site, aggregator):
    before = site.peak_kib(aggregator)
    hostile = site.start([with_the_core("hostile_ranks")])
    assert hostile.stdout.readline() == "ready\n"
    assert site.job([1, 1], "threads").output == "done\n"
    finish(hostile, stdin="")
    assert site.peak_kib(aggregator) - before < 12 * 1024
    assert b"dropped a rank of 'b': it sent a frame that is no part or offer" in site.log()


def test_a_job_cannot_take_the_places_of_another(site):
    with site.aggregator("--ranks", 2):
        first = site.paused([1, 1], "pausing")
        assert first.stdout.readline() == "ready\n"
        assert "raise --ranks" in site.job([1, 1], "threads", check=False).errors
        site.job([1, 1], "threads", IDENTITY="b")
        site.go(first)
        site.job([1, 1], "threads")
    assert b"refused a rank of 'a': it has 2 already" in site.log()


def test_a_rank_that_is_late_is_not_blamed_on_the_aggregator(site, aggregator):
    assert site.job([1, 1], "late", TIMEOUT=1).output == "done\n"


def test_an_absent_aggregator_stops_the_job(site):
    job = site.job([1, 1], "threads", check=False, TIMEOUT=1)
    assert job.status != 0 and job.output == ""
    assert re.search("aggregator switch did not answer.*head, port 7000.*refused", job.errors)


def test_a_rank_that_is_dropped_before_its_welcome_calls_again(site, dishonest):
    job, delivered = cheat(site, dishonest, "int", "hang-up 7")
    assert job.status == 0 and delivered == [set(range(6))] * 3
    with site.aggregator(command=[dishonest], env={"FAULT": "hang-up 1000000"}):
        job = site.job([1], "threads", check=False, TIMEOUT=1)
    assert job.status != 0 and "the aggregator switch did not answer" in job.errors


def test_its_death_stops_the_job(site, aggregator):
    job = site.paused([1, 1], "pausing")
    assert job.stdout.readline() == "ready\n"
    site.signal("KILL", aggregator)
    job = site.go(job, check=False)
    assert job.status != 0 and job.output == "" and "lost the aggregator switch" in job.errors
    assert "lost the aggregator switch" in site.report()["cause"]


def test_an_aggregator_that_is_stopped_stops_the_job(site, aggregator):
    job = site.paused([1, 1], "pausing", TIMEOUT=1)
    assert job.stdout.readline() == "ready\n"
    site.signal("STOP", aggregator)
    job = site.go(job, check=False)
    assert job.status != 0 and job.output == "" and "the aggregator switch" in job.errors


def test_bad_settings_stop_the_job_with_the_cause(site, aggregator):
    lines = (site.folder / "roster").read_text()
    (site.folder / "longer").write_text(lines + site.identity("c"))
    site.identity("a-again")
    for changes, cause in [
        ({"ROSTER": ""}, "set MPIR_CVAR_ENCRYPT_ROSTER"),
        ({"IDENTITY": "missing"}, "missing"),
        ({"IDENTITY": "a-again"}, "key"),
        ({"IDENTITY": "switch"}, "the aggregator's own"),
        ({"AGGREGATOR": "hub"}, "has no such name"),
        ({"AGGREGATOR": "B"}, "no address"),
        ({"ROSTER": "longer"}, "roster"),
    ]:
        job = site.job([1], "threads", check=False, **changes)
        assert job.status != 0 and job.output == "" and cause in job.errors, changes
    assert b"'a'" in site.log()

    program = mpiexec_command("aggregated", [1, 1], "threads")
    for name, value in (("AGGREGATOR", ""), ("IDENTITY", "b")):
        second = [":", "-n", 1, "-env", PREFIX + name, value, *program[-2:]]
        job = site.run([*program[:4], 1, *program[5:], *second], env=site.settings(), check=False)
        assert "ranks disagree on MPIR_CVAR_ENCRYPT_AGGREGATOR" in job.errors


def test_the_command_refuses_with_the_cause(site, aggregator):
    (site.folder / "alone").write_text((site.folder / "roster").read_text().splitlines()[0])
    for options, status, cause in [
        ("--identity switch", 2, "give both"),
        ("-i switch -r roster --ranks 0", 2, "from 1 to 65535"),
        ("-i switch -r roster extra", 2, "unexpected argument"),
        ("-i a -r roster", 1, "gives 'a' no address"),
        ("-i switch -r alone", 1, "lists no job"),
        ("-i switch -r roster --ranks 100", 1, "ulimit -n"),
        ("-i switch -r roster", 1, "cannot listen on port 7000"),
    ]:
        job = site.run(["sh", "-c", f"ulimit -n 300; {EMPICH} aggregate {options}"], check=False)
        assert job.status == status and cause in job.errors, options


def test_the_commands_of_its_page_run():
    page = (ROOT / "docs/aggregator.md").read_text()
    script = re.sub(
        r"^\$ |^[^$ \n].*\n", "", re.search(r"```console\n(.*?)```", page, re.S)[1], flags=re.M
    )
    script = script.replace("node1,node2", "host1,host2").replace("gateway", "head")
    with Cluster(2) as hosts:
        hosts.run([STAGE / "bin/mpicc", ROOT / "examples/allreduce.c", "-o", "program"])
        env = {"PATH": f"{STAGE}/bin:{hosts.env['PATH']}"}
        job = hosts.run(["bash", "-ec", f"{script}kill $!"], env=env)
    assert "with 0 wrong elements" in job.output and "aggregator: calls 11" in job.errors


def step(action, member, body=b""):
    return bytes([4 * action + member, len(body)]) + body


@pytest.mark.parametrize("scale", SCALES)
def test_fuzzed_frames(tmp_path, scale):
    header = struct.pack("<BBHI16x", 2, 4, 3, 12)
    data, deliveries = b"\x03" + b"\xff" * 11, step(3, 0) * 3
    seeds = [
        b"".join(step(0, member, header + bytes(28)) for member in range(3)) + deliveries,
        step(1, 0, data) + step(2, 1, data) + deliveries + step(1, 1, data) + step(4, 0),
        step(5, 0, b"\x05" + header[1:] + bytes(30)),
    ]
    fuzz(tmp_path, "aggregation", 30000 * scale, seeds, max_bytes=1024)
