"""Known splits of CPU time come out within their sampling error, on every interpreter."""

import json

import pytest

from sample.sampling import CPU, GC, GIL, PERIOD, PROGRAMS, is_near, sample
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


def test_stock(plain, version):
    result = check_splits(plain, has_gil=not version.endswith("t"))
    assert [each["version"][:4] for each in result["interpreters"]] == [version[:4]]
    names = {name for function, name in result.rows(CPU, "function", "thread")
             if function == "in_thread"}
    assert names == {"second" if version >= "3.14" else ""}


@pytest.mark.parametrize("version", ["3.14t"])
def test_a_free_threaded_build_with_its_gil_on(plain):
    check_splits(plain, "-X", "gil=1")


def test_shared(shared_python):
    check_splits(shared_python)


def test_patched_and_stripped(python):
    run("strip", python.probes)
    check_splits(python)
