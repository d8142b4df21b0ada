"""The pytest plugin, under Debian's pytest on both hosts, without privileges."""

import re

import pytest
from suites import ENVIRONMENT, PYTEST, TWICE, ticks_by_test

from support.process import run

SUITE = """
    import random, re, unittest
    import pytest
    def tick(): pass
    def ticks(times):
        for _ in range(times): tick()
    ticks(1000)

    @pytest.fixture
    def costly():
        ticks(2000)
        yield
        ticks(3000)

    @pytest.mark.parametrize("times", [1, 20])
    def test_plain(costly, times): ticks(times)
    def test_late_fixture(request): request.getfixturevalue("costly"); ticks(3)
    def test_import():
        import slow_to_import
        ticks(4)
    def test_fails(): ticks(5); assert False
    def test_chance():
        ticks(random.randrange(1000) + hash("seed") % 1000)
        re.compile("a+b")
    def test_same_pattern(): re.compile("a+b")
    class TestCase(unittest.TestCase):
        def setUp(self): ticks(7)
        def test_method(self): ticks(6)
"""
TICKS = {"test_plain[1]": 1, "test_plain[20]": 20, "test_late_fixture": 3, "test_import": 4,
         "test_fails": 5, "TestCase::test_method": 6, "TestCase::test_method (fixtures)": 7,
         "test_plain[1] (fixtures)": 5000, "test_late_fixture (fixtures)": 5000}


@pytest.fixture
def count(count, host, script):
    script("from test_it import ticks; ticks(4000)", "slow_to_import.py")
    return lambda *options, source=SUITE, status=1: count(source, *options, status=status)


@pytest.mark.parametrize("options", [[], ["-p", "xdist.plugin", "-n", "2"]], ids=["alone", "xdist"])
def test_a_region_has_the_tests_own_work_and_repeats(count, gate, options):
    first, second = count(*options), count(*options)
    assert "1 failed, 7 passed" in first.stdout
    assert ticks_by_test(first).items() > TICKS.items()
    answer = gate(first, second)
    assert answer["warnings"] == answer["unsteady"] == []
    assert answer["gate"]["tests_compared"] == 7
    assert {row["change"] for row in answer["rows"] if row["counter"] == "event.line"} == {0}


def test_a_tests_counts_do_not_depend_on_the_others(count):
    whole = count().rows("event.line", "region")
    for name in "test_chance", "test_same_pattern":
        alone = count("-k", name, status=0).rows("event.line", "region")
        assert alone[f"test_it.py::{name}"] == whole[f"test_it.py::{name}"]


def test_more_work_fails_the_gate_and_is_named(count, gate):
    slower = SUITE.replace("ticks(times)\n", "ticks(times * 21 // 20)\n")
    answer = gate(count(), count(source=slower), status=3)
    assert {(one["key"]["region"], one["key"]["function"]) for one in answer["culprits"]} == {
        ("test_it.py::test_plain[20]", function) for function in ("tick", "ticks")}


@pytest.mark.parametrize("broken, status", [(SUITE.replace("ticks(6)", "1 / 0"), 1), ("def", 2)],
                         ids=["a test", "collection"])
def test_a_broken_head_does_not_pass(count, gate, broken, status):
    answer = gate(count(), count(source=broken, status=status), status=1)
    assert any("failed in head but not in base" in warning for warning in answer["warnings"])


def test_a_set_that_becomes_a_list_fails_by_its_time(count, gate):
    source = "def test_it(): seen = {}; assert not any(map(seen.__contains__, range(-2000, 0)))"
    answer = gate(count(*TWICE, source=source.format("{n for n in range(20)}"), status=0),
                  count(*TWICE, source=source.format("list(range(20000))"), status=0), status=3)
    assert "better" not in {one["verdict"] for one in answer["changes"] + answer["rows"]}
    assert [one["key"]["region"] for one in answer["slowdowns"]] == ["test_it.py::test_it"]


def test_a_random_seed_that_is_asked_for_is_named(count, gate):
    result = count("-o", "vmtally_steady=false", "-k", "plain", status=0)
    assert "set PYTHONHASHSEED=0" in result.stdout
    assert "random hash seed" in gate(result, result)["warnings"][0]


def test_it_does_nothing_when_nothing_counts(host, script, tmp_path):
    script("""
        import gc, os, sys
        def test_it(request):
            assert not os.environ["PYTHONHASHSEED"]
            assert type(request.node.obj).__name__ == "function"
            assert [name for name in sys.modules if name.startswith("pytest_vmtally.")] == []
            assert gc.callbacks == []
    """, "test_it.py")
    assert re.search(r"\b1 passed", run(host, *PYTEST, env=ENVIRONMENT, cwd=tmp_path).stdout)
