"""diff: its order, its matching of rows, and its gate."""

import csv
import io
import json

import pytest
from markup import Packed
from samples import VERSION1, function, made_up, refusal, table

from support.collector import vmtally

START = "event.py_start"


def diff(*arguments, **options):
    return json.loads(vmtally("diff", "-f", "json", *arguments, **options).stdout)


def calls(*rows, **members):
    """A result with rows of py_start, given as (key, count)."""
    return made_up({START: sum(count for _, count in rows)},
                   [(key, {START: count}) for key, count in rows], **members)


def test_the_largest_changes_come_first(save):
    base = save(made_up({"event.call": 1000, "event.line": 50, "event.jump": 7}))
    head = save(made_up(
        {"event.call": 900, "event.line": 300, "event.jump": 7, "rare.set_class": 2}))
    assert [[change[name] for name in ("counter", "change", "percent", "verdict")]
            for change in diff(base, head)["changes"]] == [
        ["event.line", 250, 500, "worse"], ["event.call", -100, -10, "better"],
        ["rare.set_class", 2, None, "worse"], ["event.jump", 0, 0, "neutral"]]
    assert table(vmtally("diff", base, head).stdout, "Changes") == [
        ["+250", "+500.0%", "50", "300", "worse", "event.line"],
        ["-100", "-10.0%", "1,000", "900", "better", "event.call"],
        ["+2", "new", "0", "2", "worse", "rare.set_class"]]
    lines = csv.DictReader(io.StringIO(vmtally("diff", base, head, "-f", "csv", "--top", 2).stdout))
    assert [(line["counter"], line["change"]) for line in lines] == [
        ("event.line", "250"), ("event.call", "-100")]


def test_a_difference_of_huge_counts_is_exact(save):
    (change,) = diff(save(made_up({START: 2**64 - 1})), save(made_up({START: 1})))["changes"]
    assert change["change"] == 2 - 2**64


@pytest.mark.parametrize("form", ["text", "json", "csv", "markdown", "html"])
def test_empty_runs_and_zero_baselines(form, save):
    empty = save(made_up({}, seconds=0, processes=0))
    vmtally("diff", empty, empty, "-f", form, "--fail-over", 0)
    for sides in ((empty, VERSION1), (VERSION1, empty)):
        output = vmtally("diff", *sides, "-f", form).stdout
        output = Packed(output).text if form == "html" else output
        assert START in output and "nan" not in output and "inf" not in output


def test_functions_match_when_their_lines_and_checkouts_have_moved(save):
    base = save(calls((function("f", 10, "/old/app.py"), 5), (function("gone", 1, "/old/a.py"), 2)))
    head = save(calls((function("f", 40, "/new/app.py"), 9), (function("f", 1, "/newer/b.py"), 1)))
    rows = diff(base, head, "--strip-prefix", "/old/", "--strip-prefix", "/new")["rows"]
    assert [(row["key"]["file"], row["base"], row["head"]) for row in rows] == [
        ("app.py", 5, 9), ("a.py", 2, 0), ("/newer/b.py", 0, 1)]


def test_lines_move_with_their_function(save):
    def run(first_line, count):
        result = calls(({"file": "a.py", "function": "f", "line": first_line + 2}, count))
        result["rows"][0]["first_line"] = first_line
        return save(result)

    (row,) = diff(run(10, 5), run(30, 6), "--by", "line")["rows"]
    assert (row["key"]["line"], row["base"], row["head"]) == (32, 5, 6)


def test_per_compares_windows_of_different_length_and_traffic(save):
    base = save(made_up({START: 100, "event.raise": 10}, seconds=1))
    head = save(made_up({START: 300, "event.raise": 30}, seconds=6))
    vmtally("diff", base, head, "--fail-over", 0, status=3)
    vmtally("diff", base, head, "--fail-over", 0, "--per", "py_start")
    (change,) = diff(base, head, "--per", "second", "-e", "raise")["changes"]
    assert (change["base_rate"], change["head_rate"], change["percent"]) == (10, 5, -50)
    assert "cannot compare per call" in refusal("diff", base, head, "--per", "call")
    assert "no time" in refusal("diff", save(made_up({}, seconds=0)), head, "--per", "second")


@pytest.mark.parametrize("base, head, options, status", [
    ({START: 100}, {START: 110}, [], 0),
    ({START: 100}, {START: 111}, [], 3),
    ({START: 100}, {START: 1}, [], 0),
    ({"rare.set_bases": 0}, {"rare.set_bases": 1}, [], 3),
    ({START: 10}, {START: 49}, ["--min-count", 50], 0),
    ({START: 10}, {START: 50}, ["--min-count", 50], 3),
    ({START: 1}, {START: 9, "event.call": 0}, ["-e", "call"], 0),
    ({"spec.CALL.miss": 100}, {"spec.CALL.miss": 200}, [], 3),
    ({"spec.CALL.hit": 100}, {"spec.CALL.hit": 200}, [], 0),
    ({"spec.CALL.hit": 200}, {"spec.CALL.hit": 100}, [], 3),
    ({"spec.CALL.hit": 200, "spec.CALL.deferred": 9},
     {"spec.CALL.hit": 100, "spec.CALL.deferred": 9}, [], 0),
    ({"opcode.CALL": 90, "opcode.CALL_LEN": 10}, {"opcode.CALL": 10, "opcode.CALL_LEN": 90}, [], 0),
    ({"opcode.CALL": 90, "opcode.CALL_LEN": 10}, {"opcode.CALL": 90, "opcode.CALL_LEN": 90}, [], 3),
    ({"gc.0.pause_ns": 1, "object.type_cache_misses": 1},
     {"gc.0.pause_ns": 9, "object.type_cache_misses": 9}, [], 0),
])
def test_the_gate_knows_which_way_is_worse(base, head, options, status, save):
    result = diff(save(made_up(base)), save(made_up(head)), "--fail-over", "10%", *options,
                  status=status)
    assert bool(result["failures"]) == bool(status)


def test_rows_gate_only_on_request(save):
    base = save(calls((function("f"), 50), (function("g", file="lib.py"), 50)))
    head = save(calls((function("f"), 90), (function("g", file="lib.py"), 10)))
    gate = ["diff", base, head, "--fail-over", 10]
    assert "1 count compared" in vmtally(*gate).stdout
    vmtally(*gate, "--file", "lib.py")
    vmtally(*gate, "--file", "app.py", status=3)
    text = vmtally(*gate, "--by", "function", status=3).stdout
    assert "3 counts compared" in text
    assert table(text, "Worse by more than 10%, by function") == [
        ["+40", "+80.0%", "50", "90", "worse", START, "f", "app.py"]]


def test_a_gate_with_nothing_to_look_at_does_not_pass(save):
    events = save(made_up({START: 1}, selected=["py_start"]))
    rare = save(made_up({"rare.set_class": 1}, selected=["set_class"]))
    for arguments, told in (([events, rare], "no counter in common"),
                            ([events, events, "-e", "gc"], "no counter in common"),
                            ([events, events, "--by", "line"], "no rows by line")):
        assert told in vmtally("diff", *arguments, "--fail-over", 5, status=1).stderr


@pytest.mark.parametrize("view, told", [
    (["--file", "tere.py"], ["neither side has a row in a file that matches 'tere.py'"]),
    (["--file", "tree.py"], []),
    (["-e", "pairs,gc.*.pause*"],
     ["no counter that was compared can fail the gate; choose others with -e"]),
    (["-e", "opcodes"], []),
])
def test_a_gate_that_could_not_fail_says_so(view, told):
    assert diff(VERSION1, VERSION1, "--fail-over", 5, *view)["warnings"] == told


def test_mismatches_are_flagged_and_not_taken_for_changes(save):
    head = made_up({START: 1, "opcode.NOP": 5}, exact=False, warnings=["a process was lost"])
    head["interpreters"][0]["version"] = "3.14.0"
    result = diff(save(made_up({START: 1}, selected=["py_start"])), save(head), "--fail-over", 0)
    assert [change["counter"] for change in result["changes"]] == [START]
    for told in ("different selections", "different CPython versions", "head: a process was lost"):
        assert told in "\n".join(result["warnings"])


def test_a_row_that_top_has_dropped_is_not_silently_taken_for_zero(save):
    rows = [(function("f"), {START: 101}), (function("g"), {START: 100})]
    whole, cut = save(made_up({START: 201}, rows)), save(made_up({START: 201}, rows[:1]))
    for sides, name in (((cut, whole), "base"), ((whole, cut), "head")):
        assert diff(*sides, "--by", "function")["warnings"] == [
            f"{name} has counts that are in no row, as after --top, so a row that it lacks may "
            "not be 0"]
    assert diff(cut, cut, "--by", "function")["warnings"] == []


def test_one_side_may_come_from_stdin():
    text = VERSION1.read_text("utf-8")
    assert diff("-", VERSION1, input=text) == diff(VERSION1, VERSION1)
    assert "only one" in refusal("diff", "-", "-", input=text, status=2)


@pytest.mark.parametrize("arguments, told", [
    ([], "two inputs"),
    ([VERSION1, VERSION1], "two inputs"),
    ([VERSION1, "-f", "pystats"], "no pystats format"),
    ([VERSION1, "-o", "x.prom"], "no prometheus format"),
    ([VERSION1, "--fail-over", "nan"], "--fail-over"),
    ([VERSION1, "--min-count", "1.5"], "--min-count"),
    ([VERSION1, "--per", "py_strat"], "py_start"),
])
def test_wrong_usage(arguments, told):
    assert told in refusal("diff", VERSION1, *arguments, status=2)


@pytest.mark.parametrize("old, new, advice", [
    ("/ci/main/app/a.py", "/ci/branch/app/a.py", ["/ci/main", "/ci/branch"]),
    ("/old/a.py", "/bold/a.py", ["/old", "/bold"]),
    ("app/a.py", "/new/app/a.py", ["/new/"]),
    ("/src/a.py", "/src/a.py", []),
    ("/old/a.py", "/new/b.py", []),
])
def test_two_checkouts_come_with_the_prefixes_to_strip(old, new, advice, save):
    sides = [save(calls((function("f", file=file), 5))) for file in (old, new)]
    warnings = diff(*sides)["warnings"]
    assert len(warnings) == bool(advice)
    if advice:
        options = warnings[0].split(" try ")[1].split()
        assert options[1::2] == advice
        result = diff(*sides, *options)
        assert ([row["change"] for row in result["rows"]], result["warnings"]) == ([0], [])
