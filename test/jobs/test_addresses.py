"""How ranks listen and find each other on hosts whose addresses are out of the ordinary."""

import re

import pytest
from harness import finish, mpiexec_command

HOSTS = {1: "host1", 2: "host2"}


def configure(cluster, host, commands):
    cluster.run(["ip", "-batch", "-"], host, stdin="".join(f"{line}\n" for line in commands))


def exchange(cluster, env=None):
    env = {"MPIR_CVAR_ENCRYPT_TIMEOUT": 5} | (env or {})
    assert "got 0" in cluster.mpiexec("victim", [1, 1], "stream", 0, 1, 9, 1, env=env).output


def add_cable(cluster):
    """A second network, eth1, for the ranks alone."""
    cable = 'ip link add eth1 type veth peer name eth1 netns "$(cat /run/cluster/host2)"'
    cluster.run(["sh", "-ec", cable], "host1")
    for host in HOSTS.values():
        configure(cluster, host, ["link set eth1 up"])
    block = "chain f { type filter hook input priority 0; ip saddr 10.77.0.1 reject; };"
    cluster.run(["nft", f"table ip f {{ {block} }}"], "host2")


@pytest.mark.parametrize("prefix", [32, 24], ids=["single addresses", "subnets"])
def test_the_one_that_works_is_listed_after_hundreds(cluster, prefix):
    """With subnets, only the host's name tells it from the others."""
    for number, host in HOSTS.items():
        others = [f"10.{10 * number + i // 200}.{i % 200}.1/{prefix}" for i in range(400)]
        own = f"10.77.0.{number}/24"
        commands = [f"addr del {own} dev eth0", *(f"addr add {a} dev eth0" for a in [*others, own])]
        configure(cluster, host, commands)
    if prefix == 32:
        cluster.run(["sh", "-c", "sed -n '1,2p' /etc/hosts >names; cat names >/etc/hosts"])
    exchange(cluster)


def test_only_ipv6_works(cluster):
    add_cable(cluster)
    for number, host in HOSTS.items():
        others = [f"addr add 10.{10 * number}.{i}.1/24 dev eth0" for i in range(200)]
        configure(cluster, host, [*others, f"addr add fd00::{number}/64 dev eth1 nodad"])
    exchange(cluster)


def test_an_interface_with_only_ipv6(cluster, wire):
    add_cable(cluster)
    for number, host in HOSTS.items():
        configure(cluster, host, [f"addr add fd00::{number}/64 dev eth1 nodad"])
    exchange(cluster, wire | {"MPIR_CVAR_ENCRYPT_IFACE": "eth1"})


def test_the_queue_of_first_connections_is_as_long_as_the_system_allows(cluster):
    cluster.run(["sh", "-c", "echo 20000 >/proc/sys/net/core/somaxconn"], "host2")
    process = cluster.start(mpiexec_command("victim", [1, 1], "until", cluster.folder / "stop", 1))
    assert "runs as" in process.stdout.readline()
    listening = cluster.run(["ss", "-Hltnp"], "host2").output
    (cluster.folder / "stop").touch()
    finish(process)
    assert re.search(r"LISTEN +0 +20000 .*victim", listening), listening
