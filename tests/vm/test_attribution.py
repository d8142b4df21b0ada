"""Rows by function and line."""

import collections

import pytest

from support.collector import stat
from support.paths import TESTS
from support.process import run_json
from vm.references import EVENTS, count_window, on_stock

pytestmark = pytest.mark.bpf


def test_function_rows_agree_with_cprofile(python, script):
    """cProfile takes each resumption of a generator for a call."""
    program = script("""
        import cProfile, json, sys, workloads
        jobs = [workloads.load(name) for name in workloads.REPEATABLE]
        profile = cProfile.Profile()
        if sys.argv[1:]:
            profile.enable()
        for job in jobs:
            job(1)
        profile.disable()
        print(json.dumps([
            (each.code.co_filename, each.code.co_qualname, each.code.co_firstlineno, each.callcount)
            for each in profile.getstats() if not isinstance(each.code, str)]))
    """)
    expected = collections.Counter()
    for file, function, line, calls in run_json(python.reference, program, "profile"):
        if file.startswith(f"{TESTS}/workloads/"):
            expected[file, function, line] += calls
    result = stat("-e", "py_start,py_resume,py_throw", "--by", "function", "--", python, program)
    ours = collections.Counter()
    for counter in result.counts:
        ours.update(result.rows(counter, "file", "function", "first_line"))
    assert len(expected) > 60
    assert {key: ours[key] for key in expected} == expected


def test_line_rows_equal_what_a_tool_sees(python):
    modules = "vm.guests.sampler,workloads.exceptions,workloads.inheritance"
    expected = collections.defaultdict(collections.Counter)
    hits = on_stock("record", modules, EVENTS, reference=python.reference)["hits"]
    for (event, file, function, line, *_), count in hits:
        if file.startswith(str(TESTS)):
            expected[event][file, function, line] += count
    result, _ = count_window(python, modules, "-e", "events", "--by", "line")
    for event in EVENTS:
        rows = result.rows(f"event.{event}", "file", "function", "line")
        assert sum(rows.values()) == result.counts[f"event.{event}"]
        assert {key: count for key, count in rows.items()
                if key[0].startswith(str(TESTS))} == expected[event], event


def test_freed_code_keeps_its_row_when_its_address_is_reused(python, script):
    program = script("""
        import gc
        addresses = set()
        for number in range(1, 201):
            names = {}
            exec(compile(f"def task_{number}(): pass", f"made_{number % 7}.py", "exec"), names)
            function = names.pop(f"task_{number}")
            addresses.add(id(function.__code__))
            for _ in range(number):
                function()
            del function
            gc.collect(0)  # without a GIL, nothing else frees code
        print(len(addresses))
    """)
    result = stat("-e", "py_start", "--by", "function", "--", python, program)
    assert int(result.stdout) < 100, "addresses should have been reused"
    rows = result.rows("event.py_start", "file", "function")
    assert {key: count for key, count in rows.items() if key[1].startswith("task_")} == {
        (f"made_{number % 7}.py", f"task_{number}"): number for number in range(1, 201)}


def count_named(python, script, places):
    """Calls a function in each (file, name), the first once, the second twice and so on."""
    program = script(f"""
        def template(): pass
        for calls, (file, name) in enumerate({places!a}, 1):
            template.__code__ = template.__code__.replace(co_filename=file, co_qualname=name)
            for _ in range(calls):
                template()
    """)
    result = stat("-e", "py_start", "--by", "function", "--file", "/odd/*", "--", python, program)
    for form in "text", "json", "csv":
        result.formatted(form).encode("utf-8")  # raises unless the output was valid UTF-8
    return result.rows("event.py_start", "file", "function")


def test_names_in_any_script_come_out_as_they_are(python, script):
    places = [("/odd/café.py", "größe"), ("/odd/计数.py", "関数"), ("/odd/🐍.py", "𝓯")]
    assert count_named(python, script, places) == dict(zip(places, (1, 2, 3)))


def test_lone_surrogates_keep_rows_apart(python, script):
    places = [("/odd/\udc80.py", "f"), ("/odd/\udc81.py", "f"), ("/odd/a.py", "\ud800"),
              ("/odd/a.py", "\ud801")]
    assert sorted(count_named(python, script, places).values()) == [1, 2, 3, 4]


@pytest.mark.parametrize("length", [300, 2000, 10_000])
def test_paths_that_differ_late_keep_rows_apart(python, script, length):
    stem = "/odd/" + "é" * length
    places = [(f"{stem}/a/{stem}.py", "f"), (f"{stem}/b/{stem}.py", "f")]
    rows = count_named(python, script, places)
    assert sorted(rows.values()) == [1, 2]
    for (file, _), calls in rows.items():
        assert file == places[calls - 1][0] or "…" in file or "..." in file
