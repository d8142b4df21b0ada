"""Whom explain blames, and what it advises, on made-up results with 10 s of CPU time."""

import json

import pytest
from samples import frame
from test_findings import (CPU, MAIN, PACKAGES, PERCENT, PYTHON, VIEW, brief, explain,  # noqa: F401
                           found, happened, spent, timed)

STARTS, STEPS, CALLS = "event.py_start", "event.py_resume", "event.call"
MODULE = frame("<module>", 3)
LOAD = [frame(name, file="<frozen importlib._bootstrap>")
        for name in ("_find_and_load", "_load_unlocked")]


def package(name, file, line=2):
    return frame(name, line, f"{PACKAGES}{file}.py")


def standard(name, file):
    return frame(name, file=f"{PYTHON}{file}.py")


def native(name, file):
    return file, name, 0, 0, "native"


SERVER = [frame("<module>", file="/srv/venv/bin/server"), package("handle", "server/worker")]
VALIDATE = package("validate", "checks/model")


def libraries(findings):
    return [(one.get("library", one["function"]), one["share"]) for one in findings]


def test_a_packages_pieces_are_one_finding_and_the_rest_is_unexplained(explain):  # noqa: F811
    pieces = [spent([*SERVER, package(f"f{n}", f"checks/m{n % 3}")], 1) for n in range(20)]
    made = frame("__init__", file="<string>")
    raising = [*SERVER, VALIDATE], "KeyError", {"exception.origin": 10**6, STARTS: 500}
    result = timed(*pieces, spent([*SERVER, VALIDATE, made], 3), spent([*SERVER, VALIDATE], 4),
                   spent([*SERVER, VALIDATE, standard("dumps", "json/__init__")], 2),
                   happened(*raising), spent(SERVER, 1.5), spent([*SERVER, VIEW], 11))
    answer = json.loads(explain(result, "-f", "json"))
    first = answer["findings"][0]
    assert brief(answer["findings"]) == [("library", "validate", 2, 0.29),
                                         ("hot_line", "view", 12, 0.11)]
    assert (first["library"], first["advice"], answer["unexplained"]) == ("checks", "", 0.6)
    assert "31% of it is in validate (checks/model.py), with 500 calls." in first["text"]
    assert "60% of the CPU time is in no finding. `report` lists" in explain(result)
    assert any("--charge-to '*/checks/*'" in note for note in answer["notes"])


def test_what_is_too_small_for_its_own_finding_stays_with_its_line(found):  # noqa: F811
    assert brief(found(spent([VIEW], 1.5, "POP_EXCEPT"), spent([VIEW], 1.5))) == [
        ("hot_line", "view", 12, 0.03)]


@pytest.mark.parametrize("caller, middleware, callee", [
    (package("inner", "web/wrap"), frame("middleware", 21), package("inner", "web/wrap")),
    (package("Errors.__call__", "web/errors"), frame("Timing.__call__", 21),
     package("Router.__call__", "web/routing")),
    (SERVER[-1], frame("application", 21), package("App.__call__", "web/app")),
    (SERVER[-1], frame("application", 21), package("dispatch", "web/app"))])
def test_middleware_is_not_blamed_for_what_it_passes_on(found, caller, middleware,  # noqa: F811
                                                        callee):
    outside = [*SERVER[:-1], caller]
    inside = [*outside, middleware, callee]
    assert libraries(found(
        spent([*inside, VALIDATE], 80), spent([*inside, VIEW], 4), spent(SERVER, 10),
        spent([*outside, middleware], 3))) == [
            ("checks", 0.8), ("server", 0.1), ("view", 0.04), (middleware[1], 0.03)]


def test_a_line_that_asks_for_work_with_callbacks_is_blamed(found):  # noqa: F811
    render, tag = package("render", "web/template"), frame("tag", 31, first_line=30)
    rows = [spent([VIEW, render], 40), spent([VIEW, render, tag], 5)]
    assert libraries(found(*rows))[0] == ("view", 0.4)
    served = [spent([*SERVER, *path], cells[CPU] / PERCENT) for path, cells, _ in rows]
    assert libraries(found(*served))[0] == ("view", 0.4)
    assert libraries(found(*served, spent(SERVER, 9), spent([*SERVER, MAIN], 9)))[0] == (
        "view", 0.4)


@pytest.mark.parametrize("loop", [
    standard("BaseProcess._bootstrap", "multiprocessing/process"),
    standard("BaseEventLoop.run_forever", "asyncio/base_events"),
    standard("BaseServer.serve_forever", "socketserver")])
def test_the_line_that_starts_workers_or_a_loop_is_not_blamed_for_them(found, loop):  # noqa: F811
    start = [MODULE, MAIN, package("start", "tools/run")]
    assert libraries(found(spent([*start, loop, VALIDATE], 60), spent(start, 5))) == [
        ("checks", 0.6), ("main", 0.05)]


def test_any_server_is_known_by_its_waits_for_requests(found):  # noqa: F811
    serving = [MODULE, SERVER[-1]]
    rows = [spent([*serving, VALIDATE], 50), spent([*serving, VIEW], 10)]
    rests = happened(serving, "poll", {"wait.ns": 10**9, "wait.count": 100})
    assert libraries(found(*rows, rests)) == [("checks", 0.5), ("view", 0.1)]
    assert libraries(found(*rows)) == [("<module>", 0.5), ("view", 0.1)]


def test_loading_modules_is_one_finding_of_start_up(found):  # noqa: F811
    def loading(line, file):
        return [frame("<module>", line), *LOAD, package("<module>", file)]
    make = standard("_process_class", "dataclasses")
    models = [MODULE, *LOAD, frame("<module>", 9, "models.py"), make]
    (finding,) = found(
        spent([*loading(1, "big/__init__"), make], 6), spent(loading(2, "small"), 1),
        happened([*loading(1, "big/__init__"), make], "Row", {"class.created": 9000}),
        spent([*SERVER, VIEW, VALIDATE, *LOAD, package("<module>", "late"), make], 1.5),
        spent(models, 1.5))
    assert brief([finding]) == [("imports", "<module>", 1, 0.1)] and finding["startup"]
    assert "60% of it is for big/__init__.py. This is start-up" in finding["text"]
    assert "inside the functions" in finding["advice"]


def test_a_modules_own_work_is_start_up_too_but_has_its_line(found):  # noqa: F811
    table = [MODULE, *LOAD, frame("<module>", 9, "tables.py")]
    assert [(one["kind"], one["line"], one["startup"])
            for one in found(spent(table, 30), spent([MODULE, VIEW], 20))] == [
        ("hot_line", 9, True), ("hot_line", 12, False)]


@pytest.mark.parametrize("count, is_startup", [(1, True), (5000, False)])
def test_a_class_at_the_top_of_a_file_is_where_it_should_be(found, count, is_startup):  # noqa: F811
    path = [MODULE, standard("_process_class", "dataclasses")]
    (finding,) = found(spent(path, 5), happened(path, "Row", {"class.created": count}))
    assert (finding["startup"], not finding["advice"]) == (is_startup, is_startup)


def test_an_import_that_keeps_failing_is_steady_work(found):  # noqa: F811
    (finding,) = found(spent([VIEW, LOAD[0]], 9), happened([VIEW], "ujson", {"import.loads": 800}))
    assert not finding["startup"] and finding["text"].startswith("800 searches (ujson) found no")


def test_a_function_that_was_never_forced_to_give_up_the_gil_is_no_hog(found):  # noqa: F811
    hog, web = {"tid": 1, "thread": "hog"}, {"tid": 2, "thread": "web"}
    findings = found(
        happened([VIEW], "hog", {"gil.hold_ns": 30 * PERCENT, "gil.forced_switches": 900}, **hog),
        happened([MAIN], "hog", {"gil.hold_ns": 10 * PERCENT}, **hog),
        happened([MODULE], "hog", {"gil.waits": 900, "gil.wait_ns": 30 * PERCENT}, **web))
    assert [(one["kind"], one["function"]) for one in findings] == [("gil", "view")]


def test_with_little_room_no_finding_is_shown_before_a_larger_one(explain):  # noqa: F811
    rows = [spent([frame(f"f{n}", first_line=n)], 14 + n / 10) for n in range(5)]
    text = explain(timed(*rows, spent([VIEW], 11.7, "CONTAINS_OP")))
    assert all(f"~14.{n}%" in text for n in range(5)) and "~11.7%" in text


def test_the_costly_call_is_named_past_its_wrappers_with_its_number(found):  # noqa: F811
    call = [VIEW, package("timed.<locals>.wrapper", "tools/wrap"), VALIDATE]
    rows = (spent(call, 5), spent([*call, package("parse", "checks/parser")], 15),
            happened(call, "", {STARTS: 12_345}), happened([MAIN, VALIDATE], "", {STARTS: 99}))
    (finding,) = found(*rows)
    assert (finding["text"], finding["advice"]) == (
        "100% of it is in validate (checks/model.py): 12,345 calls of ~0.2 ms. "
        "Further down, 75% of the line's time is in parse (checks/parser.py).", "")
    assert ": at least ~12,000 calls" in found(*rows, estimated=[CPU, STARTS])[0]["text"]
    assert "calls" not in found(*rows[:2])[0]["text"]


def test_a_share_is_not_said_twice(found):  # noqa: F811
    (finding,) = found(spent([VIEW, VALIDATE, package("parse", "checks/parser")], 15))
    assert finding["text"] == ("100% of it is in validate (checks/model.py). "
                               "Nearly all of that is in parse (checks/parser.py).")


def test_a_cost_of_next_to_nothing_is_no_slowdown(explain):  # noqa: F811
    text = explain(timed(spent([VIEW], 30), happened([VIEW], "", {STARTS: 5})))
    assert "Counting took little" in text and "times as slow" not in text


def test_the_deepest_function_with_most_of_a_calls_time_is_named(found):  # noqa: F811
    guess = [VIEW, VALIDATE, package("cast", "checks/types"), package("guess", "dates/words")]
    pieces = [spent([*guess, *[package(f"try{n}", "dates/words")] * 3], 3) for n in range(5)]
    (finding,) = found(spent(guess[:3], 5), *pieces)
    assert finding["text"].endswith(
        "Further down, 75% of the line's time is in guess (dates/words.py).")


BURSTS = {"estimated": [CPU, STARTS, CALLS, "class.created", "spec.LOAD_ATTR.miss"]}


@pytest.mark.parametrize("count, is_enough", [(512, False), (6400, True)])
def test_nothing_is_claimed_from_the_few_hits_of_a_burst(found, count, is_enough):  # noqa: F811
    (call,) = found(spent([VIEW, VALIDATE], 20), happened([VIEW, VALIDATE], "", {STARTS: count}),
                    **BURSTS)
    assert ("calls" in call["text"]) == is_enough
    (query,) = found(spent([VIEW], 3), happened([VIEW], "any.Cursor.execute", {CALLS: count}),
                     **BURSTS)
    assert ("round trips" in query["text"], bool(query["advice"])) == (is_enough, is_enough)
    made = happened([VIEW], "Row", {"class.created": count})
    (line,) = found(spent([VIEW], 2.5), made, **BURSTS)
    assert line["kind"] == ("class_creation" if is_enough else "hot_line")


def test_rows_that_were_placed_by_sampling_are_given_as_estimates(found):  # noqa: F811
    rows = spent([VIEW], 5), happened([VIEW], "KeyError", {"exception.origin": 234_567})
    assert found(*rows)[0]["text"].startswith("234,567 exceptions")
    assert found(*rows, **BURSTS)[0]["text"].startswith("~230,000 exceptions")


@pytest.mark.parametrize("escapes", [True, False])
def test_no_advice_on_exceptions_that_a_library_catches_itself(found, escapes):  # noqa: F811
    raised = {"exception.origin": 10 ** 6, "event.raise": 10 ** 6}
    (finding,) = found(spent([VIEW, VALIDATE], 5), happened([VIEW, VALIDATE], "KeyError", raised),
                       happened([VIEW], "KeyError", {"event.raise": 10 ** 6 if escapes else 9}))
    assert finding["kind"] == "exceptions" and bool(finding["advice"]) == escapes


def test_advice_for_a_call_goes_only_to_whoever_makes_it(found):  # noqa: F811
    copy = standard("deepcopy", "copy")
    direct, indirect = found(spent([VIEW, copy, copy], 20), spent([MAIN, VALIDATE, copy], 10))
    assert direct["advice"].startswith("Copy only") and indirect["advice"] == ""


def test_a_lines_calls_of_c_are_named(found):  # noqa: F811
    helper = frame("helper", 31, first_line=30)
    (finding,) = found(spent([VIEW], 10), happened([VIEW], "list.index", {CALLS: 1000}),
                       happened([VIEW], "helper", {CALLS: 1000}),
                       happened([VIEW, helper], "", {STARTS: 1000}))
    assert finding["text"].endswith("this line calls (list.index): 1,000 calls of ~1.0 ms.")
    assert "a set or a dict" in finding["advice"]


@pytest.mark.parametrize("is_direct", [True, False])
@pytest.mark.parametrize("queries, words", [(40_000, "at once"), (4, "index"), (0, "")])
def test_many_queries_are_told_from_a_slow_one(found, is_direct, queries, words):  # noqa: F811
    path = [VIEW] if is_direct else [VIEW, package("get", "orm/query"), package("send", "orm/db")]
    (finding,) = found(spent(path, 20), happened(path, "any.Cursor.execute", {CALLS: queries}))
    assert words in finding["advice"] and bool(words) == bool(finding["advice"])
    assert ("40,000 round trips" in finding["text"]) == (queries == 40_000)


@pytest.mark.parametrize("in_driver, words", [(1, "at once"), (8, ""), (60, "index")])
def test_samples_alone_tell_them_apart_beneath_an_orm(found, in_driver, words):  # noqa: F811
    get = [VIEW, package("QuerySet.get", "django/db/models/query")]
    own = [spent([*get, package(f"step{n}", "django/db/models/sql")], 1) for n in range(4)]
    (finding,) = found(spent([*get, package("execute", "django/db/driver")], in_driver), *own)
    assert words in finding["advice"] and bool(words) == bool(finding["advice"])


def test_a_slow_query_to_a_server_gets_no_advice_about_loops(found):  # noqa: F811
    get = [VIEW, package("QuerySet.get", "django/db/models/query")]
    own = [spent([*get, package(f"step{n}", "django/db/models/sql")], 1) for n in range(4)]
    wait = happened(get, "socket 127.0.0.1:5432", {"wait.ns": 50 * PERCENT, "wait.count": 20})
    (finding,) = [one for one in found(*own, wait) if one["kind"] == "hot_line"]
    assert finding["advice"] == ""


BLAS = [native("worker", "/opt/lib/libopenblas.so.0"), native("dgemm", "/opt/lib/libopenblas.so.0")]
KERNEL = [native("sched_yield", "/lib/libc.so.6"), native("sched_yield", "[kernel]")]


def test_threads_of_a_c_library_are_its_finding(found):  # noqa: F811
    start = native("start_thread", "/lib/libc.so.6")
    (finding,) = found(spent([start, *BLAS], 90, ""), spent([start, BLAS[0], *KERNEL], 9, ""))
    assert brief([finding]) == [("library", "dgemm", 0, 0.99)]
    assert finding["library"] == "libopenblas.so.0" and "9% in worker" in finding["text"]


def test_native_frames_are_named_and_never_charged(found):  # noqa: F811
    between = native("builtin_sorted", "/home/me/bin/python3.13")
    first, second = found(spent([MAIN, between, VIEW, *BLAS], 30), spent([MAIN, between, VIEW], 10),
                          spent([*SERVER, VALIDATE, *BLAS, *KERNEL], 20))
    assert brief([first, second]) == [("hot_line", "view", 12, 0.4),
                                      ("library", "validate", 2, 0.2)]
    assert "75% is in the C code of libopenblas.so.0, and 75% in its dgemm." in first["text"]
    assert "100% is in the C code of libopenblas.so.0" in second["text"]


def test_a_stripped_function_is_called_unnamed(found):  # noqa: F811
    (finding,) = found(spent([MAIN, VIEW, native("0x4970", "/lib/libz.so.1")], 30))
    assert finding["text"].endswith("100% in its unnamed function at 0x4970.")


def test_the_agents_own_start_is_no_code_of_the_users(found):  # noqa: F811
    start = frame("<module>", 30, "/usr/lib/vmtally/agent/encodings.py")
    (finding,) = found(spent([start, standard("search", "encodings/__init__")], 30))
    assert (finding["kind"], finding["library"]) == ("library", "encodings")


def test_the_patched_vm_is_no_remedy_if_nothing_could_be_counted(explain):  # noqa: F811
    result = timed(spent([MAIN, VIEW], 30),
                   unavailable=["exception.origin", "memory.allocated_bytes"])
    assert "Nothing was counted inside the program" in explain(result)


def test_the_kernel_has_its_part_beneath_a_library(found):  # noqa: F811
    fault = native("page fault or interrupt", "[kernel]")
    (finding,) = found(spent([MAIN, VIEW, *BLAS], 20), spent([MAIN, VIEW, *BLAS, fault], 25),
                       spent([MAIN, VIEW, *KERNEL], 5))
    assert finding["text"].endswith("90% in its dgemm. 60% is the kernel's work, above all for "
                                    "page fault or interrupt.")


@pytest.mark.parametrize("other, is_named", [("sre_match", True), ("sre_count", False)])
def test_of_the_interpreter_only_a_large_function_is_named(other, is_named, found):  # noqa: F811
    (finding,) = found(spent([MAIN, VIEW], 30), *(
        spent([MAIN, VIEW, native(name, "/usr/bin/python3.13")], ms)
        for name, ms in (("sre_match", 10), (other, 10))))
    assert ("40% is in the interpreter's sre_match." in finding["text"]) == is_named
    assert "python3.13" not in finding["text"]
