"""explain on made-up results with waits, whose seconds follow from arithmetic. Each run is 10 s."""

import json
import random

import pytest
from samples import AWKWARD_NAMES, UNPRINTABLE_NAMES, frame, stacked, table

from support.collector import vmtally

CPU, WAIT, COUNT = "time.cpu_ns", "wait.ns", "wait.count"
AWAIT, BLOCKED = "task.wait_ns", "loop.blocked_ns"
DATABASE = "socket 127.0.0.1:5432"
COMMAND = ["python", "app.py"]


def library(name, file):
    return frame(name, file=f"/usr/lib/python3.13/{file}.py")


def line(name, number):
    return frame(name, number, first_line=number // 10 * 10)


MODULE, VIEW, OTHER, JOB = line("<module>", 5), line("view", 12), line("other", 22), line("job", 32)
THREAD = library("Thread.run", "threading")
WORKER = [THREAD, library("worker", "site-packages/server/pool")]
QUEUE_GET, JOIN = library("Queue.get", "queue"), library("Thread.join", "threading")
QUERY = library("execute", "site-packages/driver/cursor")
LOOP = [frame("<module>", file="/venv/bin/server"), library("run", "asyncio/runners")]
ROUTE = library("route", "site-packages/server/routing")


def ns(seconds):
    return round(seconds * 1e9)


def ran(path, seconds, tid=1):
    return path, {CPU: ns(seconds)}, {"detail": "CALL", "tid": tid, "thread": ""}


def waited(path, detail, seconds, count, tid=1, blocks=False):
    cells = {WAIT: ns(seconds), COUNT: count} | ({BLOCKED: ns(seconds)} if blocks else {})
    return path, cells, {"detail": detail, "tid": tid, "thread": ""}


def awaited(path, detail, seconds, root="[task]"):
    frames = [(*one, "task") for one in (frame(root, file=""), *path)]
    return frames, {AWAIT: ns(seconds)}, {"detail": detail}


def rested(seconds, requests=100, tid=1):
    return waited([*WORKER, QUEUE_GET], "lock", seconds, requests, tid)


def result_of(rows, **members):
    result = stacked(rows, {"alloc.bytes": 1}, seconds=10.0, samples=2000,
                     selected=["all", "time", "waits", "tasks"],
                     estimated=[CPU, WAIT, COUNT, AWAIT, BLOCKED])
    return result | members


@pytest.fixture
def explain(save):
    return lambda rows, *words, **members: vmtally(
        "explain", save(result_of(rows, **members)), *words).stdout


@pytest.fixture
def answer(explain):
    return lambda *rows, **members: json.loads(explain(rows, "-f", "json", **members))


@pytest.fixture
def found(answer):
    """The findings of wall time."""
    return lambda *rows, **members: [
        (one["kind"], one["line"], one["seconds"])
        for one in answer(*rows, **members)["findings"] if one["basis"] == "wall"]


def test_waits_and_cpu_time_are_ranked_by_seconds_and_idleness_is_in_no_share(answer, explain):
    rows = [rested(2), rested(10, tid=2), ran([*WORKER, OTHER], 2),
            waited([*WORKER, VIEW, QUERY], DATABASE, 5, 100), waited([*WORKER, JOB], "lock", 1, 9)]
    whole = answer(*rows)
    assert [[one[key] for key in ("kind", "line", "seconds", "share", "basis")]
            for one in whole["findings"]] == [
        ["wait", 12, 5, 0.625, "wall"], ["hot_line", 22, 2, 1, "cpu"],
        ["wait", 32, 1, 0.125, "wall"]]
    assert "(127.0.0.1:5432): 100 waits of 50.0 ms" in whole["findings"][0]["text"]
    assert whole["findings"][0]["evidence"] == {WAIT: ns(5), COUNT: 100}
    waits = {reason: seconds for reason, seconds in whole["wall"].pop("waits").items() if seconds}
    assert (whole["wall"], waits) == ({"cpu": 2, "idle": 12}, {"socket": 5, "lock": 1})
    assert [(row[0], row[-1]) for row in table(explain(rows), "Wall time of all threads and tasks")
            ] == [("~2.00", "CPU"), ("~5.00", "socket"), ("~1.00", "pool"), ("~12.00", "idle")]


def test_an_idle_server_has_no_finding_and_is_not_called_healthy(answer):
    whole = answer(
        rested(10), waited([MODULE, library("serve", "socketserver")], "socket", 10, 20, tid=2),
        waited([THREAD, JOB, QUEUE_GET], "lock", 10, 5, tid=3),
        waited([THREAD, OTHER], "sleep", 10, 10, tid=4), waited(LOOP, "poll", 10, 100, tid=5),
        waited([THREAD, VIEW], "socket 10.0.0.2:*", 10, 1, tid=6),
        awaited([VIEW], "sleep", 10, "[long-lived task]"))
    assert whole["findings"] == [] and whole["wall"]["idle"] == 60
    assert "idle nearly all the time" in whole["notes"][-1]


@pytest.mark.parametrize("waits, seconds, expected", [
    (100, 5, "wait"), (5000, 1, "round_trips"), (100, 0.3, None)])
def test_one_slow_call_many_quick_ones_and_one_quick_one(found, waits, seconds, expected):
    rows = (rested(8 - seconds), ran(WORKER, 0.1), ran([*WORKER, VIEW, QUERY], 1.5),
            waited([*WORKER, VIEW, QUERY], DATABASE, seconds, waits),
            waited([*WORKER, VIEW, QUERY], "cpu", 0.4, 0))
    assert found(*rows) == {"wait": [("wait", 12, 5)], None: [],
                            "round_trips": [("round_trips", 12, 1 + 1.5 + 0.4)]}[expected]


def test_round_trips_take_their_cpu_time_from_the_hot_line(answer):
    (finding,) = answer(rested(7), ran([*WORKER, VIEW, QUERY], 2),
                        waited([*WORKER, VIEW, QUERY], DATABASE, 1, 5000))["findings"]
    assert finding["text"].startswith("5,000 waits of 0.20 ms for a socket, 50 for each request")


def test_a_server_that_never_rests_is_not_taken_for_one_request(found):
    assert found(ran(WORKER, 5), ran([*WORKER, VIEW, QUERY], 3),
                 waited([*WORKER, VIEW, QUERY], DATABASE, 2, 10_000)) == []


@pytest.mark.parametrize("outside, is_delay", [
    (ran(WORKER, 0.05), True), (rested(3, requests=1), True), (ran([THREAD], 0.005), False)])
def test_a_worker_with_no_time_to_rest_is_not_idle(found, outside, is_delay):
    assert found(outside, waited([*WORKER, VIEW], "sleep", 7, 150)) == [("wait", 12, 7)] * is_delay


def test_a_busy_loop_that_hands_requests_to_other_threads_may_wait_for_them(found):
    serve = [MODULE, library("serve", "site-packages/server/main")]
    rows = ran(serve, 2, tid=2), waited(serve, "poll", 8, 500, tid=2)
    assert found(*rows) == [("wait", 5, 8)]
    assert found(*rows, rested(8), ran([*WORKER, VIEW], 2)) == []


@pytest.mark.parametrize("callee, is_delay", [
    (library("SemLock.__enter__", "multiprocessing/synchronize"), True),
    (library("Semaphore.acquire", "threading"), True), (QUEUE_GET, False)])
def test_a_librarys_lock_delays_a_command(found, callee, is_delay):
    assert found(waited([MODULE, JOB, callee], "lock", 9, 30), command=COMMAND) == [
        ("wait", 32, 9)] * is_delay


def test_requests_that_wait_at_no_line_of_the_users_are_named(answer):
    notes = answer(waited(LOOP, "poll", 10, 100), awaited([ROUTE], "future", 17))["notes"]
    assert any("17.0 s at no line of yours, above all in route" in note for note in notes)


@pytest.mark.parametrize("cpu, members, is_delay", [
    (0.1, {}, False), (0.1, {"command": COMMAND}, True), (2, {}, True)])
def test_a_main_thread_that_sleeps(found, cpu, members, is_delay):
    assert found(ran([MODULE, JOB], cpu), waited([MODULE, VIEW], "sleep", 8, 80), **members) == [
        ("wait", 12, 8)] * is_delay


def test_a_background_job_may_sleep_beside_a_server(found):
    job = ran([THREAD, JOB], 2, tid=2), waited([THREAD, JOB], "sleep", 8, 80, tid=2)
    joins = waited([MODULE, JOIN], "lock", 10, 1, tid=3)
    assert found(*job, joins) == [("wait", 32, 8)]
    assert found(*job, joins, rested(9), ran([*WORKER, VIEW], 1)) == []
    assert found(*job, waited(LOOP, "poll", 10, 100)) == []


def test_a_command_waits_for_what_the_threads_that_it_joins_wait_for(found):
    rows = waited([MODULE, JOIN], "lock", 10, 1), waited([THREAD, JOB], "sleep", 10, 9, tid=2)
    assert found(*rows, command=COMMAND) == [("wait", 32, 10)] and found(*rows) == []


def test_a_heartbeat_is_idle_beside_a_main_thread_at_its_queue(found):
    assert found(waited([MODULE, QUEUE_GET], "lock", 10, 10),
                 waited([THREAD, JOB], "sleep", 9, 30, tid=2),
                 waited([THREAD, line("job", 33), QUERY], DATABASE, 1, 30, tid=2),
                 command=COMMAND) == []


def test_a_pool_that_runs_a_librarys_function(found):
    rows = waited([MODULE, JOIN], "lock", 10, 1), waited([*WORKER, QUERY], DATABASE, 9, 9, tid=2)
    assert [(kind, seconds) for kind, _, seconds in found(*rows, command=COMMAND)] == [("wait", 9)]
    assert found(*rows) == []


@pytest.mark.parametrize("detail", ["pipe", "poll", "sleep", "child"])
def test_each_way_in_which_subprocess_waits_is_for_a_child(answer, detail):
    [one] = answer(waited([MODULE, JOB, library("run", "subprocess")], detail, 9, 30))["findings"]
    assert (one["line"], one["seconds"]) == (32, 9) and "a child process" in one["text"]


def test_what_is_taken_for_idleness_is_named(answer):
    notes = answer(waited(LOOP, "poll", 10, 100),
                   awaited([VIEW], "socket", 10, "[long-lived task]"))["notes"]
    assert any("idleness is view, line 12: 10.0 s" in note for note in notes)


def test_a_worker_of_the_users_is_idle_at_its_queue_but_not_at_its_database(found):
    assert found(waited([THREAD, JOB, QUEUE_GET], "lock", 6, 100),
                 waited([THREAD, line("job", 33), QUERY], DATABASE, 4, 100)) == [("wait", 33, 4)]


def test_a_thread_for_each_request(found):
    rows = [waited([*WORKER, VIEW], "sleep", 0.5, 1, tid) for tid in range(2, 12)]
    assert found(waited(LOOP, "socket", 10, 10), *rows) == [("wait", 12, 5)]


def test_an_installed_tool_has_no_line_of_the_users(found):
    assert found(waited([LOOP[0], QUERY], DATABASE, 10, 10), command=["tool"]) == [("wait", 2, 10)]


@pytest.mark.parametrize("detail, outside, advice", [
    ("lock", waited([], "sleep", 5, 1, tid=2), "Threads of C code"),
    ("lock", waited([], "lock", 10, 1, tid=2), "Hold the lock"),
    ("lock", ran([THREAD, JOB], 5, tid=2), "Hold the lock"),
    ("lock job", waited([], "sleep", 5, 1, tid=2), "Hold the lock")])
def test_waiting_for_threads_of_c_code_is_no_contended_lock(answer, detail, outside, advice):
    whole = answer(ran([MODULE], 4), waited([MODULE], detail, 6, 3), outside, command=COMMAND)
    assert whole["findings"][0]["advice"].startswith(advice)


@pytest.mark.parametrize("detail, work, delay", [
    ("lock", 5, 0), ("lock", 1, 6), ("lock job", 5, 6)])
def test_waiting_for_busy_threads_of_c_code_is_no_delay(answer, detail, work, delay):
    whole = answer(ran([MODULE], 4), waited([MODULE], detail, 6, 3),
                   ran([("/opt/libwork.so", "work", 0, 0, "native")], work, tid=2), command=COMMAND)
    assert whole["wall"]["waits"].get("lock", 0) == delay


def test_few_samples_are_noted_beside_a_finding_of_cpu_time(answer):
    def is_noted(*rows):
        return "few samples" in str(answer(*rows, command=COMMAND, samples=7)["notes"])

    assert is_noted(ran([MODULE], 1), waited([MODULE], "sleep", 9, 1))
    assert not is_noted(waited([MODULE], "sleep", 10, 1))


def test_a_deadlock_is_named_at_each_of_its_lines(answer):
    first, second = answer(waited([THREAD, VIEW], "lock other [deadlock]", 0.01, 1),
                           waited([THREAD, OTHER], "lock view [deadlock]", 0.01, 1, 2))["findings"]
    assert [(one["kind"], one["line"]) for one in (first, second)] == [
        ("deadlock", 12), ("deadlock", 22)]
    assert "holder is in other, and waits" in first["text"]


def test_a_blocked_loop_has_its_part_of_the_time_that_tasks_were_ready(found):
    assert found(waited(LOOP, "poll", 6, 100), ran(LOOP, 1), awaited([ROUTE], "cpu", 8),
                 waited([*LOOP, ROUTE, VIEW, QUERY], DATABASE, 3, 100, blocks=True)) == [
        ("blocked_loop", 12, 3 + 8 * 3 / 4)]


def test_a_long_step_blocks_the_loop_and_many_short_ones_do_not(answer):
    busy = ran([*LOOP, ROUTE, VIEW], 4)
    others = awaited([ROUTE], "sleep", 10, "[long-lived task]")
    long = busy[0], {BLOCKED: ns(4)}, busy[2] | {"detail": "computing"}
    assert [[(one["kind"], one["seconds"]) for one in answer(*rows)["findings"]]
            for rows in ([busy, others, long], [busy, others])] == [
        [("blocked_loop", 4)], [("hot_line", 4)]]


def test_awaits_in_sequence_cost_all_but_the_slowest(found):
    rows = [awaited([ROUTE, line("view", number), JOB, QUERY], "future", seconds)
            for number, seconds in ((11, 0.1), (12, 4), (13, 6), (14, 3))]
    assert found(*rows) == [("serial_awaits", 12, 7), ("wait", 32, 6.1)]


def test_leaving_a_with_statement_is_not_in_sequence_with_its_body(found):
    leave = library("Lease.__aexit__", "site-packages/driver/pool")
    assert found(awaited([ROUTE, VIEW, leave], "future", 2),
                 awaited([ROUTE, line("view", 13), QUERY], "future", 3)) == [
        ("wait", 13, 3), ("wait", 12, 2)]


def test_a_drivers_event_is_no_contended_lock(answer):
    event = library("Event.wait", "asyncio/locks")
    whole = answer(awaited([ROUTE, VIEW, QUERY, event], "lock", 3),
                   awaited([ROUTE, OTHER, event], "lock", 2))
    assert (whole["wall"]["waits"]["future"], whole["wall"]["waits"]["lock"]) == (3, 2)
    assert "awaiting a future" in whole["findings"][0]["text"]


@pytest.mark.parametrize("cpu, expected", [
    (0.01, [("wait", 12, 2)]), (0.3, []), (1.5, [("round_trips", 12, 3.5)])])
def test_awaits_are_told_apart_by_their_cpu_time(found, cpu, expected):
    assert found(ran(LOOP, 2), ran([*LOOP, ROUTE, VIEW, QUERY], cpu),
                 awaited([ROUTE, VIEW, QUERY], "future", 2)) == expected


@pytest.mark.parametrize("ready, expected", [(3, [("wait", 12, 8)]), (8, [])])
def test_a_busy_loop_hides_no_slow_await_and_makes_none(found, ready, expected):
    stack = [ROUTE, VIEW, QUERY]
    assert found(ran(LOOP, 2), awaited(stack, "future", 8),
                 awaited(stack, "cpu", ready)) == expected


def test_a_gather_is_named_only_if_its_tasks_have_no_line_of_the_users(found):
    gather = awaited([ROUTE, VIEW], "tasks", 5)
    assert found(gather, awaited([QUERY], "future", 9)) == [("wait", 12, 5)]
    assert found(gather, awaited([JOB, QUERY], "future", 9)) == [("wait", 32, 9)]


@pytest.mark.parametrize("caller, callee", [
    (library("Base.__call__", "site-packages/a/base"), library("next", "site-packages/a/base")),
    (library("Errors.__call__", "site-packages/a"), library("App.__call__", "site-packages/b"))])
def test_middleware_is_not_blamed_for_the_requests_that_it_passes_on(found, caller, callee):
    assert found(awaited([caller, VIEW, callee], "lock", 9)) == []


def test_a_long_lived_task_is_idle_unless_it_is_all_that_a_command_does(found):
    beat = awaited([JOB], "sleep", 5), awaited([JOB], "sleep", 5, "[long-lived task]")
    assert found(*beat, command=COMMAND) == [("wait", 32, 10)]
    assert found(*beat, awaited([ROUTE, VIEW], "lock", 3), command=COMMAND) == [("wait", 12, 3)]


@pytest.mark.parametrize("waits, blocks, expected", [
    (1200, 10, [("gil", 32, 6)]), (60_000, 10, [("hot_line", 32, 4)]),
    (1200, 9000, [("hot_line", 32, 4)])])
def test_a_hog_runs_for_long_and_keeps_others_waiting_for_long(answer, waits, blocks, expected):
    encode = library("encode", "json/encoder")
    whole = answer(ran([THREAD, JOB, encode], 4, tid=2), rested(4),
                   waited([THREAD, JOB], "poll", 6, blocks, tid=2),
                   waited([*WORKER, VIEW], "gil encode", 6, waits))
    assert [(one["kind"], one["line"], one["seconds"]) for one in whole["findings"]] == expected


@pytest.mark.parametrize("tid, expected", [(2, [("gil", 32, 1.5)]), (1, [])])
def test_a_small_hog_is_one_only_in_a_thread_of_its_own(found, tid, expected):
    assert found(ran([THREAD, JOB], 0.5, tid), ran([*WORKER, OTHER], 9.5), rested(1),
                 waited([*WORKER, VIEW], "gil job", 1.5, 300)) == expected


@pytest.mark.parametrize("requests, expected", [(40, [("gil", 32, 6)]), (2000, [])])
def test_a_brief_step_of_every_request_is_no_hog(found, requests, expected):
    assert found(ran([*WORKER, JOB], 4), rested(1, requests),
                 waited([*WORKER, VIEW], "gil job", 6, 2400, tid=2)) == expected


def test_a_hog_that_the_patched_vm_counts_too_is_named_once(found):
    hog = {"detail": "hog", "tid": 2, "thread": "hog"}
    assert found(ran([THREAD, JOB], 4, tid=2), waited([*WORKER, VIEW], "gil job", 6, 1200),
                 ([THREAD, JOB], {"gil.hold_ns": ns(4), "gil.forced_switches": 900}, hog),
                 ([*WORKER, VIEW], {"gil.waits": 900, "gil.wait_ns": ns(5.9)},
                  hog | {"tid": 1, "thread": ""})) == [("gil", 32, 5.9)]


@pytest.mark.parametrize("detail, note", [("cpu", "no CPU to run on"), ("cpu throttled", "quota")])
def test_time_without_a_cpu_is_no_lines_fault(answer, detail, note):
    whole = answer(ran([MODULE], 4), waited([MODULE], detail, 6, 100))
    assert [one["kind"] for one in whole["findings"]] == ["hot_line"] and note in whole["notes"][-1]


def test_tasks_whose_stacks_were_lost_are_not_taken_for_idle(answer):
    counts = {AWAIT: ns(8), CPU: ns(1), "alloc.bytes": 1}
    assert "75% of the tasks" in answer(ran([MODULE], 1), awaited([VIEW], "lock", 2),
                                        counts=counts)["notes"][-1]


def test_waits_stay_out_of_a_profile_of_time_and_have_tables_by_reason(save):
    saved = save(result_of([ran([MODULE], 1), waited([MODULE, VIEW], "sleep", 4, 8),
                            waited([MODULE, JOB], "sleep", 2, 4), awaited([OTHER], "future", 50)]))
    (folded,) = vmtally("report", saved, "-f", "folded").stdout.splitlines()
    assert folded.endswith(f" {ns(1)}")
    text = vmtally("report", saved).stdout
    (sleep,) = table(text, "Waits of threads by detail")
    assert sleep[0] == "~6,000.0" and "500.000" in sleep and sleep[-1] == "sleep"
    assert table(text, "Waits of tasks by detail")[0][-1] == "future"


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_details_stay_text(explain, form):
    rows = [waited([line("f", 10 * number)], f"file {name}", 1, 1)
            for number, name in enumerate([*AWKWARD_NAMES[:3], *UNPRINTABLE_NAMES], 1)]
    text = explain(rows, "-f", form)
    assert text.count("1000.0") >= 6 and not {"\x1b", "\x9b", "\u202e"} & set(text)


@pytest.mark.parametrize("seed", range(10))
def test_no_second_is_in_two_findings(answer, seed):
    chance, rows = random.Random(seed), []
    for tid in range(40):
        path = chance.choices([MODULE, VIEW, line("view", 13), JOB, THREAD, QUERY], k=3)
        detail = chance.choice([DATABASE, "lock", "sleep", "cpu", "future", "lock f [deadlock]"])
        rows += [ran(path, chance.random() / 10, tid),
                 waited(path, detail, chance.random(), 10 ** chance.randint(0, 4), tid),
                 awaited([line("start", 10 * tid + 100), *path], detail, chance.random())]
    whole = answer(*rows, command=COMMAND)
    seconds = [one["seconds"] for one in whole["findings"]]
    assert seconds and seconds == sorted(seconds, reverse=True)
    assert sum(seconds) <= whole["wall"]["cpu"] + sum(whole["wall"]["waits"].values()) + 0.05
