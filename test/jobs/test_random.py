"""Random MPI programs, checked against a serial model. test/jobs/random/main.c has the options.

A failure names its seed and step. To repeat it, with the same ranks on each host:

    maint/cluster --hosts 2 build/stage/bin/mpiexec -hosts host1:3,host2:2 build/unit/mpi/random SEED
"""

import re

import pytest
from harness import BUILD, ROOT, STAGE, WIRES, compile_once, make, run

FOLDER = ROOT / "test/jobs/random"
SOURCES = sorted(FOLDER.glob("*.c"))
SANITIZED = BUILD / "sanitized/stage/lib"


def generator(name="random", *extras):
    return compile_once(BUILD / "unit/mpi" / name, STAGE / "bin/mpicc", *SOURCES, *extras)


def case(layout, wire, seeds, threads=1, round_robin=False):
    name = f"{'+'.join(map(str, layout))}-{wire}-{threads}" + "-dealt" * round_robin
    return pytest.param(layout, wire, seeds, threads, round_robin, id=name)


def expect_to_pass(binary, layout, wire, seeds, threads, round_robin, settings):
    # Under the sanitizers, a step with millions of one-byte blocks takes minutes.
    arguments = ["-w", 900 if settings else 120, "-t", threads, seeds[0], seeds[-1]]
    env = WIRES[wire] | settings
    job = run(binary, layout, *arguments, env=env, round_robin=round_robin, timeout=3600)
    assert job.output == "done\n"


CASE = "layout, wire, seeds, threads, round_robin"


@pytest.mark.parametrize(
    CASE,
    [
        case([3, 2], "tcp", range(0, 20)),
        case([1, 1, 1, 1], "tcp", range(20, 40)),
        case([4], "tcp", range(40, 60)),
        case([2, 1], "ucx", range(60, 80), round_robin=True),
        case([2, 1], "tcp", range(80, 86), threads=3),
    ],
)
def test_a_few_seeds(layout, wire, seeds, threads, round_robin):
    expect_to_pass(generator(), layout, wire, seeds, threads, round_robin, {})


@pytest.fixture(scope="module")
def sanitizers():
    """The settings that load the sanitized library, and end a rank at the first report."""
    make("sanitized")
    return {
        "LD_LIBRARY_PATH": SANITIZED,
        # MPICH does not free all that it holds at MPI_Finalize.
        "ASAN_OPTIONS": "abort_on_error=1:detect_leaks=0",
        "UBSAN_OPTIONS": "halt_on_error=1:abort_on_error=1:print_stacktrace=1"
        f":suppressions={FOLDER / 'ubsan-suppressions.txt'}",
    }


@pytest.mark.full
@pytest.mark.parametrize(
    CASE,
    [
        case([1], "tcp", range(1000, 1100)),
        case([1, 1], "tcp", range(1100, 1300)),
        case([4], "tcp", range(1300, 1450)),
        case([3, 2], "tcp", range(1450, 1600)),
        case([2, 2], "ucx", range(1600, 1700), round_robin=True),
        case([1, 1, 1], "ucx", range(1700, 1800)),
        case([1] * 8, "tcp", range(1800, 1850)),
        case([4, 3, 2], "tcp", range(1850, 1900)),
        case([2, 2], "tcp", range(1900, 1940), threads=3),
        case([2, 1], "ucx", range(1940, 1980), threads=2),
    ],
)
def test_many_seeds_under_sanitizers(sanitizers, layout, wire, seeds, threads, round_robin):
    binary = generator("random-sanitized", "-fsanitize=address,undefined")
    expect_to_pass(binary, layout, wire, seeds, threads, round_robin, sanitizers)


@pytest.mark.parametrize(
    "spoil, kind, complaint",
    [
        ("guard", "Allgather", r"Allgather: byte -?\d+ is 0x\w+, not"),
        ("order", "Reduce", r"Reduce: byte .*\n(.*\n)*.*a non-commutative operation"),
        ("restart", "Alltoallw", r"Alltoallw: byte .*\n(.*\n)*  round 1"),
        ("status", "messages", r"status->MPI_TAG is"),
        ("put", "one_sided", r"the window: byte"),
    ],
)
def test_a_wrong_result_is_found_and_can_be_repeated(spoil, kind, complaint):
    spoilt = generator("random-spoilt", ROOT / "test/jobs/programs/spoil_random.c")

    def failure(*arguments):
        job = run(spoilt, [1, 1, 1], "-k", kind, *arguments, env={"SPOIL": spoil}, check=False)
        assert job.status != 0 and re.search("FAILED: " + complaint, job.errors), job.text
        return re.search(r"seed (\d+), step (\d+)", job.errors).groups()

    seed, step = failure(0, 20)
    assert failure("-s", step, seed) == (seed, step)
