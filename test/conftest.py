import pytest
from harness import AEGIS, CIPHERS, NO_WIRETAP, WIRES, Cluster


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_configure(config):
    config.addinivalue_line("markers", "full: too long for every change; run with --full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    """Follows pytest's own summary, so that it is among the last lines. maint/check repeats it."""
    yield
    skips = terminalreporter.stats.get("skipped", [])
    if count := sum(NO_WIRETAP in str(skip.longrepr) for skip in skips):
        terminalreporter.write_line(
            f"WARNING: {count} wiretap tests were skipped, so nothing checked the network for "
            "plaintext. Run them as root."
        )


@pytest.fixture
def cluster():
    """Two fresh hosts."""
    with Cluster(2) as hosts:
        yield hosts


@pytest.fixture(params=[CIPHERS[0], *AEGIS])
def cipher(request):
    """The name of each cipher in turn."""
    return request.param


@pytest.fixture(params=WIRES)
def wire(request):
    """The settings for each wire in turn."""
    return dict(WIRES[request.param])
