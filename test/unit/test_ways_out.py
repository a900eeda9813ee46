"""The files that can hand bytes to the network between ranks are the few that the docs name."""

import re

from harness import ROOT


def files_with(pattern, folder):
    sources = (ROOT / folder).rglob("*.[ch]")
    return {str(p.relative_to(ROOT / "src")) for p in sources if re.search(pattern, p.read_text())}


def test_two_files_hand_bytes_to_a_wire():
    uses_send = r"(wire_type->|em_wire_\w+\.)send\b"
    assert files_with(uses_send, "src") == {"net/link.c", "net/output.c"}
    assert files_with(r"(->|\.)send\(", "src/net") == {"net/link.c", "net/output.c"}


def test_only_the_network_can_reach_a_started_wire():
    reaching = files_with(r'\bem_(wire|stream) \*|"net/(state|output|link)\.h"', "src")
    assert reaching and all(name.startswith("net/") for name in reaching)


def test_one_file_writes_what_a_connection_sends():
    assert files_with(r"out->bytes", "src/net") == {"net/output.c"}
    assert files_with(r"kind = EM_RECORD_CONCEALED", "src") == {"net/output.c"}


def test_each_wire_and_the_parties_link_have_few_ways_out():
    calls = r"(?<![\w>.])(send|sendto|sendmsg|write|writev|splice|sendfile)\(|\.ucp_am_send_nbx\("
    assert files_with(calls, "src/net") == {
        "net/tcp/wire.c",
        "net/ucx/path.c",
        "net/port/meeting.c",  # a port's knock, reply and records
        "net/party/socket.c",  # the greeting
        "net/party/channel.c",  # records
    }
