"""The page's tables, source listings, filter and links."""

import pytest
from browser import DOWN, ESCAPE, RIGHT
from reading import LEAST_CONTRAST, css, every, saying, section
from results.samples import (AWKWARD_NAMES, UNPRINTABLE_NAMES, VERSION1, at, counted, made_up,
                             named)

from support.collector import stat
from support.process import wait_until

MISS = "spec.LOAD_ATTR.miss"


@pytest.fixture
def app(script):
    """A file whose line N sets vN, and a result in which four of its lines miss."""
    path = script("".join(f"v{line} = 0\n" for line in range(1, 41)), "shop/app.py")
    rows = [(at(path, "parse", 10, detail=f"Kind{i}"), {MISS: 100_000}) for i in range(4)]
    rows += [(at(path, "render", 30, detail="Page"), {MISS: 286_239}),
             (at(path, "render", 31, detail="Page"), {MISS: 12}),
             (at("/gone/other.py", "lookup", 5, detail="Row"), {MISS: 7})]
    return path, counted(rows)


def test_it_draws_and_sorts(show):
    page = show("report", VERSION1)
    opcodes = "Opcodes (1,000 in all)"
    for expected in (["600", "300", "100"], ["100", "300", "600"]):
        page.click(saying("th button", "count", section(opcodes)))
        assert [row[0] for row in page.rows(opcodes)] == expected
    page.click(saying("th button", "first", section("Opcode pairs (1,000 in all)")))
    assert [row[3] for row in page.rows("Opcode pairs (1,000 in all)")] == [
        "LOAD_ATTR", "LOAD_ATTR_SLOT", "LOAD_FAST", "LOAD_FAST"]

    shades = page.ask(f"{every('td.heat')}.map((cell) => getComputedStyle(cell).backgroundImage)")
    assert len(set(shades)) == 5  # four pairs, and 0
    bar = f"{section('Specialization')}.querySelector('td.rate')"
    assert "65%" in page.ask(f"getComputedStyle({bar}).backgroundSize")


def test_names_stay_text(show):
    names = AWKWARD_NAMES + list(UNPRINTABLE_NAMES)
    result = named(names) | {"command": names, "warnings": names}
    result["counts"]['pair.A."><img src=x>'] = 1
    page = show("report", result)
    assert sorted(row[2] for row in page.rows("event.py_start by function")) == sorted(
        AWKWARD_NAMES + list(UNPRINTABLE_NAMES.values()))
    assert page.ask("[document.title, document.images.length, document.scripts.length]") == [
        "vmtally report", 0, 2]


@pytest.mark.bpf
def test_real_tables_fit_the_window(show, python, script):
    programs = [script(f"import workloads; workloads.load('{name}')(1)", f"suite/{name}.py")
                for name in ("shapes", "exceptions", "inheritance")]
    head = stat("-e", "vm,events,exceptions", "--by", "script,line,detail", "--python", python,
                "--", "sh", "-c", 'for one; do "$0" -S "$one"; done', python, *programs)
    base = dict(head, rows=head["rows"][::2])
    for words, title in ((["report", head], "Misses by line"),
                         (["diff", base, head], "Changes by script, function, detail")):
        page = show(*words, "--top", "8", width=800)
        assert len(page.rows(title)) >= 8
        for width in (800, 1280):
            page.browser.resize(width)
            assert page.too_wide() == []


def test_long_names_and_many_counters_fit_the_window(show, script):
    path = script("x = [" + "1234567890," * 30 + "]\n", "folder/" * 30 + "m" * 100 + ".py")
    counts = {f"other.counter_{i}": 10**10 + i for i in range(12)}
    key = at(path, "f" * 300, 1, detail="D" * 300, script="s" * 200, region="r" * 200)
    page = show("report", counted([(key, counts)]), width=800)
    assert page.too_wide() == []
    assert sorted(cell for row in page.rows("By script, region") for cell in row[2:]) == [
        f"{count:,}" for count in counts.values()]


def test_a_diff_by_every_key_fits_the_window(show):
    key = at("p" * 17 + ".py", "f" * 20, 1, detail="D" * 20, script="s" * 20, region="r" * 20)
    base, head = (counted([(key, {MISS: count})]) for count in (1_000_000, 3_000_000))
    page = show("diff", base, head, width=800)
    assert len(page.rows("Changes by script, region, function, detail")[0]) == 11
    assert page.too_wide() == []


def test_a_path_is_as_short_as_tells_it_apart(show):
    files = ["/a/x/util.py", "/a/y/util.py", "/a/y/main.py", "/a/z/__init__.py"]
    page = show("report", counted(
        [(at(file, "f", 3), {"event.line": 9 - i}) for i, file in enumerate(files)]))
    assert [row[-1] for row in page.rows("event.line by line")] == [
        "x/util.py:3", "y/util.py:3", "main.py:3", "z/__init__.py:3"]
    page.click(saying("th button", "place"))
    assert [row[-1] for row in page.rows("event.line by line")] == [
        "main.py:3", "x/util.py:3", "y/util.py:3", "z/__init__.py:3"]
    assert page.filter("/a/y/") == "2 rows in 1 table match “/a/y/”."


def test_a_narrow_window_has_the_filter_and_contents_on_top(show):
    page = show("report", VERSION1, width=800)
    page.click(css("#contents summary"))
    page.click(saying("nav span", "Specialization"))
    assert page.in_window(saying("h3", "Specialization")) and page.ask("scrollY") > 0
    assert page.in_window(css("#filter")) and page.in_window(css("#contents summary"))


def test_the_filter_finds_the_rows_and_source_of_a_function_or_file(show, app):
    path, result = app
    page = show("report", result)
    assert page.filter("RENDER") == "10 rows in 3 tables match “RENDER”."
    assert page.texts("h3") == ["Misses by line", "Misses by line, detail", str(path)]
    assert page.texts("main summary small") == ["2 rows", "2 rows", "6 rows"]
    assert page.in_window(every("tbody tr") + "[0]")
    assert page.texts("td.line") == ["28", "29", "30", "31", "32", "33"]

    page.filter("app.py")
    assert len(page.rows("Misses by line")) == 3 and len(page.texts("td.line")) == 11
    assert page.filter("absent") == "No row matches “absent”." and page.texts("h3") == []
    page.type(ESCAPE)
    assert len(page.rows("Misses by line")) == 4 and page.rows("Misses by line, detail") == []


def test_the_filter_finds_a_late_row_and_a_title(show):
    page = show("report", counted(
        [(at("a.py", f"f{line}_", line), {"event.line": 4000 - line}) for line in range(1, 3001)]))
    assert page.filter("f2999_") == "1 row in 1 table matches “f2999_”."
    assert page.filter("event.line by").startswith("3,000 rows in 1 table")


def test_back_leaves_tables_open(show, app, browser):
    page = show("report", app[1])
    page.click(saying("h3", "Misses by line, detail"))
    page.click(saying("a", "app.py:31", section("Misses by line, detail")))
    browser.back()
    browser.wait_for("location.hash === ''")
    assert len(page.rows("Misses by line, detail")) == 7


def test_misses_without_reasons_say_why(show):
    page = show("report", made_up({"spec.BINARY_OP.miss": 5, "spec.BINARY_OP.hit": 9}))
    assert any(note.startswith("BINARY_OP: only attribute access") for note in page.texts(".note"))


def test_words_are_matched_apart_and_within_cells(show, app):
    page = show("report", app[1])
    for query, counts in (("kind2 parse", ["100,000"]), ("286239", ["286,239"]),
                          ("page 286,239", ["286,239"])):
        page.filter(query)
        assert [row[0] for row in page.rows("Misses by line, detail")] == counts
    assert page.filter("renderpage").startswith("No row")


def test_the_box_and_the_rows_agree_after_going_back(show, app, browser, tmp_path):
    page = show("report", app[1])
    page.filter("lookup")
    (tmp_path / "away.html").write_text("<!DOCTYPE html><meta charset=utf-8><title>away</title>")
    browser.visit((tmp_path / "away.html").as_uri())
    browser.back()
    assert page.ask(css("#filter") + ".value") == "lookup"
    assert [row[3] for row in page.rows("Misses by line")] == ["lookup"]


def test_a_place_opens_its_line(show, script, browser):
    paths = [script("".join(f"v{line} = 0\n" for line in range(1, 401)), f"m{i}.py")
             for i in range(5)]
    rows = [(at(path, "f", 1), {"event.line": 1000}) for path in paths[:4]]
    rows += [(at(paths[4], f"f{line}_", line), {"event.line": 1}) for line in range(1, 401)]
    page = show("report", counted(rows))
    assert page.rows(paths[4]) == []  # folded
    page.filter("f350_")
    page.click(saying("a", "m4.py:350"))
    assert page.texts(".target .code") == ["v350 = 0"]
    assert page.in_window(css(".target")) and page.in_window(saying(".code", "v351 = 0"))

    browser.back()
    wait_until(lambda: page.ask(css("#filter") + ".value") == "f350_", "the filter is back")
    assert len(page.rows("event.line by line")) == 1


def test_lines_rank_by_their_totals_and_link_only_to_source_that_is_there(show, app):
    page = show("report", app[1])
    assert [(row[0], row[-1]) for row in page.rows("Misses by line")] == [
        ("400,000", "app.py:10"), ("286,239", "app.py:30"), ("12", "app.py:31"),
        ("7", "other.py:5")]
    assert page.texts("td.path a") == ["app.py:10", "app.py:30", "app.py:31"]


def test_each_gap_in_the_source_is_marked(show, app):
    path, result = app
    page = show("report", result)
    assert [row[0] if len(row) == 1 else int(row[1]) for row in page.rows(path)] == [
        "7 lines left out", *range(8, 13), "15 lines left out", *range(28, 34), "7 lines left out"]
    page.filter("v1 parse")
    assert page.texts(".gap") == ["9 lines left out", "28 lines left out"]


def test_misses_beside_a_line_count_once_at_any_level(show, script):
    path = script("x.y\n")
    result = counted([(at(path, "f", 1), {
        MISS: 9, "miss.LOAD_ATTR_SLOT": 4, "miss.LOAD_ATTR_MODULE": 5,
        "spec.LOAD_ATTR.miss_reason.another_type": 9})])
    for selection in ("all", "miss.*", "spec.*.miss_reason.*"):
        assert show("report", result, "-e", selection).rows(path) == [["9", "1", "x.y"]]


def test_any_counter_can_stand_beside_the_source(show, script):
    path = script("x = 1\n")
    counts = {"event.line": 5, "event.call": 4, MISS: 3, "bytecode.executed": 2,
              "time.cpu_ns": 1_500_000}
    page = show("report", counted([(at(path, "f", 1), counts)], estimated=["time.cpu_ns"]))
    assert page.texts(".listing th") == [
        "time", "bytecodes", "misses", "event.line", "line", "source"]
    assert page.rows(path) == [["~1.5 ms", "2", "3", "5", "1", "x = 1"]]
    page.click(saying(".chips button", "event.call"))
    assert page.rows(path) == [["2", "3", "5", "4", "1", "x = 1"]]


def test_the_heat_map_gives_counts_to_touch_and_keys(show):
    page = show("report", made_up({"pair.A.A": 900, "pair.A.B": 1234, "pair.B.A": 1000}))
    page.click(every("td.heat") + "[0]", device="touch")
    assert page.texts(".readout") == ["A, then A: 900"]
    page.ask(css(".map table") + ".focus()")
    for key, text in ((RIGHT, "A, then B: 1,234"), (DOWN, "B, then B: 0"), (DOWN, "B, then B: 0")):
        page.type(key)
        assert page.texts(".readout") == [text]


def test_a_large_page_lays_out_only_a_few_rows_at_a_time(show):
    counts = {f"other.c{i}": 1 for i in range(30)}
    result = counted([(at("app.py", f"work{line}", line), counts) for line in range(1, 201)])
    result["counts"]["other.c0"] += 5
    page = show("report", result)
    assert page.rows("other.c0 by line")[-1][:3] == ["5", "2.4%", "(unattributed)"]
    assert page.filter("work") == "6,000 rows in 30 tables match “work”."
    assert page.ask("document.querySelectorAll('tbody tr').length") < 200
    page.click(saying("button", "Show all 200"))
    assert len(page.rows("other.c0 by line")) == 200


def test_a_failed_gate_stands_out_and_lists_each_miss_once(show):
    def misses(count):
        names = [MISS, "miss.LOAD_ATTR_SLOT", "spec.LOAD_ATTR.miss_reason.another_type"]
        return made_up(dict.fromkeys(names, count))

    page = show("diff", misses(100), misses(160), "--fail-over", "10", status=3)
    assert page.texts(".failed strong")[0].startswith("The gate failed at")
    assert page.in_window(css(".failed"))
    assert page.texts("td.text") == [MISS] and page.texts("td.worse") == ["worse"]
    page.click(saying("h3", "Forms and reasons of the changes"))
    assert len(page.rows("Forms and reasons of the changes")) == 2

    page = show("diff", misses(100), misses(105), "--fail-over", "10")
    assert page.texts(".notice strong")[0].startswith("The gate passed at")
    assert page.texts("td.text") == [MISS]


def test_text_is_readable_in_the_users_theme(show, app, browser):
    result = app[1] | {"warnings": ["a warning"]}
    assert show("report", result).ask(LEAST_CONTRAST) >= 4.5
    page = show("diff", made_up({MISS: 1, "event.call": 9}), result, "--fail-over", "1", status=3)
    assert page.ask(LEAST_CONTRAST) >= 4.5
    paper = page.ask("getComputedStyle(document.body).backgroundColor")
    assert (paper != "rgb(255, 255, 255)") == browser.dark
