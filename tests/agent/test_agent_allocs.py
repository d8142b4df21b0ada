"""Allocations on stock CPython: beside other hooks, beside our own events, and under the JIT."""

import json
from pathlib import Path

import pytest

from agent.driving import doing, exact
from support import stock
from support.collector import stat
from support.process import run
from vm.test_allocs import at

pytestmark = pytest.mark.bpf
ALLOCATE = "sum(len(bytes(100_000)) for _ in range(490))"


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("hook") / "hook.so"
    run("cc", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("allocator_hook.c"))
    return path


@pytest.fixture
def target(python, guest, library):
    target = guest(python)
    target.do(f"globals().update(other=__import__('ctypes').PyDLL({str(library)!r}))")
    return target


def count_during(attach, target, *orders, selected="allocs"):
    collector = attach("-p", target.pid, "-e", selected)
    for order in orders:
        target.do(order)
    result = collector.stop()
    target.do("None")  # a blocked process notices the detach only now
    return result


def is_right(result):
    return 49_000_000 < exact(result).counts["alloc.bytes"] < 49_500_000


def is_admitted(result):
    return not result["exact"] and any("another hook" in each for each in result["warnings"])


def test_a_hook_that_was_there_first_and_takes_ours_out(target, attach):
    before = target.do("hooks()")
    for _ in range(2):
        target.do("other.hook()")
        assert is_admitted(count_during(attach, target, "other.unhook()", ALLOCATE))
        assert is_right(count_during(attach, target, ALLOCATE))
    assert target.do("hooks()") == before


def test_a_hook_that_comes_later_and_calls_ours(target, attach):
    before = target.do("hooks()")
    assert is_right(count_during(attach, target, "other.hook()", "gc.collect()", ALLOCATE,
                                 selected="allocs,gc"))
    assert is_right(count_during(attach, target, ALLOCATE))
    assert is_right(count_during(attach, target, "other.unhook()", ALLOCATE))
    assert target.do("hooks()") == before


@pytest.mark.parametrize("selected", ["allocs", "classes"])
@pytest.mark.parametrize("version", stock.VERSIONS[1:], indirect=True)
def test_a_reference_tracer_in_the_place_of_ours(target, attach, selected):
    new_class = "type('Made', (), {})"
    assert is_admitted(count_during(attach, target, "other.clear_tracer()", new_class,
                                    selected=selected))
    result = count_during(attach, target, new_class, selected="classes")
    assert exact(result).counts["class.created"] == 1


def test_mimalloc_still_counts_its_blocks(plain):
    program = doing("before = sys.getallocatedblocks()\nkept = [object() for _ in range(5000)]\n"
                    "print(sys.getallocatedblocks() - before)")
    allocator = "pymalloc" if "3.12" in str(plain.path) else "mimalloc"
    result = stat("-e", "allocs", "--", plain, *program, env={"PYTHONMALLOC": allocator})
    assert int(exact(result).stdout) == pytest.approx(5000, abs=50)


LONG = "import itertools\n" + "\n" * 1100 + """def work(x):
    if not x: """ + "x.x; " * 100 + """
    for _ in itertools.repeat(None, 3000):
        if abs(x): bytes(100)
        try: x.absent
        except AttributeError: pass
work(1)
"""


@pytest.mark.parametrize("by", ["line", "stack,thread"])
def test_our_own_events_add_no_allocations(plain, script, by):
    """Offsets and line numbers this large are new int objects."""
    program = script(LONG)
    alone, beside = (exact(stat("-e", selected, "--by", f"{by},line", "--", plain, program))
                     for selected in ("allocs", "allocs,events"))
    for counter, slack in ("alloc.bytes", 2000), ("alloc.objects", 10):
        expected, counted = (at(each, counter, program, "line") for each in (alone, beside))
        for line in range(1104, 1108):
            assert counted.get(line, 0) == pytest.approx(expected.get(line, 0), abs=slack)
    assert at(beside, "alloc.bytes", program, "line")[1105] == pytest.approx(3000 * 133, rel=0.13)


HOT = """
    import _opcode, itertools, json
    def outer(x):
        def inner(): return (x, x)
        return inner
    def work(x, inner):
        for _ in itertools.repeat(None, 100_000):
            a = [x]
            b = x * x
            c = (a, b)
            d = inner()
    def executors():
        for offset in range(0, len(work.__code__.co_code), 2):
            try: yield _opcode.get_executor(work.__code__, offset)
            except ValueError: pass
    work(1.5, outer(1))
    print(json.dumps(bool(list(executors()))))
"""


@pytest.mark.parametrize("version", ["3.13", "3.14", "3.15"], indirect=True)
def test_lines_under_the_jit(python, script, guest, attach):
    program, jit = script(HOT), {"PYTHON_JIT": "1"}
    assert json.loads(run(python, program, env=jit).stdout)
    target = guest(python, env=jit)
    target.do(f"exec(compile({program.read_text().rpartition('print')[0]!r}, {str(program)!r}, "
              "'exec'), globals())")
    collector = attach("-p", target.pid, "-e", "allocs", "--by", "line,detail")
    target.do("work(1.5, outer(1))")
    objects = at(exact(collector.stop()), "alloc.objects", program, "line", "detail")
    assert {key: count for key, count in objects.items() if count > 100} == pytest.approx(
        dict.fromkeys([(7, "list"), (8, "float"), (9, "tuple"), (3, "tuple")], 100_000), abs=2)
    assert target.do("work(1.5, outer(1)) or bool(list(executors()))")
