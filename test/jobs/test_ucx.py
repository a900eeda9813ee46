"""What is particular to the ucx wire. Other files run their tests on both wires."""

import re
import subprocess

import pytest
from harness import STAGE, STOCK, WIRES, finish, mpiexec_command
from ucx_versions import VERSIONS, use_ucx

UCX = WIRES["ucx"]

# Calls that would let UCX match on, register or hand out the program's memory.
FORBIDDEN = re.compile(
    r"ucp_(tag|put|get|rkey|ep_rkey|atomic|stream|mem|am_recv_data)|uct_(?!\w+_component)|ucm_"
)


def forbidden_imports(prefix):
    """Strings show both the linker's imports and the names given to dlsym."""
    command = ["strings", "--data", prefix / "lib/libmpi.so.12"]
    names = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert any(name.startswith("ucp_am_send") for name in names)
    return [name for name in names if FORBIDDEN.match(name)]


def test_libmpi_imports_only_active_messages():
    assert forbidden_imports(STAGE) == []
    assert "ucp_rkey_pack" in forbidden_imports(STOCK)


@pytest.mark.parametrize("version", VERSIONS)
def test_no_memory_hooks_whatever_the_environment_says(cluster, version):
    env = UCX | {"UCX_MEM_LOG_LEVEL": "debug", "UCX_RCACHE_ENABLE": "y", "UCX_MEM_EVENTS": "y"}
    env |= use_ucx(version)
    assert "mmap: installing" not in cluster.mpiexec("mended", [1, 1], "none", env=env).text
    assert "mmap: installing" in cluster.mpiexec("mended", [1, 1], "none", env=env, stock=True).text


def test_only_its_wire_loads_ucx(cluster, wire):
    job = cluster.mpiexec("mended", [1, 1], "none", env=wire | {"LD_DEBUG": "files"})
    assert ("libucs" in job.errors) == (wire == UCX)


@pytest.mark.parametrize(
    "settings",
    [{}, {"UCX_TLS": "rc,tcp"}, {"UCX_TLS": "all", "MPIR_CVAR_ENCRYPT_UCX_TCP": 1}],
    ids=["neither", "only named", "only allowed"],
)
def test_tcp_transport_is_off_unless_named_and_allowed(cluster, settings):
    env = {"MPIR_CVAR_ENCRYPT_WIRE": "ucx"} | settings
    job = cluster.mpiexec("mended", [1, 1], "none", env=env, check=False)
    assert job.status != 0
    assert "the ucx wire has no transport" in job.errors
    assert "MPIR_CVAR_ENCRYPT_UCX_TCP=1" in job.errors


def test_a_site_file_cannot_turn_on_the_tcp_transport(cluster):
    (cluster.folder / "ucx.conf").write_text("UCX_TLS=rc,tcp\n")
    env = {"MPIR_CVAR_ENCRYPT_WIRE": "ucx", "UCX_CONFIG_DIR": cluster.folder}
    job = cluster.mpiexec("mended", [1, 1], "none", env=env, check=False)
    assert job.status != 0 and "the ucx wire has no transport" in job.errors
    cluster.mpiexec("mended", [1, 1], "none", env=env | {"MPIR_CVAR_ENCRYPT_UCX_TCP": 1})


def test_newest_ucx_carries_messages(cluster):
    assert cluster.mpiexec("pt2pt", [1, 1], env=UCX | use_ucx("newest")).text == "done\n"


@pytest.mark.parametrize("version", VERSIONS)
def test_the_port_range_overrides_ucxs_own(cluster, version):
    env = UCX | use_ucx(version) | {"UCX_TCP_PORT_RANGE": "30000-30009", "UCX_LOG_LEVEL": "debug"}

    def ports(settings):
        job = cluster.mpiexec("mended", [1, 1], "none", env=env | settings)
        return {int(port) // 10 for port in re.findall(r"listening for .*:(\d+)", job.output)}

    assert ports({"MPIR_CVAR_PORT_RANGE": "20000:20009"}) == {2000}
    assert ports({}) == {3000}


def on_host(cluster, host, script):
    return cluster.run(["sh", "-ec", script], host=host).output


def test_order_on_two_rails_of_unequal_speed(cluster):
    """Small messages use one rail, and overtake the parts of large ones on the other."""
    on_host(cluster, "host1", "ip link add eth1 mtu 9000 type veth peer name eth1 mtu 9000"
            ' netns "$(cat /run/cluster/host2)"')  # fmt: skip
    for number in (1, 2):
        script = f"ip addr add 10.78.0.{number}/24 dev eth1; ip link set eth1 up; "
        script += "tc qdisc add dev eth1 root tbf rate 4gbit burst 32k latency 20ms"
        on_host(cluster, f"host{number}", script)
    for host in ("host1", "host2"):
        on_host(cluster, host, "until grep -q up /sys/class/net/eth1/operstate; do sleep 0.1; done")
    env = UCX | {"UCX_NET_DEVICES": "eth0,eth1", "UCX_MAX_EAGER_RAILS": 2}
    assert cluster.mpiexec("pt2pt", [1, 1], env=env).output == "done\n"
    sent = on_host(cluster, "host1", "cat /sys/class/net/eth[01]/statistics/tx_bytes").split()
    assert min(map(int, sent)) > max(map(int, sent)) / 4


def test_a_silent_host_ends_the_job(cluster):
    for host in ("host1", "host2"):
        on_host(cluster, host, "echo 3 >/proc/sys/net/ipv4/tcp_retries2")
    # Only the path between the ranks goes silent, so the launcher cannot be the one that notices.
    env = UCX | {"MPIR_CVAR_ENCRYPT_TIMEOUT": 2}
    job = cluster.start(mpiexec_command("soak", [1, 1], 60), env=env)
    traffic = "$(cat /sys/class/net/eth0/statistics/tx_bytes)"
    on_host(cluster, "host1", f"until [ {traffic} -gt 1000000 ]; do sleep 0.1; done")
    on_host(cluster, "host1", "ip neighbour replace 10.77.0.2 lladdr 02:00:00:00:00:01 dev eth0")
    assert "lost its connection" in finish(job, 30, check=False).errors
