"""explain without --deep changes neither the program's shares nor its totals."""

import json
import os
import signal

import pytest

from support import stock
from support.collector import Attached, Result, vmtally, wait_until_counting
from support.paths import AGENT, COLLECTOR

pytestmark = pytest.mark.bpf

HOSTS = "vm", *stock.VERSIONS

# It repeats the same work for so many seconds of CPU time, and prints what each part took.
MIXED = """
    import hashlib, json, sys, time
    DATA = bytes(2_000_000)
    def floats():
        x = 0.5
        for _ in range(150_000): x = x * 0.999 + 0.25 / (x + 1.5)
    def allocation():
        for _ in range(1000): [(k, [k]) for k in range(30)]
    def calls(depth=15):
        return depth < 2 or calls(depth - 1) + calls(depth - 2)
    def many_calls():
        for _ in range(25): calls()
    def exceptions():
        for key in range(6000):
            try: {}[key]  # often
            except KeyError: pass
        for key in range(2000):
            try: [][key]  # less often
            except IndexError: pass
    def digest():
        hashlib.md5(DATA).digest()
    PARTS = floats, allocation, many_calls, exceptions, digest
    spent, rounds = {part.__name__: 0 for part in PARTS}, 0
    while sum(spent.values()) < float(sys.argv[1]):
        rounds += 1
        for part in PARTS:
            began = time.thread_time()
            part()
            spent[part.__name__] += time.thread_time() - began
    print(json.dumps({"rounds": rounds, "spent": spent}))
"""
LINES = {line.rpartition("# ")[2]: number for number, line in enumerate(MIXED.splitlines())}
CALLS_A_ROUND = 25 * 1973  # 2 * fib(16) - 1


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
def test_shares_are_those_of_a_plain_run_and_counts_are_near(host, script, spawn, tmp_path):
    # Side by side on one CPU, the two meet the same noise.
    command = "taskset", "-c", max(os.sched_getaffinity(0)), host, script(MIXED), 3
    plain = spawn(*command)
    result = explain(tmp_path, "--", *command)
    spent = json.loads(plain.finish())["spent"]
    shares = dict.fromkeys(spent, 0)
    for finding in result["findings"]:
        part = {"calls": "many_calls"}.get(finding["function"], finding["function"])
        if part in shares and finding["basis"] == "cpu":
            shares[part] += finding["share"]
    assert sum(shares.values()) > 0.85  # the rest is start-up
    # Counting so many exceptions shifts a share by up to 0.02, and chance has a deviation of 0.007.
    assert fractions(shares) == pytest.approx(fractions(spent), abs=0.05)

    rounds = json.loads(result.stdout)["rounds"]
    origins = by_line(result, "exception.origin", "function", "line")
    often, less = (origins["exceptions", LINES[name]] for name in ("often", "less often"))
    assert often + less == pytest.approx(8000 * rounds, rel=0.01)
    assert often / (often + less) == pytest.approx(0.75, abs=0.1)
    assert "event.py_start" in result["estimated"]
    assert not [note for note in result["notes"] if "times as slow" in note]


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


def test_workers_too_brief_for_a_burst_do_not_swell_their_parents_counts(script, tmp_path):
    result = explain(tmp_path, "--", stock.find("3.14"), script("""
        import os, time
        def step(): return sum(bytes(3000))
        steps = 0
        while time.thread_time() < 0.6:
            for _ in range(100): step()
            steps += 100
        print(steps, flush=True)
        for _ in range(30):
            if not os.fork():
                while time.thread_time() < 0.1: bytes(300)
                os._exit(0)
            os.wait()
    """))
    assert 0 < by_line(result, "event.py_start", "function")["step"] < 2 * int(result.stdout)


def test_deep_counts_exactly_and_says_what_that_cost(script, tmp_path):
    result = explain(tmp_path, "--deep", "--", stock.find("3.14"), script(MIXED), 1)
    rounds = json.loads(result.stdout)["rounds"]
    assert by_line(result, "event.py_start", "function")["calls"] == CALLS_A_ROUND * rounds
    assert by_line(result, "exception.origin", "line")[LINES["less often"]] == 2000 * rounds
    assert [note for note in result["notes"] if "times as slow" in note]


def test_another_collector_stays_exact_and_nothing_is_left_on(host, script, spawn, tmp_path):
    if host.probes == AGENT:
        host = stock.new_venv(host, tmp_path / "venv", preload=True)
    child = spawn(host, script("""
        import dis, sys
        def fail(key):
            try: {}[key]
            except KeyError: pass
        print("null", flush=True)
        for line in sys.stdin:
            for key in range(100_000): fail(key)
            opcode = fail.__code__._co_code_adaptive[0]
            print(int(dis.opname[opcode].startswith("INSTRUMENTED")), flush=True)
    """))
    child.stdout.read()
    light = spawn(COLLECTOR, "explain", "-d", 600, "-o", tmp_path / "found.json", "-p", child.pid)
    wait_until_counting(light)
    child.step()
    with Attached("-e", "exceptions", "--by", "line", "-p", child.pid) as exact:
        child.step()
        assert exact.stop().rows("exception.origin", "function", "line")["fail", 3] == 100_000
    child.step()
    light.signal(signal.SIGINT)
    light.finish()
    assert Result(tmp_path / "found.json").counts["exception.origin"] == 300_000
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
