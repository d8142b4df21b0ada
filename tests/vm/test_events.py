"""Event counts, in both lanes, against a sys.monitoring tool on the stock build.

As for any tool, a generator's `return value` gives a raise, though no origin, in place of its
stop_iteration while branch or line is on: only the specialized FOR_ITER inlines a generator. And
with py_unwind, a generator that is closed releases its loops' iterators before its locals.
"""

import pytest

import workloads
from support.collector import stat
from vm.references import ALL_EVENTS, EVENTS, EXCEPTION_EVENTS, LANES, count_window, on_stock

pytestmark = pytest.mark.bpf
both_lanes = pytest.mark.parametrize("lane", LANES)
EVERY_WORKLOAD = ",".join(f"workloads.{name}" for name in workloads.ALL)


def compare_with_stock(python, modules, events, lane="batched", warmth="hot"):
    expected = on_stock("monitor", modules, events, warmth, python.reference)
    result, answers = count_window(
        python, modules, "-e", ",".join(events), *LANES[lane], warmth=warmth)
    assert result.counts == {f"event.{event}": expected["counts"][event] for event in events}
    assert answers == expected["answers"]
    return result.counts


@both_lanes
@pytest.mark.parametrize("workload", workloads.ALL)
def test_workload(python, workload, lane):
    counts = compare_with_stock(python, f"workloads.{workload}", EVENTS, lane)
    assert counts["event.line"] > 1000


@pytest.mark.parametrize("events", [ALL_EVENTS, EXCEPTION_EVENTS], ids=["all", "exceptions"])
def test_code_that_has_never_run(python, events):
    assert all(compare_with_stock(python, EVERY_WORKLOAD, events, warmth="cold").values())


@both_lanes
def test_all_seventeen_together(python, lane):
    compare_with_stock(python, "vm.guests.sampler", ALL_EVENTS, lane)


@both_lanes
@pytest.mark.parametrize("event", ALL_EVENTS)
def test_each_event_alone(python, event, lane):
    assert all(compare_with_stock(python, "vm.guests.sampler", (event,), lane).values())


def test_probes_in_libpython(shared_python):
    compare_with_stock(shared_python, "vm.guests.sampler", ALL_EVENTS)


@both_lanes
def test_events_that_a_c_extension_fires(python, lane):
    counts = compare_with_stock(python, "vm.guests.capi", EVENTS, lane)
    assert counts["event.py_throw"] == 24  # the Python code there has no generator


def test_an_exception_has_one_origin_however_many_frames_it_crosses(python, script):
    program = script("""
        def sixth(): return {}["key"]
        def fifth(): sixth()
        def fourth(): fifth()
        def third(): fourth()
        def second(): third()
        def first():
            try:
                second()
            except KeyError:
                pass
        for _ in range(1000):
            first()
    """)
    result = stat("-e", "exceptions", "--by", "line,detail", "--file", program,
                  "--", python, program)
    assert result.rows("exception.origin", "line", "detail") == {(1, "KeyError"): 1000}
    assert result.rows("event.raise", "line") == dict.fromkeys((1, 2, 3, 4, 5, 8), 1000)


def test_passing_an_exception_on_is_no_new_origin(python, script):
    program = script("""
        def fail(_=None):
            raise KeyError
        def with_finally():
            try: fail()
            finally: pass
        def with_bare_raise():
            try: fail()
            except KeyError: raise
        def through_c():
            sorted([1], key=fail)
        def through_generator():
            list(fail() for _ in "x")
        def translated():
            try: fail()
            except KeyError as error: raise IndexError from error
        for case in with_finally, with_bare_raise, through_c, through_generator, translated:
            try: case()
            except LookupError: pass
    """)
    result = stat("-e", "exception.origin", "--by", "line,detail", "--file", program,
                  "--", python, program)
    assert result.rows("exception.origin", "line", "detail") == {
        (2, "KeyError"): 5, (15, "IndexError"): 1}
