"""The set `memory`, against arithmetic. A sample is 16 kB, so 8 MB read to within 3% or so."""

from pathlib import Path
from statistics import stdev

import pytest

from agent.driving import Guest, exact
from support.collector import stat
from support.process import run, run_json
from vm.stacks import stack_rows
from vm.test_allocs import at

pytestmark = pytest.mark.bpf

ALLOCATED, LIVE = "memory.allocated_bytes", "memory.live_bytes"
IN_C = 8000 * 1024  # what heap.c keeps at each call


def about(size):
    return pytest.approx(size, rel=0.2)


@pytest.fixture(scope="session")
def heap(tmp_path_factory):
    """A folder with heap.c, built in three ways."""
    folder = tmp_path_factory.mktemp("heap")
    for name, flags in (("heap", ["-Wl,-z,relro,-z,now,-rpath,$ORIGIN", "-fno-plt"]),
                        ("neighbour", ["-Wl,-z,norelro"]), ("malloc", ["-DOWN_MALLOC"])):
        run("cc", "-shared", "-fPIC", "-fno-builtin", "-w", *flags, "-o", folder / f"lib{name}.so",
            Path(__file__).parent / "guests/heap.c")
    return folder


def sample(python, program, by="line", **options):
    return exact(stat("-e", "memory", "--by", by, "--", python, program, **options))


KEEP = """
    kept, text = [None] * 40_000, bytearray()
    def make(size): return bytes(size - b"".__sizeof__())
    def work():
        for i in range(40_000): kept[i] = make(200)
        for _ in range(400_000): make(200)
        for _ in range(2000): bytes(100_000)
        for _ in range(4000): text.extend(b"x" * 2000)
        kept.append([bytes(2967) for _ in range(3000)])
    work()
"""


def test_kept_and_freed_bytes_by_line_and_stack(python, script):
    program = script(KEEP)
    result = sample(python, program, "stack,line")

    def under(counter, line):
        return sum(count for stack, count in stack_rows(result, counter).items()
                   if ("work", line) in stack)
    assert [under(LIVE, line) for line in (4, 7, 8)] == [about(8e6), about(8.5e6), about(9.3e6)]
    assert under(LIVE, 5) + under(LIVE, 6) < 1e6  # only a freelist can keep any
    assert under(ALLOCATED, 5) == pytest.approx(85e6, rel=0.3)  # 80, and ints before 3.14
    assert under(ALLOCATED, 6) == pytest.approx(200e6, rel=0.3)
    assert {LIVE, ALLOCATED} <= set(result["estimated"])


def test_leaks_read_true_among_a_thousand_sources_of_garbage(python, script):
    """Most samples are then scouts. The second leak's instruction frees more than it keeps."""
    program = script("""
        kept = []
        def make(): return bytes(467)
        def leak(): kept.append(bytes(467))
        garbage = [eval("lambda: bytes(467)") for _ in range(1000)]
        for _ in range(200):
            for function in garbage: function()
            for _ in range(160): leak(), kept.append(make()), make()
    """)
    result = sample(python, program)
    live = at(result, LIVE, program, "line")
    assert (live[2], live[3]) == (about(16e6), about(16.5e6))
    assert result.rows(ALLOCATED, "function")["<lambda>"] == pytest.approx(100e6, rel=0.3)


def test_leaks_from_many_instructions_are_sampled_finely(python, script):
    """Twenty leaks of 2 MB. Each has 125 samples, where scouts would leave it 8."""
    result = sample(python, script("""
        kept = []
        makers = [eval(compile("lambda: bytes(467)", f"leak{n % 20}", "eval")) for n in range(2000)]
        for _ in range(40): kept += [make() for make in makers]
    """))
    live = result.rows(LIVE, "file")
    leaks = [live[f"leak{n}"] for n in range(20)]
    assert sum(leaks) == about(40e6) and stdev(leaks) < 0.2 * 2e6


def test_other_allocators(python, script, heap):
    program = script(KEEP)
    for env in ({"PYTHONMALLOC": "debug"}, {"LD_PRELOAD": heap / "libmalloc.so"},
                {"PYTHONMALLOC": "mimalloc" if run_json(
                    python, "-c", "import sys; print(int('free-threading' in sys.version))")
                 else "malloc"}):
        live = at(sample(python, program, env=env), LIVE, program, "line")
        assert (live[2], live[8]) == (about(8e6), about(9.3e6)), env


def test_c_libraries_with_or_without_the_gil_or_a_thread_state(python, script, heap):
    program = script(f"""
        import ctypes, _ctypes
        path = {str(heap / "libheap.so")!r}
        without, holding = ctypes.CDLL(path), ctypes.PyDLL(path)
        without.load_neighbour.restype = ctypes.c_void_p
        without.keep(0)
        without.keep(1)
        without.keep(2)
        holding.keep(3)
        holding.keep(4)
        holding.keep(5)
        for _ in range(2):
            neighbour = ctypes.CDLL('neighbour', handle=without.load_neighbour())
            neighbour.keep(0)
            _ctypes.dlclose(neighbour._handle)
        without.keep_in_thread()
    """)
    result = sample(python, program)
    live = at(result, LIVE, program, "line")
    assert [live[line] for line in range(5, 11)] == [about(IN_C)] * 6
    assert live[13] == about(2 * IN_C)
    assert result["unattributed"][LIVE] == pytest.approx(IN_C, rel=0.3)


def test_a_library_is_found_though_dlopen_allocates_before_it_loads(python, script, heap):
    program = script(f"""
        import ctypes, time
        c, began = ctypes.CDLL({str(heap / "libheap.so")!r}), int(time.time())
        while time.time() < began + 1.1: time.sleep(0.01), [str(n) for n in range(1000)]
        c.keep(1)
    """)
    result = sample(python, program, env={"LD_PRELOAD": heap / "libmalloc.so"})
    assert at(result, LIVE, program, "line")[4] == about(IN_C)


def test_regions_and_threads(python, script):
    program = script("""
        import threading, vmtally
        kept = []
        def keep(name, count):
            with vmtally.region(name): kept.append([bytes(967) for _ in range(count)])
            print(threading.get_native_id())
        for name, count in ("one", 8000), ("two", 16_000):
            thread = threading.Thread(target=keep, args=[name, count])
            thread.start(), thread.join()
    """)
    result = sample(python, program, "region,thread")
    one, two = map(int, result.stdout.split())
    for counter, size in (LIVE, 8.1e6), (ALLOCATED, 8.7e6):  # with each size that the list has had
        rows = result.rows(counter, "region", "tid")
        assert (rows["one", one], rows["two", two]) == (about(size), about(2 * size))


def test_a_forked_child_counts_from_zero(python, script, heap):
    """Threads of C are taking and freeing samples at each fork."""
    program = script(f"""
        import ctypes, os, warnings
        warnings.simplefilter("ignore")
        inherited = [bytes(967) for _ in range(8000)]
        for _ in range(2): ctypes.CDLL({str(heap / "libheap.so")!r}).start_churning()
        for _ in range(8):
            if not os.fork():
                kept = [bytes(967) for _ in range(1000)]
                del inherited
                os._exit(0)
            assert os.wait()[1] == 0
        os._exit(0)
    """)
    live = at(sample(python, program), LIVE, program, "line")
    assert (live[3], live[7]) == (about(8e6), about(8e6))


def test_forked_workers_do_not_err_alike(python, script):
    """Or their sum would be no truer than one of them. Chance spreads each by 74 kB."""
    program = script("""
        import os
        for _ in range(24):
            if not os.fork():
                kept = [bytes(967) for _ in range(1000)]
                os._exit(0)
            os.wait()
    """)
    live = sample(python, program, "thread,line").rows(LIVE, "line", "tid")
    workers = [size for (line, _), size in live.items() if line == 4 and size > 5e5]
    assert len(workers) == 24 and stdev(workers) > 25e3


def test_tracemalloc_sees_what_it_would_have(python, script):
    program = script("""
        import tracemalloc; size = 200 - b"".__sizeof__()
        def make(): return [bytes(size) for _ in range(40_000)]
        before = make()
        tracemalloc.start()
        during = [bytes(size) for _ in range(40_000)]
        freed_later = make()
        sizes = [trace.size for trace in tracemalloc.take_snapshot().traces]
        print(sizes.count(during[0].__sizeof__()) >= 80_000, 513 in sizes)
        tracemalloc.stop()
        del before, freed_later
        after = [bytes(size) for _ in range(40_000)]
    """)
    result = sample(python, program)
    live = at(result, LIVE, program, "line")
    assert result.stdout == "True False\n"
    assert (live[5], live[11]) == (about(8.3e6), about(8.3e6))
    assert live.get(2, 0) < 1e6  # of 16.6e6: an object on a free list can be a sample


def test_a_programs_own_allocator_is_asked_what_it_would_have_been(python, script):
    result = sample(python, script("""
        import _testcapi
        _testcapi.test_pymem_setallocators(), _testcapi.test_pyobject_setallocators()
        print("same")
    """))
    assert result.stdout == "same\n"


def test_a_detach_with_calls_in_flight_leaves_nothing_behind(python, heap, cleanup, attach):
    target = cleanup.enter_context(Guest(python))
    target.do(f"globals().update(c=__import__('ctypes').CDLL({str(heap / 'libheap.so')!r}))")
    target.do("c.choose_pool(), c.start_churning(), c.start_churning()")

    def state():
        maps = Path(f"/proc/{target.pid}/maps").read_text().splitlines()
        return (target.do("c.is_hooked(), hooks()['allocators']"),
                [line for line in maps if "libheap" in line or "libc.so" in line])
    before = state()
    for _ in range(2):
        collector = attach("-p", target.pid, "-e", "memory", "--by", "function")
        assert target.do("c.keep(0), c.is_hooked(), c.has_pool()")[1:] == [1, 1]
        # It is inexact, since the threads of C have worked before Python could switch on.
        assert collector.stop().rows(LIVE, "function")["<module>"] == about(IN_C)
        target.do("None")  # a blocked process notices the detach only now
        assert state() == before


def test_the_dynamic_linker_is_never_waited_for(python, script, heap, spawn, attach):
    """As in threadpoolctl, a thread holds its lock and needs the GIL. In a child it is gone."""
    target = spawn(python, "-Wignore", script(f"""
        import ctypes, os, threading
        from support.guest import pause
        c = ctypes.CDLL({str(heap / "libheap.so")!r})
        inside, leave = threading.Event(), threading.Event()
        @ctypes.CFUNCTYPE(ctypes.c_int)
        def visit():
            inside.set()
            return leave.wait()
        thread = threading.Thread(target=c.dl_iterate_phdr, args=[visit, None])
        pause()
        thread.start(), inside.wait()
        if not os.fork(): os._exit(0)
        pause([os.wait()[1], c.is_hooked()])
        pause()
        leave.set(), thread.join(), c.keep(0)
        pause(c.is_hooked())
    """))
    target.paused()
    collector = attach("-p", target.pid, "-e", "memory")
    assert target.step() == [0, 1]
    collector.stop()
    target.step()
    assert target.step() == 0
