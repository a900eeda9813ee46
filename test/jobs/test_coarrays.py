"""The tests that Debian's OpenCoarrays ships pass, by LD_LIBRARY_PATH alone."""

import re
from fnmatch import fnmatch

import pytest
from exchanging import unpack_from_debian
from harness import STAGE

pytestmark = pytest.mark.full

# The images that each program is written for. The others take two.
IMAGES = {
    1: ["issue-511-*"],
    3: ["teams_subset", "get_communicator", "*sendget*", "convert-before-put", "sync_image_ring*"]
    + ["asynchronous_hello_world", "issue-422-send-get", "static_event_post_*"],
    4: ["random_init", "get_with_vector_index", "co_*_test", "co_reduce*", "allocatable_p2p_*"]
    + ["image_status_test_1"],
    5: ["teams_coarray_*"],
    6: ["async_comp_alloc"],
    8: ["allocate_as_barrier_proc", "team_number", "sync_team", "syncall", "*syncimages*"]
    + ["atomics", "source-alloc-sync", "issue-493-*", "issue-488-*"],
}

# These need a job to survive a failed rank.
LEFT_OUT = ["image_fail_*"]
# The library reads the buffer of an MPI_Get before it completes the call, so these fail between
# hosts on any MPI.
ONE_HOST_ONLY = ["sendget_convert_*"]


def fits(name, patterns):
    return any(fnmatch(name, pattern) for pattern in patterns)


@pytest.mark.parametrize("hosts", ["host1", "host1,host2"])
def test_opencoarrays(cluster, tmp_path, hosts):
    unpack_from_debian(tmp_path, "libcoarrays-mpich-dev", "libcaf-mpich-3")
    (folder,) = tmp_path.glob("usr/lib/*/open-coarrays/mpich")
    env = {"LD_LIBRARY_PATH": f"{STAGE}/lib:{folder}/lib"}
    left_out = LEFT_OUT + (ONE_HOST_ONLY if "," in hosts else [])
    programs = [path for path in folder.glob("bin/*-tests/*") if not fits(path.name, left_out)]
    assert len(programs) > 70
    failures = {}
    for path in sorted(programs):
        images = max((n for n, names in IMAGES.items() if fits(path.name, names)), default=2)
        arguments = ["true"] if path.name.startswith("issue-488") else []
        command = [STAGE / "bin/mpiexec", "-hosts", hosts, "-n", images, path, *arguments]
        job = cluster.run(command, env=env, timeout=600, check=False)
        if job.status != 0 or not re.search("test passed", job.text, re.IGNORECASE):
            failures[path.name] = job
    assert failures == {}
