"""Timelines in saved results: reading, adding up, viewing and drawing them."""

import copy
import json

import pytest
from samples import AWKWARD_NAMES, UNPRINTABLE_NAMES, VERSION1, frame, refusal, report, stacked

from support.collector import vmtally
from support.timeline import slices, spans, summed

CPU, WAIT = "time.cpu_ns", "wait.ns"
MS = 1000  # in microseconds
MAIN, LOAD, PARSE = frame("main"), frame("load"), frame("parse", file="lib/json.py")
DATABASE = "socket 127.0.0.1:5432"


def timed(parts, start_us=1_800_000_000_000_000):
    """A result with a row and a span for each (tid, from, length, state or detail, frames)."""
    running = ["running", "holding_gil", "collecting"]
    result = stacked(
        [(frames, {CPU if what in running else WAIT: length * 1000},
          {"tid": tid, "thread": f"thread {tid}"}) for tid, _, length, what, frames in parts],
        selected=["time", "waits"], estimated=[CPU, WAIT])
    details = ["", *sorted({part[3] for part in parts} - set(running))]
    states = ["sleep", "socket", *running]
    threads = {}
    for (tid, begin, length, what, _), row in zip(parts, result["rows"]):
        threads.setdefault(tid, []).append([
            begin, length, length * 1000, states.index(what.split()[0]),
            0 if what in running else details.index(what), row["key"]["stack"]])
    return result | {"timeline": {
        "start_us": start_us, "length_us": max(part[1] + part[2] for part in parts),
        "resolution_us": 1, "states": states, "details": details,
        "threads": [{"pid": tid and 7, "tid": tid, "name": f"thread {tid}" if tid else "",
                     "spans": own} for tid, own in threads.items()]}}


SMALL = timed([
    (7, 0, 5 * MS, "holding_gil", [MAIN, LOAD]),
    (7, 5 * MS, 5 * MS, "holding_gil", [MAIN, LOAD, PARSE]),
    (7, 10 * MS, 30 * MS, DATABASE, [MAIN, LOAD]),
    (8, 2 * MS, 20 * MS, "sleep", [PARSE]),
])


def trace_of(*arguments):
    return json.loads(vmtally("report", "-f", "timeline", *arguments).stdout)


def test_it_is_read_and_written_whole(save):
    once = report(save(SMALL))
    assert spans(once) == spans(SMALL)
    assert report(save(once)) == once


def test_the_trace_has_states_above_their_functions(save):
    trace = trace_of(save(SMALL))
    assert [one[:5] for one in slices(trace)] == [
        (7, 0, 0, 10 * MS, "running with the GIL"), (7, 1, 0, 10 * MS, "main"),
        (7, 2, 0, 10 * MS, "load"), (7, 3, 5 * MS, 10 * MS, "parse"),
        (7, 0, 10 * MS, 40 * MS, DATABASE), (7, 1, 10 * MS, 40 * MS, "main"),
        (7, 2, 10 * MS, 40 * MS, "load"),
        (8, 0, 2 * MS, 22 * MS, "sleeping"), (8, 1, 2 * MS, 22 * MS, "parse")]
    assert {event["tid"]: event["args"]["name"] for event in trace["traceEvents"]
            if event["name"] == "thread_name"} == {7: "thread 7", 8: "thread 8"}


def test_explain_says_that_it_wrote_a_timeline(save, tmp_path):
    path = tmp_path / "run.trace.json"
    assert "wrote the timeline" in vmtally("explain", save(SMALL), "-o", path).stderr
    assert slices(json.loads(path.read_text())) == slices(trace_of(save(SMALL)))


def test_a_sample_gives_way_to_a_wait(save):
    sample, wait = [one for one in slices(trace_of(save(timed([
        (7, 0, 5 * MS, "running", [MAIN]), (7, MS, 9 * MS, "sleep", [MAIN])])))) if not one.depth]
    assert (sample.end, sample.args["ns"]) == (MS + 1, 5_000_000)
    assert (wait.begin, wait.end) == (MS + 1, 10 * MS + 1)


def test_a_run_of_samples_goes_on_after_what_lies_within_it(save):
    found = slices(trace_of(save(timed([
        (7, 0, 200 * MS, "running", [MAIN]), (7, 20 * MS, 50, "sleep", [LOAD]),
        (7, 90 * MS, 200, "running", [PARSE]), (7, 200 * MS, MS, "sleep", [LOAD])]))))
    own = [one for one in found if one.depth]
    assert [one.name for one in own] == ["main", "load", "main", "parse", "main", "load"]
    assert [one.begin for one in own] == pytest.approx(
        [0, 20 * MS, 20 * MS + 50, 90 * MS, 90 * MS + 200, 200 * MS], abs=2)
    assert sum(one.args["ns"] for one in found if one.category == "running") == 200_200_000


def test_the_pool_is_a_graph_of_how_many_threads_are_in_each_state(save):
    trace = trace_of(save(timed([
        (0, 0, 511 * MS, "sleep", [MAIN]), (0, 0, 200 * MS, "sleep", [LOAD])])))
    counts = {event["ts"]: event["args"] for event in trace["traceEvents"] if event["ph"] == "C"}
    assert {args["sleep"] for at, args in counts.items() if at < 199 * MS} == {2}
    assert {args["sleep"] for at, args in counts.items() if 200 * MS < at < 510 * MS} == {1}


def test_deep_stacks_lose_their_middle_so_that_the_trace_stays_small(save):
    deep = [MAIN, *[LOAD] * 300, PARSE]
    found = slices(trace_of(save(timed([(7, at * MS, MS, "sleep", deep) for at in range(1000)]))))
    first = [one.name for one in found if one.begin == 0]
    assert first == ["sleeping", "main", *["load"] * 31, "(frames left out)", *["load"] * 31,
                     "parse"]


def test_names_stay_text(save):
    names = [*AWKWARD_NAMES, *UNPRINTABLE_NAMES]
    found = slices(trace_of(save(timed([(7, 0, MS, f"socket {names[0]}", map(frame, names))]))))
    assert [one.name for one in found] == [f"socket {names[0]}", *names]


def test_results_add_up_each_at_its_own_time(save):
    earlier = timed([(7, 0, MS, "sleep", [PARSE, MAIN]), (9, 0, MS, "running", [LOAD])],
                    SMALL["timeline"]["start_us"] - 10**6)
    both = report(save(SMALL), save(earlier))
    assert sorted(spans(both)) == sorted(spans(SMALL) + spans(earlier))
    assert both == report(save(earlier), save(SMALL))


def test_a_sum_has_no_timeline_unless_all_its_time_has(save):
    bare = {name: value for name, value in SMALL.items() if name != "timeline"}
    for inputs in [SMALL, bare], [bare, SMALL], [SMALL, bare, SMALL]:
        assert "timeline" not in report(*map(save, inputs))
    assert spans(report(VERSION1, save(SMALL))) == spans(SMALL)
    assert "it has no timeline" in refusal("report", "-f", "timeline", save(bare))


@pytest.mark.parametrize("view, expected", [
    (["-e", "waits"], {("main", "load"): 30, ("parse",): 20}),
    (["--charge-to", "app.py"], {("main", "load"): 40, ("parse",): 20}),
    (["--file", "lib/*"], {(): 35, ("main", "load", "parse"): 5, ("parse",): 20}),
    (["--by", "function"], {(): 60}),
])
def test_it_follows_the_view(save, view, expected):
    assert summed(spans(report(save(SMALL), *view)), lambda span: span.functions) == {
        functions: ms * 10**6 for functions, ms in expected.items()}


def test_a_state_of_a_later_release_is_some_wait(save):
    later = copy.deepcopy(SMALL)
    later["timeline"]["states"][0] = "dreaming"
    assert spans(report(save(later)))[-1].state == "other"


def one_thread(*own, name=""):
    return [{"pid": 7, "tid": 7, "name": name, "spans": own}]


@pytest.mark.parametrize("members, reason", [
    ({"threads": one_thread([0, 1, 1, 0, 0])}, "a span must be [from_us,"),
    ({"threads": one_thread([0, 1, 1, 0, 0, 0, 0])}, "a span must be [from_us,"),
    ({"threads": one_thread([0, 0, 1, 0, 0, 0])}, "is empty, or ends after the timeline"),
    ({"threads": one_thread([1, 2**64 - 1, 1, 0, 0, 0])}, "is empty, or ends after the timeline"),
    ({"threads": one_thread([0, 1, 1, 5, 0, 0])}, 'state 5 is not in the timeline\'s "states"'),
    ({"threads": one_thread([0, 1, 1, 0, 3, 0])}, 'detail 3 is not in the timeline\'s "details"'),
    ({"threads": one_thread([0, 1, 1, 0, 0, 9])}, 'stack 9 is not in "stacks"'),
    ({"threads": one_thread([0, 1, 10**7 + 1, 2, 0, 0])}, "more than the count of time.cpu_ns"),
    ({"threads": one_thread(*[[0, 1, 1, 0, 0, 0]] * 40001)}, "limit of 40000 spans"),
    ({"threads": one_thread() * 130}, "limit of 128 threads"),
    ({"threads": one_thread(name="x" * 1025)}, "limit of 1024 bytes"),
    ({"threads": [{"pid": 7, "tid": 7, "name": ""}]}, 'lacks its "spans"'),
    ({"details": [""] * 4098}, "limit of 4096 details"),
    ({"states": ["sleep"] * 257}, "limit of 256 states"),
    ({"resolution_us": 0}, '"resolution_us" is 0'),
    ({"length_us": 2**53}, "ends after the year 2255"),
])
def test_a_bad_one_is_refused(save, members, reason):
    assert reason in refusal("report", save(SMALL | {"timeline": SMALL["timeline"] | members}))


def test_a_thread_keeps_the_time_of_rows_that_were_dropped(save):
    cut = report(save(SMALL), "--file", "json.py")
    narrowed = report(save(cut), "--thread", "7")
    assert report(save(narrowed))["counts"] == {CPU: 10**7, WAIT: 3 * 10**7}
