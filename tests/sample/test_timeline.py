"""The timeline of live programs, against the times that they have noted themselves."""

import json
from collections import Counter

import pytest
from sampling import CPU, PROGRAMS, is_near
from waiting import MOVED_NS, WAIT

from support import stock
from support.collector import Result, stat, vmtally
from support.timeline import RUNNING, functions, slices, spans, summed

pytestmark = pytest.mark.bpf

STATES = {"compute": "holding_gil", "nap": "sleep", "digest": "running", "collect": "collecting",
          "receive": "socket"}
RATE = 999
PHASE_NS = 200_000_000
MARGIN_US = MOVED_NS // 1000
# What a hypervisor takes from a running thread goes to its last wait, even in another phase.
STOLEN = "cpu"


@pytest.fixture(scope="module")
def python():
    return stock.find("3.14").path


@pytest.fixture(scope="module")
def phased(python):
    result = stat("-e", "time,waits", "--rate", RATE, "--by", "thread,stack,detail", "--",
                  python, PROGRAMS / "phases.py")
    return result, json.loads(result.stdout)


def assert_agrees_with_rows(result, key):
    """`key` takes a thread's id and its functions."""
    for counter, is_running in (CPU, True), (WAIT, False):
        rows = Counter()
        for (tid, stack), ns in result.rows(counter, "tid", "stack").items():
            if tid:
                rows[key(tid, functions(result, stack))] += ns
        assert rows and rows == summed(
            (span for span in spans(result) if (span.state in RUNNING) == is_running),
            lambda span: key(span.tid, span.functions))


@pytest.mark.parametrize("phase", STATES)
def test_a_phase_is_in_its_thread_at_its_time_in_its_state(phased, phase):
    result, phases = phased
    tid, begin, end = phases[phase]
    own = [span for span in spans(result) if phase in span.functions and span.state != STOLEN]
    assert {span.tid for span in own} == {tid}
    assert begin - MARGIN_US <= min(span.begin for span in own)
    assert max(span.end for span in own) <= end + MARGIN_US
    found = summed(own, lambda span: span.state)
    if STATES[phase] in RUNNING:
        assert is_near(found[STATES[phase]], PHASE_NS, 10**9 // RATE), found
    else:
        assert PHASE_NS - MOVED_NS <= found[STATES[phase]] <= (end - begin) * 1000 + MOVED_NS, found


def test_the_spans_add_up_to_the_rows(phased):
    result, _ = phased
    assert_agrees_with_rows(result, lambda *both: both)
    assert {span.thread for span in spans(result)} == {"MainThread", "receiver"}
    assert summed((span for span in spans(result) if span.state == "collecting"),
                  lambda span: span.tid) == result.rows("time.gc_ns", "tid")


def test_the_trace_has_each_phase_at_its_time(phased):
    result, phases = phased
    trace = json.loads(result.formatted("timeline"))
    start, found = trace["otherData"]["start_us"], slices(trace)
    stolen = {(one.tid, one.begin) for one in found if one.category == STOLEN}
    for phase, (tid, begin, end) in phases.items():
        own = [one for one in found if one.name == phase and (one.tid, one.begin) not in stolen]
        assert {one.tid for one in own} == {tid}
        assert begin - MARGIN_US <= start + own[0].begin and start + own[-1].end <= end + MARGIN_US
        assert sum(one.end - one.begin for one in own) * 1000 > PHASE_NS / 2
    in_states = Counter()
    for one in found:
        in_states[one.tid, one.category] += one.args.get("ns", 0)
    assert +in_states == summed(spans(result), lambda span: (span.tid, span.state))


SWITCHING = """
import json, os, threading, time
def echo():
    while byte := os.read(there[0], 1):
        os.write(back[1], byte)
def exchange():
    end = time.monotonic() + 1.5
    while time.monotonic() < end:
        os.write(there[1], b".")
        os.read(back[0], 1)
def now():
    return time.time_ns() // 1000
there, back = os.pipe(), os.pipe()
threading.Thread(target=echo, daemon=True).start()
time.sleep(0.3)
begin = now()
exchange()
print(json.dumps([threading.get_native_id(), begin, now()]))
time.sleep(0.3)
"""


def test_waits_that_are_too_many_for_a_stack_each_still_lie_in_their_time(python):
    result = stat("-e", "time,waits", "--by", "thread,stack", "--", python, "-c", SWITCHING)
    tid, begin, end = json.loads(result.stdout)
    own = [span for span in spans(result) if span.tid == tid]
    exchanging = [span for span in own if "exchange" in span.functions]
    assert_agrees_with_rows(result, lambda *both: both)
    assert sum(span.between(begin, end) for span in exchanging) > 0.8 * sum(
        span.ns for span in exchanging)
    for half in (begin, (begin + end) // 2), ((begin + end) // 2, end):
        assert sum(span.between(*half) for span in own) == pytest.approx(
            (end - begin) * 500, rel=0.4)


CROWD = """
import threading, time
def busy():
    end = time.thread_time() + 0.1
    while time.thread_time() < end: pass
for number in range(400):
    thread = threading.Thread(target=busy if number == 390 else lambda: time.sleep(0.0005),
                              name=f"number {number}")
    thread.start()
    thread.join()
"""


def test_of_many_threads_the_busiest_keep_their_rows(python):
    result = stat("-e", "time,waits", "--by", "thread,stack", "--", python, "-c", CROWD)
    *threads, pool = result["timeline"]["threads"]
    kept = {thread["tid"] for thread in threads}
    assert len(kept) == 128 and pool["tid"] == 0
    assert {"MainThread", "number 390"} <= {thread["name"] for thread in threads}
    assert_agrees_with_rows(result, lambda tid, stack: (tid if tid in kept else 0, stack))


def test_explain_keeps_it(python, tmp_path):
    saved, trace = tmp_path / "saved.json", tmp_path / "saved.trace.json"
    vmtally("explain", "-o", saved, "--", python, "-c", "import time; time.sleep(0.2)")
    vmtally("explain", saved, "-o", trace)
    assert summed(spans(Result(saved)), lambda span: span.state)["sleep"] >= PHASE_NS - MOVED_NS
    assert "sleeping" in {one.name for one in slices(json.loads(trace.read_text()))}


def test_stat_needs_no_options_for_a_trace(python, tmp_path):
    trace = tmp_path / "run.trace.json"
    vmtally("stat", "-o", trace, "--", python, "-c", "import time; time.sleep(0.2)")
    assert {"sleeping", "<module>"} <= {one.name for one in slices(json.loads(trace.read_text()))}
    assert "-e time,waits" in vmtally("stat", "-e", "gc", "-o", trace, "--", python, "-c", "",
                                      status=2).stderr
