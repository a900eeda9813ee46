"""What people and schedulers give mpiexec. test/unit/mpiexec_input.c has the parsers' other cases."""

import signal

import pytest
from harness import BUILD, ROOT, STOCK, Cluster, program
from launching import KEY_FILE, MPIEXEC, expect_sums, keygen, script

SSH = ROOT / "maint/cluster-ssh"
WHERE = ["sh", "-c", "echo $PMI_RANK $(hostname)"]
NO_HOST_FILE = ["env", "-u", "HYDRA_HOST_FILE"]


@pytest.fixture(scope="module", name="shared")
def shared_cluster():
    with Cluster(2) as cluster:
        yield cluster


def by_rank(job):
    lines = sorted(
        (line.split(maxsplit=1) for line in job.output.splitlines()), key=lambda w: int(w[0])
    )
    return [rest for _, rest in lines]


def stock_crashes(cluster, *arguments):
    shell = ["sh", "-c", 'ulimit -c 0; "$@"; echo $?', "sh"]
    job = cluster.run([*shell, STOCK / "bin/mpiexec", *arguments])
    return job.output == f"{128 + signal.SIGSEGV}\n"


def refusal(cluster, *arguments, env=None):
    job = cluster.run([*NO_HOST_FILE, MPIEXEC, *arguments], env=env, check=False)
    assert job.status == 1 and job.output == "" and job.errors.count("\n") == 1, job.text
    return job.errors


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf# nodes\r\n\r\nhost2: 2\t# big\r\nhost1",
        "host2:2\r\nhost1\r\n".encode("utf-16"),
        b"host1:0\rhost2 slots=2 max_slots=4\rhost1 slots=1\r",
        b"#" + b"x" * 100_000 + b" host1\nhost2\nhost2\nhost1\n",
    ],
    ids=["windows", "utf-16", "open-mpi", "long-comment"],
)
def test_host_files_as_people_save_them(shared, content):
    (shared.folder / "hosts").write_bytes(content)
    job = shared.run([MPIEXEC, "-f", "hosts", *WHERE])
    assert by_rank(job) == ["host2", "host2", "host1"]


def test_stock_misplaces_ranks_after_a_comma(shared):
    (shared.folder / "hosts").write_text("host2:2,host1:1\n")
    assert by_rank(shared.run([MPIEXEC, "-f", "hosts", "-n", 3, *WHERE]))[2] == "host1"
    assert (
        by_rank(shared.run([STOCK / "bin/mpiexec", "-f", "hosts", "-n", 3, *WHERE]))[2] == "host2"
    )


@pytest.mark.parametrize(
    ("options", "env"),
    [
        (["-machinefile", "hosts"], {}),
        (["-hosts", "host2:2, host1"], {}),
        ([], {"HYDRA_HOST_FILE": "hosts"}),
        ([], {"PBS_NODEFILE": "hosts"}),
        (["-rmk", "sge"], {"PE_HOSTFILE": "sge"}),
        (["-rmk", "lsf"], {"LSB_MCPU_HOSTS": "host2 2 host1 1 "}),
        (["-rmk", "slurm"], {"SLURM_JOB_NODELIST": "host[2,1]", "SLURM_TASKS_PER_NODE": "2,1"}),
    ],
)
def test_every_source_of_hosts(shared, options, env):
    (shared.folder / "hosts").write_bytes(b"\xef\xbb\xbfhost2\r\nhost2\r\nhost1")
    (shared.folder / "sge").write_text("host2 2 all.q@host2 UNDEFINED\nhost1 1 all.q@host1 0,1\n")
    settings = [f"{name}={value}" for name, value in env.items()]
    job = shared.run([*NO_HOST_FILE, *settings, MPIEXEC, *options, *WHERE])
    assert by_rank(job) == ["host2", "host2", "host1"]


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("-f", "", "host file 'given': it gives no host a slot"),
        ("-f", "# host1\nhost1:0\n", "host file 'given': it gives no host a slot"),
        ("-f", "host1\n\nhost2:-1\n", "host file 'given': line 3: the count '-1'"),
        ("-f", "host1 host2\n", "host file 'given': line 1: 'host2' after 'host1'"),
        ("-f", "host1 max_slots=1\n", "host host1 would get 2 ranks, but has max_slots=1"),
        ("-configfile", "\n-ppn x\n", "config file 'given': line 2: -ppn takes a whole number"),
        ("-configfile", "true\n", "it names a program, and so does the command line"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(shared, option, content, message):
    (shared.folder / "given").write_text(content)
    assert message in refusal(shared, option, "given", "-n", 2, "echo", "ran")


def test_a_bad_command_line_is_refused(shared):
    cases = {
        "it cannot be read: Is a directory": ["-f", ".", "true"],
        "'absent': it cannot be read": ["-configfile", "absent"],
        "larger than the limit": ["-f", "/dev/zero", "true"],
        "'/dev/null': it names no program": ["-configfile", "/dev/null"],
        "host list ','": ["-hosts", ",", "true"],
        "-n takes a whole number from 1": ["-n", 0, "true"],
        "the limit is 16384": ["-n", 1_000_000, "true"],
        "no program comes before": [":", "true"],
        "a program is missing": ["true", ":"],
        "a program is missing.": ["-l"],
        "no interface 'none0'": ["-iface", "none0", "true"],
    }
    for message, arguments in cases.items():
        assert message in refusal(shared, *arguments)
    assert "range of ports" in refusal(shared, "true", env={"MPIR_CVAR_PORT_RANGE": "9:8"})


def test_no_option_crashes_without_its_value(shared):
    table = (BUILD / "mpich/pristine/src/pm/hydra/mpiexec/options.c").read_text()
    names = [line.split('"')[1] for line in table.splitlines() if line.startswith('    {"')]
    assert len(names) > 60
    text = 'for name; do "$0" "-$name" >/dev/null 2>&1; echo $?; done'
    assert set(shared.run(["sh", "-c", text, MPIEXEC, *names]).output.split()) == {"0", "1"}
    assert stock_crashes(shared, "-ppn")


def test_a_config_file_has_a_program_on_each_line(shared):
    lines = [
        "\ufeff# a coupled model",
        "-genv PART 'the air'",
        "",
        "-n 2 sh -c 'echo $PMI_RANK $PART $0' \\",
        '    "a # b"  # the first',
        "-n 1 -env PART sea sh -c 'echo $PMI_RANK $PART $#' " + "x " * 20_000,
        *["-n 1 sh -c 'echo $PMI_RANK ice'"] * 40,
        "-hosts host1,host2",
    ]
    (shared.folder / "config").write_bytes("\r\n".join(lines).encode())
    job = shared.run([MPIEXEC, "-configfile", "config"])
    assert by_rank(job) == ["the air a # b"] * 2 + ["sea 19999"] + ["ice"] * 40


def test_thousands_of_variables_and_no_path(shared):
    env = {f"V{i}": i for i in range(3000)}
    assert shared.run([MPIEXEC, "-n", 1, "printenv", "V2999"], env=env).output == "2999\n"
    unnamed = ["bash", "-c", 'unset PATH; exec -a mpiexec "$@"', "bash", MPIEXEC]
    job = shared.run([*unnamed, "-hosts", "head", "/bin/true"], check=False)
    assert job.status == 255 and "hydra_pmi_proxy (No such file" in job.errors, job.text


def test_a_singleton_needs_no_mpiexec_for_the_universe_size(cluster):
    text = "0123456789\n" * 100_000
    assert cluster.run([*NO_HOST_FILE, program("singleton")], stdin=text).text == text


def test_an_output_file_is_replaced(shared):
    for word in ("a longer line", "short"):
        shared.run([MPIEXEC, "-n", 1, "-outfile-pattern", "out-%r", "echo", word])
    assert (shared.folder / "out-0").read_text() == "short\n"


def test_a_layout_too_irregular_for_pmi(shared):
    hosts = ["-hosts", ",".join(["head:1,localhost:2"] * 90)]
    assert len(shared.run([MPIEXEC, *hosts, "echo", "."]).output.split()) == 270
    assert stock_crashes(shared, *hosts, "true")


def test_hundreds_of_local_addresses(cluster):
    batch = "".join(f"addr add 10.78.{i // 250}.{i % 250 + 1}/32 dev lo\n" for i in range(600))
    cluster.run(["ip", "-batch", "-"], stdin=batch)
    assert by_rank(cluster.run([MPIEXEC, "-hosts", "10.78.2.100,host1", *WHERE])) == [
        "head",
        "host1",
    ]
    assert stock_crashes(cluster, "true")


def test_hosts_with_only_ipv6(cluster):
    for host, device, number in ((None, "br0", 254), ("host1", "eth0", 1), ("host2", "eth0", 2)):
        batch = f"addr flush dev {device}\naddr add fd77::{number}/64 dev {device} nodad\n"
        cluster.run(["ip", "-batch", "-"], host=host, stdin=batch)
    text = r"sed 's/^10.77.0./fd77::/' /etc/hosts >names; cat names >/etc/hosts; "
    cluster.run(["sh", "-c", text + "cp /run/cluster/host2 /run/cluster/fd77::2"])
    for start in ([], ["env", "-u", "HYDRA_IFACE"]):
        command = [*start, MPIEXEC, "-hosts", "host1,[fd77::2]:2", program("launched"), "init"]
        expect_sums(cluster.run(command), 3)


def test_under_srun_each_node_keeps_its_variables_and_its_place(cluster):
    text = f"""while [ "${{1#/}}" = "$1" ]; do shift; done
    for n in 0 1; do
        SLURM_NODEID=$n SLURMD_NODENAME=host$((n + 1)) CUDA_VISIBLE_DEVICES=$n \\
            env -u MINE {SSH} host$((n + 1)) "$@" &
    done
    wait"""
    srun = script(cluster, "srun", text)
    env = {KEY_FILE: keygen(cluster, "key"), "MINE": "kept", "CUDA_VISIBLE_DEVICES": 7}
    env |= {"SLURM_NODELIST": "host[1-2]", "SLURM_NNODES": 2, "SLURM_TASKS_PER_NODE": "1(x2)"}
    env |= {"SLURM_NODEID": 0, "SLURMD_NODENAME": "head"}
    text = "echo $PMI_RANK $SLURMD_NODENAME $SLURM_NODEID $CUDA_VISIBLE_DEVICES $MINE"
    command = [*NO_HOST_FILE, MPIEXEC, "-launcher", "slurm", "-launcher-exec", srun]
    job = cluster.run([*command, "sh", "-c", text], env=env)
    assert by_rank(job) == ["host1 0 0 kept", "host2 1 1 kept"]

    job = cluster.run([*command, "-hosts", "host2:2,host1", *WHERE], env=env)
    assert by_rank(job) == ["host2", "host2", "host1"]
    twice = ["-launcher", "slurm", "-launcher-exec", srun, "-hosts", "host1,host2,host1", "true"]
    assert "host host1 is listed in two places" in refusal(cluster, *twice, env=env)


def test_localhost_beside_another_host(shared):
    command = ["env", "-u", "HYDRA_IFACE", MPIEXEC, "-hosts", "localhost,host1", *WHERE]
    assert by_rank(shared.run(command)) == ["head", "host1"]
