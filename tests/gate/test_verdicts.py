"""Equal code passes, what was not compared does not, and the tests end as they would without us."""

import signal
import subprocess

import pytest
from suites import ENVIRONMENT, GATE, ONCE, PYTEST, TICKS, failing

from support import stock
from support.collector import stat
from support.paths import COLLECTOR
from support.privileges import UNPRIVILEGED
from support.process import TIMEOUT, environment, run


@pytest.fixture
def host():
    return stock.find("3.13")


def test_memory_is_freed_as_without_us(count, host, tmp_path):
    count("""
        import gc, weakref, pytest
        class Cycle:
            def __init__(self): self.me, self.bytes = self, bytes(50_000_000)
        made, since_import = [], [Cycle()]
        @pytest.fixture(scope="module", params=range(6))
        def large():
            made.append(weakref.ref(cycle := Cycle()))
            return cycle
        @pytest.mark.parametrize("again", range(2))
        def test_the_earlier_ones_can_go(large, again):
            gc.collect()
            assert sum(each() is not None for each in made) == 1
        def test_a_weak_reference_dies():
            reference = weakref.ref(since_import.pop())
            gc.collect()
            assert reference() is None
    """)
    run(host, *PYTEST, env=ENVIRONMENT, cwd=tmp_path)


def test_garbage_of_an_earlier_test_is_not_a_later_ones_work(count, gate):
    source = TICKS + """
    class Cycle:
        def __init__(self): self.me = self
        def __del__(self): ticks(100)
    # more
    def test_allocates(): kept = [[] for _ in range(50000)]
    """
    gate(count(source), count(source.replace("# more", "def test_litters(): Cycle()")))


def test_collections_that_are_counted_are_the_tests_own(host, gate, script, tmp_path):
    def count(lists):
        script(f"def test_it(): kept = [[] for _ in range({lists})]", "test_it.py")
        return stat("-e", "gc,regions", "--by", "region", "--", host, *PYTEST, *ONCE, cwd=tmp_path,
                    env=ENVIRONMENT, under=UNPRIVILEGED)
    assert failing(gate(count(10000), count(20000), status=3)) == {"test_it"}


@pytest.mark.parametrize("seeding", [
    "random.seed(42)", "def setup_module(): random.seed(42)"], ids=["import", "fixture"])
def test_a_seed_that_the_suite_sets_stays(count, seeding):
    count(f"""
        import random
        {seeding}
        same = random.Random(42)
        def test_first(): assert random.random() == same.random()
        def test_second(): assert random.random() == same.random()
    """)


def test_a_generator_of_a_librarys_own_is_found_by_default(count, gate):
    source = TICKS + """
    import random
    generator = random.Random()
    def test_unsteady(): ticks(generator.randrange(100000))
    def test_steady(): ticks(100)
    """
    base, head = count(source, runs=()), count(source.replace("(100)", "(110)"), runs=())
    answer = gate(base, head, status=3)
    assert failing(answer) == {"test_steady"}
    assert answer["unsteady"] == ["test_it.py::test_unsteady"]


def test_ids_with_addresses_are_paired(count, gate):
    source = TICKS + """
    from unittest.mock import Mock
    @pytest.mark.parametrize("thing, times", [(object(), 9), (object(), 20), (Mock(), 5)], ids=repr)
    def test_it(thing, times): ticks(times)
    @pytest.mark.parametrize("case", [(object(), 30), (object(), 40)], ids=lambda c: repr(c[0]))
    def test_alike(case): ticks(case[1])
    """
    answer = gate(count(source), count(source.replace("40", "41")), status=3)
    assert answer["unpaired"] == [] and answer["gate"]["tests_compared"] == 5
    assert failing(answer) == {"test_alike[<object object at 0x...>] #2"}


def test_a_marker_sets_one_tests_threshold(count, gate):
    source = TICKS + """
    @pytest.mark.vmtally(fail_over=25)
    def test_loose(): ticks(100)
    @pytest.mark.vmtally(fail_over=15)
    def test_less_so(): ticks(100)
    def test_plain(): ticks(100)
    """
    base, head = count(source, "--strict-markers"), count(source.replace("100", "120"))
    assert failing(gate(base, head, status=3)) == {"test_less_so", "test_plain"}
    assert "the marker takes a percentage" in count(source.replace("25", "'x'"), status=4).stderr


@pytest.mark.parametrize("end, status", [("os._exit(0)", 0), ("pytest.exit('enough')", 2)])
def test_a_head_that_stops_early_has_no_verdict(count, gate, end, status):
    source = "import os, pytest\ndef test_a(): pass\ndef test_b(): {}\ndef test_c(): pass"
    answer = gate(count(source.format("pass")), count(source.format(end), status=status), status=1)
    assert "head stopped before its last test" in answer["gate"]["text"]


def test_a_signal_reaches_pytest_and_ends_the_runs(host, script, tmp_path):
    script("import time\ndef test_it(): print('ready', flush=True); time.sleep(999)", "test_it.py")
    with subprocess.Popen(
            [*UNPRIVILEGED, COLLECTOR, "stat", *GATE, "--", str(host), *PYTEST, "-s"],
            env=environment(ENVIRONMENT), cwd=tmp_path, text=True, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE) as collector:
        assert "ready\n" in collector.stdout
        collector.send_signal(signal.SIGTERM)
        errors = collector.communicate(timeout=TIMEOUT)[1]
    assert collector.returncode == 128 + signal.SIGTERM and "run 2" not in errors
