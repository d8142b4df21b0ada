"""explain without --deep changes neither the program's shares nor its totals."""

import json
import os
import signal
from pathlib import Path

import pytest

from support import stock
from support.collector import Attached, Result, vmtally, wait_until_counting
from support.paths import AGENT, COLLECTOR

pytestmark = pytest.mark.bpf

HOSTS = "vm", *stock.VERSIONS

MIXED = Path(__file__).with_name("programs") / "mixed.py"
LINES = {line.rpartition("# ")[2]: number
         for number, line in enumerate(MIXED.read_text().splitlines(), 1)}
CALLS_A_ROUND = 35421  # 2 * fib(22) - 1

RAISING = """
    import sys, time
    def often(key):
        try: {}[key]
        except KeyError: pass
    def seldom(key):
        try: [][key]
        except IndexError: pass
    def fail(seconds):
        raised, until = 0, time.process_time() + seconds
        while time.process_time() < until:
            for key in range(300): often(key)
            for key in range(100): seldom(key)
            raised += 400
        return raised
"""

STEPPING = """
    import os, sys, time
    def step(): return sum(bytes(3000))
    def step_until(seconds):
        steps = 0
        while time.process_time() < seconds:
            for _ in range(100): step()
            steps += 100
        print(steps, flush=True)
"""


@pytest.fixture(params=HOSTS)
def host(request):
    return request.getfixturevalue("python") if request.param == "vm" else stock.find(request.param)


def explain(folder, *words):
    done = vmtally("explain", "--rate", 1000, "-o", folder / "found.json", *words)
    return Result(folder / "found.json", done.stdout, done.stderr)


def by_line(result, counter, *keys):
    return Result.rows(json.loads(result.formatted("json", "--by", "line")), counter, *keys)


def fractions(parts):
    return {name: amount / sum(parts.values()) for name, amount in parts.items()}


@pytest.mark.parametrize("host", ["vm", "3.14"], indirect=True)
def test_shares_are_those_of_a_plain_run(host, spawn, tmp_path):
    # Side by side on one CPU, the two meet the same noise.
    command = "taskset", "-c", max(os.sched_getaffinity(0)), host, MIXED, 4
    plain = spawn(*command)
    result = explain(tmp_path, "--", *command)
    spent = json.loads(plain.finish())["spent"]
    shares = dict.fromkeys(spent, 0)
    for finding in result["findings"]:
        if finding["function"] in shares and finding["basis"] == "cpu":
            shares[finding["function"]] += finding["share"]
    assert sum(shares.values()) > 0.85  # the rest is start-up
    # A busy neighbour of the CPU slows MD5 far less than Python, so that part has its own clock.
    own = fractions(json.loads(result.stdout)["spent"])
    assert fractions(shares)["digest"] == pytest.approx(own["digest"], abs=0.03)
    del shares["digest"], spent["digest"]
    # Our hooks shift a share by about 0.01, and chance has a deviation of 0.007.
    assert fractions(shares) == pytest.approx(fractions(spent), abs=0.04)
    assert "event.py_start" in result["estimated"]
    assert not [note for note in result["notes"] if "times as slow" in note]


def test_frequent_exceptions_are_estimated_and_later_ones_are_seen(host, script, tmp_path):
    result = explain(tmp_path, "--", host, script(RAISING + """
    from concurrent.futures import ThreadPoolExecutor
    print(sum(ThreadPoolExecutor(3).map(fail, [2] * 3)))
    until = time.process_time() + 1
    while time.process_time() < until:
        for _ in range(2000): bytes(100)
        try: 1 / 0
        except ZeroDivisionError: pass
    """))
    raised, origins = int(result.stdout), by_line(result, "exception.origin", "function")
    assert origins["often"] + origins["seldom"] == pytest.approx(raised, rel=0.2)
    assert origins["often"] / origins["seldom"] == pytest.approx(3, rel=0.25)
    assert origins["<module>"] > 0
    assert {"exception.origin", "event.raise"} <= set(result["estimated"])
    assert ("exceptions", "often") in {(one["kind"], one["function"]) for one in result["findings"]}


def test_exceptions_after_long_calls_into_c_are_not_overcounted(host, script, tmp_path):
    """Most bytes are allocated in those calls, so most spells of counting begin in one."""
    result = explain(tmp_path, "--", host, script("""
    import json, time
    text, raised = json.dumps(["some words"] * 100_000), 0
    while time.process_time() < 8:
        json.loads(text)
        for _ in range(20_000):
            try: 1 / 0
            except ZeroDivisionError: raised += 1
    print(raised)
    """))
    assert "exception.origin" in result["estimated"]
    assert sum(by_line(result, "exception.origin", "function").values()) == pytest.approx(
        int(result.stdout), rel=0.5)


@pytest.mark.parametrize("host", ["vm", "3.14t"], indirect=True)
@pytest.mark.parametrize("counter", ["exception.origin", "event.stop_iteration"])
def test_another_collector_is_exact_beside_estimates(host, counter, script, spawn, tmp_path):
    if host.probes == AGENT:
        host = stock.new_venv(host, tmp_path / "venv", preload=True)
    child = spawn(host, script(RAISING + """
    def end(): yield
    def work():
        for _ in range(30):
            fail(0.01)
            for _ in end(): pass
            try: 1 / 0
            except ZeroDivisionError: pass
    print("null", flush=True)
    for line in sys.stdin: print(work() or "null", flush=True)
    """))
    child.stdout.read()
    light = spawn(COLLECTOR, "explain", "-d", 600, "-o", tmp_path / "found.json", "-p", child.pid)
    wait_until_counting(light)
    child.step()
    with Attached("-e", counter, "--by", "function", "-p", child.pid) as exact:
        child.step()
        result = exact.stop()
    assert result.rows(counter, "function")["work"] == 30
    assert "estimated" not in result
    light.signal(signal.SIGINT)
    light.finish()
    assert "exception.origin" in Result(tmp_path / "found.json")["estimated"]


def test_bursts_give_the_order_of_the_number_of_calls(host, script, tmp_path):
    result = explain(tmp_path, "--", host, script("""
        import time
        def step(): return sum(bytes(300))
        steps = 0
        while time.thread_time() < 1.5:
            for _ in range(100): step()
            steps += 100
        print(steps)
    """))
    assert 0.1 < by_line(result, "event.py_start", "function")["step"] / int(result.stdout) < 2


def test_bursts_add_no_misses_of_their_own(python, script, tmp_path):
    counts = explain(tmp_path, "--", python, script("""
        import time
        steps = [eval("lambda: sum(bytes(300))") for _ in range(100)]
        while time.thread_time() < 1.5:
            for step in steps: step()
    """)).counts
    assert counts["event.py_start"] > 0 and "spec.RESUME.miss" not in counts


def assert_steps_are_not_swollen(folder, program):
    result = explain(folder, "--", stock.find("3.14"), program)
    steps = sum(map(int, result.stdout.split()))
    assert 0 < by_line(result, "event.py_start", "function")["step"] < 2 * steps


def test_workers_too_brief_for_a_burst_do_not_swell_their_parents_counts(script, tmp_path):
    assert_steps_are_not_swollen(tmp_path, script(STEPPING + """
    step_until(0.6)
    for _ in range(30):
        if not os.fork():
            while time.thread_time() < 0.1: bytes(300)
            os._exit(0)
        os.wait()
    """))


def test_a_fork_amid_frequent_exceptions_does_not_swell_the_childs_counts(script, tmp_path):
    assert_steps_are_not_swollen(tmp_path, script(RAISING + STEPPING + """
    for _ in range(3):
        fail(0.7)
        time.sleep(0.06)  # so that the parent is due to account for its time
        if not os.fork():
            step_until(0.6)
            os._exit(0)
        os.wait()
    """))


def test_bursts_that_a_tracer_has_ended_do_not_stand_for_later_time(script, tmp_path):
    assert_steps_are_not_swollen(tmp_path, script(STEPPING + """
    step_until(0.4)
    sys.settrace(lambda *_: None), sys.settrace(None)
    while time.process_time() < 3: bytes(300)
    """))


def test_deep_counts_exactly_and_says_what_that_cost(tmp_path):
    result = explain(tmp_path, "--deep", "--", stock.find("3.14"), MIXED, 1)
    rounds = json.loads(result.stdout)["rounds"]
    assert by_line(result, "event.py_start", "function")["calls"] == CALLS_A_ROUND * rounds
    assert by_line(result, "exception.origin", "line")[LINES["less often"]] == 2000 * rounds
    assert [note for note in result["notes"] if "times as slow" in note]


def test_rare_exceptions_stay_exact_and_nothing_is_left_on(host, script, spawn, tmp_path):
    if host.probes == AGENT:
        host = stock.new_venv(host, tmp_path / "venv", preload=True)
    child = spawn(host, script("""
        import dis, sys
        def fail(key):
            try: {}[key]
            except KeyError: pass
        print("null", flush=True)
        for line in sys.stdin:
            for key in range(10_000): fail(key)
            opcode = fail.__code__._co_code_adaptive[0]
            print(int(dis.opname[opcode].startswith("INSTRUMENTED")), flush=True)
    """))
    child.stdout.read()
    light = spawn(COLLECTOR, "explain", "-d", 600, "-o", tmp_path / "found.json", "-p", child.pid)
    wait_until_counting(light)
    child.step()
    with Attached("-e", "exceptions", "--by", "line", "-p", child.pid) as exact:
        child.step()
        assert exact.stop().rows("exception.origin", "function", "line")["fail", 3] == 10_000
    child.step()
    light.signal(signal.SIGINT)
    light.finish()
    found = Result(tmp_path / "found.json")
    assert found.counts["exception.origin"] == 30_000
    assert "exception.origin" not in found["estimated"]
    assert not child.step()


def test_generators_are_closed_as_if_unwatched_and_exceptions_start_once(host, script, tmp_path):
    result = explain(tmp_path, "--", host, script("""
        import sys
        def failing():
            try: yield 1 / 0
            finally: yield
        def passing():
            yield from failing()
        for _ in range(5):
            next(generator := passing())
            try: list(generator)
            except ZeroDivisionError: pass
            try: failing().throw(KeyError)
            except KeyError: pass
            try: import not_there
            except ImportError: pass
        for _ in range(100_000 * (sys.version_info >= (3, 13))):  # 3.12 always throws into them
            any(item for item in (1, 2))
    """))
    origins = by_line(result, "exception.origin", "file", "function")
    assert {name: count for (file, name), count in origins.items()
            if file.endswith("program.py") and name != "<genexpr>"} == {"failing": 10}
    assert result.counts["exception.origin"] < 10_000  # a burst may add some GeneratorExits
