"""maint/layers passes a small tree that keeps the rules, and names each way of breaking them."""

import os

import pytest
from exchanging import call
from harness import ROOT

CLEAN = {
    "base/low.h": "int low(void);",
    "base/low.c": '#include "base/low.h"\nint low(void) { return 0; }',
    "net/a.h": "int a(void);",
    "net/a.c": '#include "net/a.h"\n#include "net/tcp/b.h"\nint a(void) { return b(); }',
    "net/tcp/b.h": "int b(void);",
    "net/tcp/b.c": '#include <stdio.h>\n#include "base/low.h"\nint b(void) { return low(); }',
    "shm/c.h": "",
}


def layers(folder, additions, check):
    for name in CLEAN | additions:
        path = folder / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{CLEAN.get(name, '')}\n{additions.get(name, '')}\n")
    for source in folder.glob("src/**/*.c"):
        output = folder / "obj/plain" / source.relative_to(folder).with_suffix(".o")
        output.parent.mkdir(parents=True, exist_ok=True)
        call("gcc", "-c", f"-I{folder}/src", source, "-o", output)
    return call(ROOT / "maint/layers", "--source", folder / "src", "--build", folder, check=check)


def test_a_clean_tree_passes_until_its_objects_are_stale(tmp_path):
    assert layers(tmp_path, {}, check=True) == ""
    os.utime(tmp_path / "obj/plain/src/net/a.o", (0, 0))
    for build in tmp_path, tmp_path / "none":
        options = "--source", tmp_path / "src", "--build", build
        assert "Build first" in call(ROOT / "maint/layers", *options, check=False)


CALLS_A = "int a(void); int back(void) { return a(); }"


@pytest.mark.parametrize(
    ("additions", "complaint"),
    [
        ({"base/low.h": '#include "shm/c.h"'}, "includes shm/c.h, but shm is not below base"),
        ({"base/low.c": '# include "../shm/c.h"'}, "includes shm/c.h, but shm is not below base"),
        ({"net/a.c": "#include <shm/c.h>"}, "shm is not below net"),
        ({"base/up.c": CALLS_A}, "base/up.c uses a of net/a.c, but net is not below base"),
        ({"new/d.h": ""}, "new/d is in no layer"),
        ({"net/tcp/b.c": '#include "net/a.h"'}, "\n    net/tcp/b.c includes net/a.h"),
        ({"net/tcp/b.c": CALLS_A}, "\n    net/tcp/b.c uses a of net/a.c"),
        (
            {"net/tcp/b.c": '#include "net/e.h"', "net/e.h": '#include "a.h"'},
            "\n    net/e.h includes",
        ),
    ],
)
def test_each_fault_is_named(tmp_path, additions, complaint):
    output = layers(tmp_path, additions, check=False)
    assert complaint in output and output.count("error: ") == 1
