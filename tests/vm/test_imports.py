"""Import statements and loads, against arithmetic and -X importtime."""

import collections

import pytest

from support.collector import stat
from support.process import run

pytestmark = pytest.mark.bpf

MILLISECOND = 1_000_000


def test_loads_equal_those_that_importtime_lists(python, script):
    program = script("""
        import importlib, pkgutil, re  # as `preload` does on 3.15
        def load():
            import asyncio, json.decoder, email.mime.text
            importlib.import_module("xml.dom.minidom")
            for _ in range(3):
                try: import absent
                except ImportError: pass
        import sys; print("MARK", file=sys.stderr)
        load()
    """)
    listed = run(python.reference, "-X", "importtime", program).stderr.partition("MARK\n")[2]
    expected = collections.Counter(line.split("|")[-1].strip() for line in listed.splitlines())
    result = stat("-e", "import.loads", "--by", "function,detail", "--charge-to", program, "--",
                  python, program)
    loads = result.rows("import.loads", "function", "detail")
    assert result["exact"] and expected["absent"] == 3 and len(expected) > 50
    assert {name: count for (function, name), count in loads.items()
            if function == "load"} == expected


def test_a_loads_time_is_at_its_statement_and_leaves_out_the_loads_inside(python, script):
    script("import time; time.sleep(0.3)", "inner.py")
    outer = script("import time; time.sleep(0.05)\nimport inner", "outer.py")
    program = script("""
        import time
        began = time.monotonic_ns()
        import outer
        print(time.monotonic_ns() - began)
    """)
    result = stat("-e", "import.load_ns", "--by", "line,detail", "--", python, program)
    times = result.rows("import.load_ns", "detail", "file", "line")
    own, inside = times["outer", str(program), 3], times["inner", str(outer), 2]
    assert own >= 50 * MILLISECOND and inside >= 300 * MILLISECOND
    assert own + inside <= int(result.stdout)


def test_statements_by_line_and_module(python, script):
    script("from . import part\nfor _ in range(40): from .part import name", "package/__init__.py")
    script("name = 1", "package/part.py")
    program = script("""
        def hot():
            import os.path
        for _ in range(1000): hot()
        import package
    """)
    result = stat("-e", "imports", "--by", "line,detail", "--", python, program)
    rows = result.rows("import.statements", "file", "line", "detail")
    assert {key[1:]: count for key, count in rows.items()
            if key[0] and key[0].startswith(str(program.parent))} == {
        (2, "os.path"): 1000, (4, "package"): 1, (1, "."): 1, (2, ".part"): 40}
