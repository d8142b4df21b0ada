"""Known splits of CPU time come out within their sampling error, on every interpreter."""

import json

import pytest

from sample.sampling import BURN, CPU, GC, GIL, PERIOD, PROGRAMS, is_near, sample
from support.process import run

pytestmark = pytest.mark.bpf
SPLITS = PROGRAMS / "splits.py"


def check_splits(*command, has_gil=True, **options):
    result = sample("thread,line", "--", *command, SPLITS, 10, **options)
    told = json.loads(result.stdout)
    cpu, gil, collecting = (result.rows(counter, "function") for counter in (CPU, GIL, GC))

    for function, truth in told["spent"].items():
        assert is_near(cpu[function], truth), (function, cpu[function], truth)
        held = gil.get(function, 0) / cpu[function]
        assert held > 0.8 if has_gil and function != "without_gil" else held < 0.2, function
        if function != "collecting":
            assert function not in collecting
    assert collecting["collecting"] > 0.9 * cpu["collecting"]

    lines = result.rows(CPU, "function", "line")
    source = SPLITS.read_text().splitlines()
    assert lines["in_c", source.index("    sum(range(50_000))") + 1] > 0.9 * cpu["in_c"]

    threads = result.rows(CPU, "function", "tid")
    assert threads["in_thread", told["second"]] == cpu["in_thread"]
    assert threads["in_python", told["main"]] == cpu["in_python"]

    assert result["estimated"] == [CPU, GC, GIL]
    assert result["samples"] * PERIOD == result.counts[CPU]
    assert result["lost_samples"] < result["samples"] / 10
    assert result["processes"] == 1 and not result["warnings"]
    return result


def test_stock(plain, version, minor):
    result = check_splits(plain, has_gil=not version.endswith("t"))
    assert [each["version"] for each in result["interpreters"]] == [
        f"3.{minor}" if minor < 11 else run(plain, "-V").stdout.split()[1]]
    names = {name for function, name in result.rows(CPU, "function", "thread")
             if function == "in_thread"}
    # Before 3.14 it can end before its name has been read.
    assert names in ({"second"}, {"second" if minor >= 14 else ""})


@pytest.mark.parametrize("version", ["3.14t"])
def test_a_free_threaded_build_with_its_gil_on(plain):
    check_splits(plain, "-X", "gil=1")


def test_shared(shared_python):
    check_splits(shared_python)


def test_patched_and_stripped(python):
    run("strip", python.probes)
    check_splits(python)


def test_a_thread_that_a_finalizer_lets_run_is_not_collecting(plain, version, script):
    program = script(BURN + """
import gc, threading
def bystander():
    for _ in range(3_000_000): pass
    burn(0.2)
class Waits:
    def __del__(self):
        thread = threading.Thread(target=bystander)
        thread.start(), thread.join()
        finalize()
def finalize(): sum(range(2_000_000))
cycle = Waits()
cycle.self = cycle
del cycle
gc.collect()
""")
    result = sample("function", "--", plain, program)
    cpu, collecting = result.rows(CPU, "function"), result.rows(GC, "function")
    assert collecting.get("bystander", 0) + collecting.get("burn", 0) < cpu["burn"] / 20
    if version == "3.15":
        assert result["exact"] and collecting["finalize"] == cpu["finalize"]
    else:
        assert not result["exact"] and "time.gc_ns may be short" in result["warnings"][0]


def test_collections_beside_other_threads_are_exact(plain, script):
    program = script("""
        import gc, threading, time
        threading.Thread(target=time.sleep, args=[1000], daemon=True).start()
        kept, spent = [], [0]
        gc.callbacks.append(lambda phase, _: spent.append(time.thread_time_ns()))
        for number in range(600_000):
            kept.append([f"{number}", {}])
        gc.disable()
        print(sum(spent[2::2]) - sum(spent[1::2]), flush=True)
        import os; os._exit(0)
    """)
    result = sample("function", "--", plain, program)
    assert result["exact"] and is_near(result.counts[GC], int(result.stdout))
