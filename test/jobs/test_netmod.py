"""The sealed netmod as programs see it: results, memory, settings and the report."""

import json
import re

import pytest
from harness import STAGE, Cluster, finish, mpiexec_command, run
from launching import eventually

MIB = 1024  # in KiB


def setting(**values):
    return {f"MPIR_CVAR_ENCRYPT_{name}": value for name, value in values.items()}


def growth(job):
    return [int(kib) for kib in re.findall(r"grew (-?\d+) KiB", job.output)]


def test_point_to_point_within_and_between_hosts(wire):
    assert run("pt2pt", [2, 1], env=wire).output == "done\n"


def test_ends_that_chop_differently(cluster, wire):
    binary = mpiexec_command("pt2pt", [1, 1])[-1]
    first = [
        "-env",
        "MPIR_CVAR_ENCRYPT_THREADS",
        3,
        "-env",
        "MPIR_CVAR_ENCRYPT_CHUNK_SIZE",
        "50001",
    ]
    second = ["-env", "MPIR_CVAR_ENCRYPT_THREADS", 2, "-env", "MPIR_CVAR_ENCRYPT_CHUNK_SIZE", "1M"]
    command = [STAGE / "bin/mpiexec", "-n", 1, *first, binary, ":", "-n", 1, *second, binary]
    assert cluster.run(command, env=wire | setting(REKEY_BYTES=300000)).output == "done\n"


def test_one_sided(wire):
    assert run("one_sided", [2, 1], env=wire).output == "done\n"


@pytest.mark.parametrize("threads", [1, 3])
def test_program_threads_and_forks_beside_workers(wire, threads):
    job = run("threads", [2, 1], env=wire | setting(THREADS=threads))
    assert f"rank 2 workers {threads - 1}" in job.output


def test_settings_for_several_vcis_do_no_harm():
    env = {"MPIR_CVAR_CH4_NUM_VCIS": 4, "MPIR_CVAR_CH4_RESERVE_VCIS": 2}
    assert run("threads", [2, 1], env=env).output.count("workers") == 3


def test_no_worker_starts_without_a_spare_core(cluster):
    command = mpiexec_command("threads", [1, 1])
    job = cluster.run(["taskset", "-c", 0, *command])
    assert job.output.count("workers 0") == 2


@pytest.mark.parametrize("case", ["huge", "unmatched-large", "unmatched-eager"])
def test_large_messages_are_never_copied_whole(case):
    grown = growth(run("memory", [1, 1], case, timeout=120))
    assert len(grown) == 2 and max(grown) < 64 * MIB


@pytest.mark.parametrize("layout", [[1, 1], [2]])
def test_a_million_unmatched_messages_keep_their_order(layout):
    grown = growth(run("memory", layout, "flood", timeout=120))
    assert len(grown) == 2 and max(grown) < 160 * MIB


@pytest.mark.parametrize("layout", [[1, 1], [2]], ids=str)
@pytest.mark.parametrize(
    "case",
    [
        "freed-communicator",
        "freed-at-both-ends",
        "process-buffer",
        "communicator-buffer",
        "many-requests",
        "long-epochs",
        "allreduces-behind-a-window",
        "two-sessions",
    ],
)
def test_operations_left_to_mpi(layout, case):
    assert run("unfinished", layout, case).text == "done\n"


@pytest.mark.parametrize("layout", [[1, 1], [2]], ids=str)
def test_finalize_does_not_wait_for_what_nothing_will_match(layout):
    assert run("unfinished", layout, "never-matched").output == "done\n"


def test_cancelling_wildcard_receives():
    assert run("cancel", [2, 1]).text == "done\n"


@pytest.mark.parametrize(
    ("work", "kib", "may_fail", "may_finish"),
    [
        ("nothing", 0, False, True),
        ("exchange", 0, True, True),
        ("exchange", 1500, True, True),
        ("exchange", 100 * MIB, False, True),
        ("unmatched", 5 * MIB, True, False),
    ],
)
def test_near_the_limit_on_address_space(cluster, work, kib, may_fail, may_finish):
    env = setting(REPORT_FILE="report", THREADS=2)
    job = cluster.mpiexec("scarce", [2, 1], work, kib, env=env, check=not may_fail)
    report = json.loads((cluster.folder / "report").read_text())
    if job.status == 0:
        assert may_finish and report["outcome"] == "completed"
    else:
        assert "out of memory" in job.errors and "out of memory" in report["cause"]


@pytest.mark.parametrize("stopped", [2, pytest.param(1, marks=pytest.mark.full)])
def test_ranks_suspended_in_mpi_init_for_longer_than_the_timeout(cluster, stopped):
    process = cluster.start(mpiexec_command("suspended", [1, 1]), env=setting(TIMEOUT=1))
    pids = dict(process.stdout.readline().split() for _ in range(2))
    ranks = " ".join(pids[str(rank)] for rank in range(stopped))
    eventually((cluster.folder / "connecting").exists, "rank 0's first connection")
    cluster.run(["sh", "-c", f"kill -STOP {ranks}; sleep 7; touch go; kill -CONT {ranks}"])
    assert finish(process).errors == ""


@pytest.mark.parametrize("layout", [[3], [1, 1, 1]], ids=str)
@pytest.mark.parametrize("case", ["busy-receiver", "busy-origin"])
def test_a_rank_that_computes_holds_up_no_other(layout, case):
    assert run("unfinished", layout, case).text == "done\n"


def peer_costs(peers):
    job = run("memory", [peers // 8] * 8 + [1], "peers", timeout=300)
    before, after = re.search(r"descriptors (\d+) then (\d+)", job.output).groups()
    return growth(job)[0], int(before), int(after)


def test_connections_open_on_first_use():
    _, before, after = peer_costs(16)
    assert after - before == 15  # the start-up tree has opened one


@pytest.mark.full
def test_a_peer_costs_a_few_kib_and_one_descriptor():
    few, many = peer_costs(16), peer_costs(160)
    print(f"16 peers: {few}; 160 peers: {many}")
    assert (many[0] - few[0]) / 144 < 8
    assert many[2] - few[2] == 144


@pytest.mark.parametrize("seconds", [4, pytest.param(600, marks=pytest.mark.full)])
def test_soak_keeps_memory_flat(seconds):
    layout = [4, 4, 4, 4] if seconds > 60 else [2, 2]
    job = run("soak", layout, seconds, timeout=seconds + 120)
    print(job.output)
    resident = [int(kib) for kib in re.findall(r"resident (\d+) KiB", job.output)]
    assert len(resident) == 10 and max(resident[5:]) - max(resident[:5]) < 8 * MIB


def test_report_as_text_and_json(cluster):
    path = cluster.folder / "job report.json"
    job = cluster.mpiexec("one_sided", [2, 1], env=setting(REPORT=1, REPORT_FILE=path))
    for line in ("cipher: AES-256-GCM", "provider: ", "wire: tcp", "key_source: mpiexec"):
        assert job.errors.count(line) == 1
    report = json.loads(path.read_text())
    assert (report["ranks"], report["hosts"], report["facts"]["wire"]) == (3, 2, "tcp")
    counts = report["counts"]["bytes"]
    assert f"sealed {counts['sealed']}, opened {counts['opened']}" in job.errors
    # Two of the three ranks reach across hosts, with five transfers of each size, twice.
    payload = 2 * 5 * 2 * 4 * (1 + 1025 + 40000 + 600000)
    assert all(payload < counts[kind] < payload * 1.01 for kind in ("sealed", "opened"))
    assert cluster.mpiexec("one_sided", [1, 1]).errors == ""


def test_extension_calls_and_refused_calls():
    facts = run("encryption_info", [2, 2]).output.splitlines()
    assert {"cipher=AES-256-GCM", "interface=eth0", "key_source=mpiexec"} <= set(facts)


def test_one_host_listens_on_loopback_only():
    assert "interface=lo" in run("encryption_info", [2]).output.splitlines()


@pytest.mark.parametrize(
    ("name", "value", "cure"),
    [
        ("WIRE", "udp", "tcp or ucx"),
        ("IFACE", "ib7", "choose one of: eth0"),
        ("THREADS", 17, "from 0 to 16"),
        ("CHUNK_SIZE", "64 furlongs", "from 1K to 1M"),
        ("CHUNK_SIZE", "2M", "from 1K to 1M"),
        ("TIMEOUT", 99999, "from 1 to"),
        ("REKEY_BYTES", 2000000000, "from 4096 to 1073741824"),
        ("REKEY_BYTES", 2**32 + 4096, "below 2^31"),
        ("PIECE_SIZE", "64K", "no unit"),
        ("REPORT", "True", "1 or 0"),
        ("UCX_TCP", "maybe", "1 or 0"),
        ("REPORT_FILE", "/missing/report", "No such file"),
    ],
)
def test_a_bad_setting_names_its_cure(cluster, name, value, cure):
    job = cluster.mpiexec("encryption_info", [1, 1], env=setting(**{name: value}), check=False)
    assert job.status != 0 and f"MPIR_CVAR_ENCRYPT_{name}" in job.errors and cure in job.errors


def test_a_misspelt_setting_gets_the_nearest_name(cluster):
    job = cluster.mpiexec("encryption_info", [1, 1], env=setting(ALREDUCE="rd", WIRE="TCP"))
    assert job.errors.count("Did you mean") == 1
    assert (
        "ALREDUCE is not a setting" in job.errors and "MPIR_CVAR_ENCRYPT_ALLREDUCE?" in job.errors
    )


def test_ranks_that_disagree_are_named(cluster):
    binary = mpiexec_command("encryption_info", [1, 1])[-1]
    odd = ["-env", "MPIR_CVAR_ENCRYPT_REKEY_BYTES", 9000]
    command = [STAGE / "bin/mpiexec", "-n", 1, binary, ":", "-n", 1, *odd, binary]
    job = cluster.run(command, check=False)
    assert job.status != 0 and 'rank 1 on host host2 has "9000"' in job.errors


def test_port_range(cluster):
    # The firewall lets nothing else in between the hosts, as the job without a range shows.
    rules = (
        "add table ip f; add chain ip f in { type filter hook input priority 0; }; "
        "add rule ip f in ip saddr 10.77.0.1 tcp flags syn / syn,ack tcp dport != 7000-7001 "
        "reject with tcp reset"
    )
    cluster.run(["nft", rules], host="host2")
    job = cluster.mpiexec("encryption_info", [1, 2], check=False)
    assert job.status != 0 and "cannot connect to rank" in job.errors
    cluster.mpiexec("encryption_info", [1, 2], env={"MPIR_CVAR_PORT_RANGE": "7000:7001"})
    job = cluster.mpiexec(
        "encryption_info", [1, 3], env={"MPIR_CVAR_PORT_RANGE": "7000:7001"}, check=False
    )
    assert "every port from 7000 to 7001 is taken" in job.errors


def test_a_working_interface_is_found_among_dead_ones():
    with Cluster(2) as cluster:
        for host in (1, 2):
            # A subnet that swallows packets, listed first, and a bridge address that both hosts have.
            script = f"""
                ip link add void index 1{host} type veth peer name sink; ip link set sink up
                ip link set void up; ip addr add 10.78.0.{host}/24 dev void
                ip neigh add 10.78.0.{3 - host} lladdr 02:00:00:00:00:01 dev void
                ip addr add 10.79.0.1/24 dev sink
                ip addr add 10.80.{host}.1/24 dev eth0; ip route add 10.80.{3 - host}.0/24 dev eth0
                nft 'add table ip f; add chain ip f in {{ type filter hook input priority 0; }}
                     add rule ip f in ip saddr 10.77.0.{3 - host} ip daddr 10.77.0.{host} drop'
            """
            cluster.run(["sh", "-ec", script], host=f"host{host}")
        assert "sink" in cluster.mpiexec("encryption_info", [1, 1]).output
        forced = setting(IFACE="void", TIMEOUT=1)
        process = cluster.start(mpiexec_command("encryption_info", [1, 1]), env=forced)
        job = finish(process, check=False)
        assert job.status != 0 and "timed out" in job.errors
