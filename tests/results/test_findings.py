"""explain on made-up results, whose shares follow from arithmetic. Each has 10 s of CPU time."""

import json
import random

import pytest
from markup import Packed
from samples import (AWKWARD_NAMES, UNPRINTABLE_NAMES, VERSION1, at, counted, frame, refusal,
                     stacked)

from support.collector import vmtally

CPU, GC = "time.cpu_ns", "time.gc_ns"
PERCENT = 100_000_000
PYTHON = "/usr/lib/python3.13/"
PACKAGES = "/srv/venv/lib/python3.13/site-packages/"
MAIN = frame("main", 5)
VIEW = frame("view", 12, first_line=10)
SAMPLED = {"estimated": [CPU, GC], "samples": 2000, "selected": ["all", "time", "memory"],
           "seconds": 10.0}


def spent(path, percent, opcode="CALL", **key):
    return path, {CPU: int(percent * PERCENT)}, {"detail": opcode} | key


def happened(path, detail, counts, **key):
    return path, counts, {"detail": detail} | key


def timed(*rows, **members):
    rest = 100 * PERCENT - sum(cells.get(CPU, 0) for _, cells, _ in rows)
    return stacked(rows, {CPU: rest}, **SAMPLED | members)


@pytest.fixture
def explain(save):
    return lambda result, *words: vmtally("explain", save(result), *words).stdout


@pytest.fixture
def found(explain):
    def find(*rows, options=(), **members):
        return json.loads(explain(timed(*rows, **members), "-f", "json", *options))["findings"]
    return find


def brief(findings):
    return [(one["kind"], one["function"], one["line"], one["share"]) for one in findings]


def test_library_work_goes_to_the_nearest_line_of_the_users(found):
    launcher = frame("<module>", file="/srv/venv/bin/gunicorn")
    worker = frame("run", file=PACKAGES + "gunicorn/worker.py")
    query = frame("get", file=PACKAGES + "django/db/query.py")
    encode = frame("encode", file=PYTHON + "json/encoder.py")
    rows = [spent([launcher, worker, VIEW, query, encode], 30), spent([launcher, worker, VIEW], 10),
            spent([launcher, worker, encode], 5), spent([MAIN], 1.9)]
    first, second = found(*rows)
    assert brief([first, second]) == [("hot_line", "view", 12, 0.4), ("library", "run", 2, 0.05)]
    assert first["text"].startswith("75% of it is in get (django/db/query.py).")
    assert (first["seconds"], first["basis"]) == (4, "cpu")
    assert (first["file"], first["evidence"]) == ("app.py", {CPU: 40 * PERCENT})
    assert brief(found(*rows, options=["--charge-to", "django/*"])) == [
        ("hot_line", "get", 2, 0.3), ("hot_line", "view", 12, 0.1), ("library", "run", 2, 0.05)]


def test_the_cost_of_counting_is_in_no_share(found):
    assert brief(found(spent([MAIN], 10), spent([VIEW], 5), spent([VIEW], 50, "[counting]"))) == [
        ("hot_line", "main", 5, 0.2), ("hot_line", "view", 12, 0.1)]


@pytest.mark.parametrize("kind, counts, opcode", [
    ("exceptions", {"exception.origin": 1_000_000}, "BINARY_SUBSCR_DICT"),
    ("specialization", {"spec.LOAD_ATTR.miss": 20_000_000}, "LOAD_ATTR_SLOT"),
    ("allocation", {"alloc.objects": 30_000_000}, "BUILD_LIST"),
    ("allocation", {"memory.allocated_bytes": 8_000_000_000}, "BINARY_OP"),
    ("allocation", {"alloc.bytes": 8_000_000_000}, "BINARY_OP"),
    ("class_creation", {"class.created": 50_000}, "CALL"),
    ("rare_event", {"rare.set_class": 5_000_000}, "STORE_ATTR"),
])
def test_counts_explain_a_lines_time_only_if_there_are_enough(found, kind, counts, opcode):
    (many,) = found(spent([MAIN, VIEW], 10, opcode), happened([MAIN, VIEW], "Thing", counts))
    assert brief([many]) == [(kind, "view", 12, 0.1)]
    assert many["upper_bound"] and "upper bound" in many["text"]
    assert many["evidence"] == counts | {CPU: 10 * PERCENT}
    few = {name: count // 1000 for name, count in counts.items()}
    assert brief(found(spent([VIEW], 10, opcode), happened([VIEW], "Thing", few))) == [
        ("hot_line", "view", 12, 0.1)]


@pytest.mark.parametrize("size, kinds", [
    ("up to 32 bytes", []), ("33 to 512 bytes", ["allocation"]), ("over 512 bytes", [])])
def test_sampled_bytes_cost_more_as_small_objects(found, size, kinds):
    rows = spent([VIEW], 10), happened([VIEW], size, {"memory.allocated_bytes": 2 * 10**9})
    assert [one["kind"] for one in found(*rows)] == (kinds or ["hot_line"])


@pytest.mark.parametrize("megabytes, rate", [
    ((5, 5, 5, 5), "2.00"), ((0, 2, 3, 2.5), "1.00"),
    ((0, 20, 20, 0), None), ((1, 2, 2, 6), None),
    ((20, 1, 1, 2), None), ((0.1, 0.1, 0.1, 0.1), None)])
def test_only_steady_growth_of_memory_is_a_finding(explain, megabytes, rate):
    rows = [happened([VIEW], f"quarter {number}", {"memory.live_bytes": int(each * 1e6)})
            for number, each in enumerate(megabytes, 1) if each]
    busy = [spent([frame(f"busy{number}")], 5) for number in range(12)]
    text = " ".join(explain(timed(*rows, *busy)).split())
    assert f"keeps growing, by ~{rate} MB a second" in text if rate else "growing" not in text


def test_numbers_are_not_called_allocation(found):
    rows = spent([VIEW], 10), happened([VIEW], "float", {"alloc.objects": 10**9})
    assert brief(found(*rows)) == [("hot_line", "view", 12, 0.1)]


def test_an_exceptions_way_and_its_handler_are_charged_to_its_start(found):
    handler = frame("main", 7)
    (finding,) = found(
        happened([MAIN, VIEW], "KeyError", {"exception.origin": 10**6, "event.raise": 10**6}),
        happened([MAIN], "KeyError", {"event.raise": 10**6}),
        spent([MAIN, VIEW], 4, "RAISE_VARARGS"), spent([MAIN], 3), spent([handler], 2,
                                                                         "POP_EXCEPT"))
    assert brief([finding]) == [("exceptions", "view", 12, 0.09)]
    assert finding["text"].startswith("1,000,000 exceptions (KeyError) started")


def test_misses_take_only_their_own_opcodes_and_go_to_the_line_that_lost_the_values(found):
    misses = {"spec.LOAD_ATTR.miss": 10**7, "spec.LOAD_ATTR.miss_reason.lost_inline_values": 10**7}
    rows = [happened([MAIN], "Square.colour", {"instance.lost_inline_values": 81})]
    for number in range(4):
        reader = frame(f"read{number}", first_line=100 * number)
        rows += [happened([reader], "LOAD_ATTR_WITH_HINT Square", misses),
                 spent([reader], 1.5, "LOAD_ATTR_WITH_HINT"), spent([reader], 1, "BINARY_OP")]
    (finding,) = found(*rows)
    assert brief([finding]) == [("specialization", "main", 5, 0.06)]
    assert "Square.colour" in finding["text"] and "__init__" in finding["advice"]


def test_a_librarys_own_misses_are_not_the_users(found):
    path = [VIEW, frame("render", file=PACKAGES + "jinja2/nodes.py")]
    (finding,) = found(spent(path, 10, "LOAD_ATTR"),
                       happened(path, "LOAD_ATTR_SLOT A", {"spec.LOAD_ATTR.miss": 10**8}))
    assert (finding["kind"], finding["text"]) == (
        "hot_line", "100% of it is in render (jinja2/nodes.py).")


def test_time_alone_tells_of_imports_classes_and_collections(found):
    load = frame("_find_and_load", file="<frozen importlib._bootstrap>")
    make = frame("namedtuple", file=PYTHON + "collections/__init__.py")
    assert brief(found(
        spent([MAIN], 3, "IMPORT_NAME"), spent([MAIN, load], 4), spent([VIEW, make], 5),
        happened([frame("fill", 22, first_line=20)], "CALL", {CPU: 9 * PERCENT, GC: 8 * PERCENT}),
    )) == [("gc", "fill", 22, 0.08), ("imports", "main", 5, 0.07),
           ("class_creation", "view", 12, 0.05)]


@pytest.mark.parametrize("full_ones, function", [(1, "view"), (20, "main")])
def test_one_long_collection_falls_on_a_line_by_chance(found, full_ones, function):
    (finding,) = found(
        happened([MAIN], "CALL", {CPU: 9 * PERCENT, GC: 9 * PERCENT,
                                  "gc.2.collections": full_ones}),
        happened([VIEW], "CALL", {CPU: PERCENT, GC: PERCENT, "gc.0.collections": 500}))
    assert (finding["kind"], finding["function"], finding["share"]) == ("gc", function, 0.1)


@pytest.mark.parametrize("place", [[("/bin/python3", "gc_collect", 0, 0, "native")], None])
def test_the_collections_at_exit_are_no_lines_fault(explain, place):
    at_exit = [happened(place, "", {CPU: 9 * PERCENT, GC: 9 * PERCENT})] if place else []
    result = timed(happened([VIEW], "CALL", {CPU: 3 * PERCENT, GC: 3 * PERCENT}), *at_exit)
    result["counts"][GC] = 12 * PERCENT
    first, second = json.loads(explain(result, "-f", "json"))["findings"]
    assert brief([first, second]) == [("gc", "[exit]", 0, 0.09), ("gc", *VIEW[1:4:2], 0.03)]
    assert "atexit" in first["advice"] and "set_threshold" in second["advice"]


@pytest.mark.parametrize("collected, advice", [(500, "set_threshold"), (900_000, "cycles")])
def test_no_higher_threshold_is_advised_against_cyclic_garbage(found, collected, advice):
    (finding,) = found(happened([VIEW], "CALL", {
        CPU: 9 * PERCENT, GC: 9 * PERCENT, "gc.0.collections": 500, "gc.0.collected": collected}))
    assert advice in finding["advice"]


def test_the_imports_of_pythons_own_start_are_no_hot_line(found):
    load = frame("_find_and_load", file="<frozen importlib._bootstrap>")
    assert [one["kind"] for one in found(spent([load], 4))] == ["imports"]


@pytest.mark.parametrize("hogs_waits, expected", [
    (1000, [("gil", "view", 12, 0.3)]), (9000, [("hot_line", "view", 12, 0.4)])])
def test_a_hog_is_a_thread_that_must_be_made_to_let_go(found, hogs_waits, expected):
    hog, web = {"tid": 1, "thread": "hog"}, {"tid": 2, "thread": "web"}
    assert brief(found(
        spent([VIEW], 40, **hog),
        happened([VIEW], "hog", {"gil.hold_ns": 40 * PERCENT, "gil.forced_switches": 900}, **hog),
        happened([VIEW], "web", {"gil.waits": hogs_waits}, **hog),
        happened([MAIN], "hog", {"gil.waits": 900, "gil.wait_ns": 30 * PERCENT}, **web),
    )) == expected


@pytest.mark.parametrize("each_waits, share", [(5, 0.15), (10, 0.2)])
def test_the_waits_of_a_pool_add_up_to_the_hogs_holding_at_most(found, each_waits, share):
    """Two processes, each with a hog that holds for 20% of the time and three threads behind it."""
    held = {"gil.hold_ns": 20 * PERCENT, "gil.forced_switches": 900}
    waited = {"gil.waits": 300, "gil.wait_ns": each_waits * PERCENT}
    assert brief(found(
        *(happened([VIEW], "hog", held, tid=tid, thread="hog") for tid in (1, 2)),
        *(happened([MAIN], "hog", waited, tid=tid, thread=f"web{tid}") for tid in range(3, 9)),
    )) == [("gil", "view", 12, share)]


def test_a_result_by_line_will_do(explain):
    result = counted([(at("app.py", "view", 12), {CPU: 100 * PERCENT})], **SAMPLED)
    assert brief(json.loads(explain(result, "-f", "json"))["findings"]) == [
        ("hot_line", "view", 12, 1)]


def test_without_time_nothing_has_a_share(explain):
    result = stacked([happened([VIEW], "KeyError", {"exception.origin": 10**6}),
                      happened([MAIN], "A", {"class.created": 1})], seconds=10.0)
    answer = json.loads(explain(result, "-f", "json"))
    assert answer["findings"] == []
    assert [(one["kind"], "share" in one) for one in answer["unmeasured"]] == [
        ("exceptions", False)]
    assert "No CPU time was sampled" in explain(result)
    text = vmtally("explain", VERSION1).stdout
    assert "No CPU time was sampled" in text and "Nothing was found" not in text


def test_it_says_what_was_not_looked_for(explain):
    assert "may be missed" not in explain(timed())
    assert "missed: gil, specialization. The patched VM" in explain(
        timed(unavailable=["gil.waits", "spec.*"]))
    assert ": gil, exceptions, specialization, class_creation, rare_event." in explain(
        timed(selected=["time", "memory"]))


def test_a_program_that_waits_and_a_glob_that_fits_nothing_are_named(explain):
    assert "only 10% of one CPU" in explain(timed(spent([MAIN], 9), seconds=100.0))
    assert "matches no file" in explain(timed(spent([MAIN], 9)), "--charge-to", "typo/*")
    assert "matches no file" not in explain(timed(spent([MAIN], 9)), "--charge-to", "app.py")


def test_time_that_was_not_seen_is_not_taken_for_health(explain):
    text = explain(timed(spent([MAIN], 1)))
    assert "99% of the CPU time is at no line" in text and "Nothing was found" not in text
    text = explain(stacked([], {CPU: 0}, **SAMPLED | {"samples": 0, "processes": 0}))
    assert "Nothing was found" not in text and "waiting" not in text


def test_a_healthy_program_gets_a_short_answer_and_any_other_one_screen(explain):
    hot = [spent([frame(f"f{number}", first_line=number)], 2.5) for number in range(40)]
    even = [spent([frame(f"f{number}", first_line=number)], 1) for number in range(100)]
    assert "Nothing was found that takes 2% of the time" in explain(timed(*even))
    assert len(explain(timed(*hot)).splitlines()) <= 15
    raising = [happened(path, "E" * 200, {"exception.origin": 10**6}) for path, _, _ in hot]
    lines = explain(timed(*hot, *raising)).splitlines()
    assert len(lines) <= 50 and max(map(len, lines)) <= 100 and "and 30 more" in lines[-2]
    assert explain(timed(*hot, *raising), "-f", "markdown").count("| exceptions |") == 40


def test_the_json_is_the_whole_result_and_explains_the_same_again(explain):
    result = timed(spent([MAIN, frame("dump", file=PYTHON + "json/__init__.py")], 9))
    first = explain(result, "-f", "json", "--charge-to", "app.py")
    assert len(json.loads(first)["stacks"]) == 2
    assert explain(json.loads(first), "-f", "json", "--charge-to", "app.py") == first


def test_any_page_with_time_opens_on_the_findings(explain, save):
    result = timed(spent([MAIN], 9, "IMPORT_NAME"))
    for page in explain(result, "-f", "html"), vmtally("report", save(result), "-f", "html").stdout:
        assert Packed(page).column("Findings, costliest first", "kind") == ["imports"]


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_names_stay_text(explain, form):
    rows = []
    for name in [*AWKWARD_NAMES[:3], *UNPRINTABLE_NAMES]:
        path = [frame(name, file=name)]
        rows += [spent(path, 5), happened(path, name, {"exception.origin": 10**6})]
    text = explain(timed(*rows), "-f", form)
    assert text.count("1,000,000 exceptions") == 6
    assert not {"\x1b", "\x9b", "\u202e"} & set(text)
    assert form == "text" or "<img src=x>" not in text


@pytest.mark.parametrize("seed", range(10))
def test_shares_of_cpu_time_never_overlap(found, seed):
    chance = random.Random(seed)
    frames = [frame(f"f{n % 5}", n + 1, chance.choice(["app.py", PACKAGES + "django/db/a.py"]))
              for n in range(12)]
    counters = ["exception.origin", "event.raise", "spec.CALL.miss", "alloc.objects",
                "rare.set_class",
                "class.created", "import.statements", "instance.lost_inline_values",
                "spec.LOAD_ATTR.miss_reason.class_changed", "gc.0.collections"]
    rows = {}
    for number in range(25):
        path = chance.choices(frames, k=chance.randint(1, 4))
        rows[number] = happened(path, chance.choice(["CALL", "RERAISE", "IMPORT_NAME", "A b.c"]), {
            CPU: 4 * PERCENT, GC: chance.choice([0, PERCENT]),
            chance.choice(counters): 10 ** chance.randint(0, 9)}, tid=number, thread="")
    shares = [one["share"] for one in found(*rows.values())]
    assert shares == sorted(shares, reverse=True) and min(shares) >= 0.02
    assert 0.99 <= sum(shares) <= 1.001


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "nothing to explain"),
    ([VERSION1, "-p", "1"], 2, "put -- before a COMMAND"),
    ([VERSION1, "-f", "csv"], 2, "use text, json, markdown, html or timeline"),
    (["no-such.json"], 1, "no-such.json"),
])
def test_refusals(words, status, message):
    assert message in refusal("explain", *words, status=status)
