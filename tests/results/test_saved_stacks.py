"""Results by stack and by thread: reading, adding up, regrouping and comparing them."""

import csv
import json
import random
from collections import Counter
from fnmatch import fnmatch

import pytest
from samples import (FORMATS, VERSION1, frame, frames_of, function, made_up, refusal, report,
                     stacked, table)

from support.collector import vmtally

START, RAISE = "event.py_start", "event.raise"
DEPTH_LIMIT = 65536

MAIN = frame("main", 3)
LOAD = frame("load", 12, first_line=10)
LOAD_AGAIN = frame("load", 14, first_line=10)
PARSE = frame("parse", 44, "lib/json.py", 40)
SMALL = stacked([
    ([MAIN, LOAD], {START: 10}),
    ([MAIN, LOAD, PARSE], {START: 60}),
    ([MAIN, LOAD_AGAIN, LOAD_AGAIN, LOAD, PARSE], {START: 20}),
    ([PARSE], {START: 4}),
], {START: 6})


def random_rows(seed):
    """Few frames, so that stacks share callers and recur. Two lambdas share a line."""
    dice = random.Random(seed)
    frames = [frame(name, first + offset, file, first) for offset in (0, 1)
              for file, name, first in [("/a/x.py", "f", 1), ("/a/x.py", "g", 5),
                                        ("/b/x.py", "f", 1), ("/b/y.py", "<lambda>", 7),
                                        ("/b/y.py", "<lambda>", 8)]]
    return [(dice.choices(frames, k=dice.randint(1, 9)),
             {one: dice.randint(1, 99) for one in dice.sample([START, RAISE], dice.randint(1, 2))},
             {"detail": dice.choice("pq")})
            for _ in range(200)]


def cells(result, rows="rows"):
    """{(the key's values..., counter): count}, where no key may come twice."""
    found = [((*(frames_of(result, value) if field == "stack" else value
                 for field, value in row["key"].items()), name), count)
             for row in result[rows] for name, count in row["counts"].items()]
    assert len(dict(found)) == len(found)
    return dict(found)


def summed(rows, keys_of):
    sums = Counter()
    for path, counts, others in rows:
        for key in keys_of(tuple(path), others["detail"]):
            sums.update({(*key, name): count for name, count in counts.items()})
    return dict(sums)


PLACES = {
    "function": lambda one, detail: one[:3],
    "line": lambda one, detail: (*one[:2], one[3]),
    "function,line": lambda one, detail: one,
    "line,detail": lambda one, detail: (*one[:2], one[3], detail),
}


@pytest.mark.parametrize("seed", range(3))
def test_stacks_add_up_in_any_order_and_can_be_reported_again(seed, save):
    parts = [random_rows(f"{seed} {part}") for part in range(3)]
    paths = [save(stacked(rows)) for rows in parts]
    whole = report(*paths)
    assert cells(whole) == summed(sum(parts, []), lambda path, detail: [(path, detail)])
    assert whole["version"] == 2 and whole["unattributed"] == {}
    for name in ("frames", "stacks"):
        assert len(set(map(str, whole[name]))) == len(whole[name])

    intervals = save(b"\n".join(path.read_bytes() for path in reversed(paths)))
    sorted_keys = save(json.dumps(whole, sort_keys=True, indent=1).encode())
    assert report(intervals) == report(sorted_keys) == whole


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by", PLACES)
def test_stacks_regroup_as_self_and_with_callees(by, seed, save):
    rows, place = random_rows(seed), PLACES[by]
    result = report(save(stacked(rows)), "--by", by)
    assert cells(result) == summed(rows, lambda path, detail: [place(path[-1], detail)])
    assert cells(result, "with_callees") == summed(
        rows, lambda path, detail: {place(one, detail) for one in path})
    assert result["version"] == 1 and "frames" not in result


@pytest.mark.parametrize("globs", [["/a/*"], ["y.py"], ["a/x.py", "y.*"]])
def test_charging_cuts_each_stack_after_its_innermost_match(globs, save):
    def cut(path):
        matching = [i for i, one in enumerate(path)
                    if any(fnmatch(one[0], glob) or fnmatch(one[0], "*/" + glob) for glob in globs)]
        return path[:matching[-1] + 1] if matching else path

    rows = random_rows(7)
    arguments = [save(stacked(rows)), *(f"--charge-to={glob}" for glob in globs)]
    assert cells(report(*arguments)) == summed(rows, lambda path, detail: [(cut(path), detail)])
    result = report(*arguments, "--by", "function")
    assert cells(result) == summed(rows, lambda path, _: [cut(path)[-1][:3]])
    assert cells(result, "with_callees") == summed(
        rows, lambda path, _: {one[:3] for one in cut(path)})
    assert result["warnings"] == []


def test_charging_that_can_do_nothing_says_so(save):
    assert report(save(SMALL), "--charge-to", "no.py")["warnings"] == [
        "no frame matches --charge-to, so no count has moved"]
    assert "--charge-to needs rows by stack, and there are none" in report(
        VERSION1, "--charge-to", "*")["warnings"]
    assert "no rows by stack to gate on" in refusal(
        "diff", VERSION1, VERSION1, "--charge-to", "*", "--fail-over", 1)
    assert "needs a glob" in refusal("report", VERSION1, "--charge-to=", status=2)


def test_a_file_keeps_the_callees_that_are_in_other_files(save):
    result = report(save(SMALL), "--by", "function", "--file", "app.py")
    assert cells(result) == {(*LOAD[:3], START): 10}
    assert cells(result, "with_callees") == {(*LOAD[:3], START): 90, (*MAIN[:3], START): 90}


def test_rows_without_stacks_join_those_with_them(save):
    flat = made_up({START: 5, RAISE: 2}, [(function("load", 10), {START: 5, RAISE: 2})])
    result = report(save(SMALL), save(flat), "--by", "function")
    assert cells(result) == {(*LOAD[:3], START): 15, (*LOAD[:3], RAISE): 2, (*PARSE[:3], START): 84}
    assert cells(result, "with_callees") == {
        (*LOAD[:3], START): 95, (*MAIN[:3], START): 90, (*PARSE[:3], START): 84}


def test_the_largest_count_can_have_callers(save):
    result = report(save(stacked([([MAIN, LOAD], {START: 2**64 - 1})])), "--by", "function")
    assert list(cells(result, "with_callees").values()) == [2**64 - 1] * 2


def test_too_many_totals_with_callees_cost_only_themselves(save):
    tall = stacked([([frame(f"f{n}") for n in range(1025)], {START: 1025})])
    tall["rows"] = [{"key": {"stack": 1024, "pid": n}, "counts": {START: 1}} for n in range(1025)]
    result = report(save(tall), "--by", "process,function")
    assert len(result["rows"]) == 1025 and "with_callees" not in result
    assert "over 1,048,576 rows, and are left out" in result["warnings"][0]


def test_top_leaves_only_the_frames_that_it_needs(save):
    result = report(save(SMALL), "--top", 1)
    assert cells(result) == {((MAIN, LOAD, PARSE), START): 60}
    assert len(result["frames"]) == len(result["stacks"]) == 3


def test_text_shows_self_and_total_and_the_largest_stacks(save):
    text = vmtally("report", save(SMALL)).stdout
    assert table(text, f"{START} by function") == [
        ["84", "84.0%", "84", "84.0%", "parse", "lib/json.py:40"],
        ["10", "10.0%", "90", "90.0%", "load", "app.py:10"],
        ["6", "6.0%", "(unattributed)"]]
    assert table(text, f"{START} by function, with callees") == [
        ["90", "90.0%", "10", "10.0%", "load", "app.py:10"],
        ["90", "90.0%", "0", "0.0%", "main", "app.py:1"],
        ["84", "84.0%", "84", "84.0%", "parse", "lib/json.py:40"]]
    assert [" ".join(line) for line in table(text, f"{START} by stack")] == [
        "60 60.0% parse lib/json.py:44 load:12 < main:3",
        "20 20.0% parse lib/json.py:44 load:12 < load:14 (x2) < main:3",
        "10 10.0% load app.py:12 main:3",
        "4 4.0% parse lib/json.py:44 -",
        "6 6.0% (unattributed)"]
    markdown = vmtally("report", save(SMALL), "--by", "line", "-f", "markdown").stdout
    assert "| 20 | 20.0% | 0 | 0.0% | load | app.py:14 |" in markdown


def test_misses_have_callers_too_and_count_once(save):
    miss = {"spec.LOAD_ATTR.miss": 5, "miss.LOAD_ATTR_SLOT": 5}
    text = vmtally("report", save(stacked([([MAIN, LOAD], miss)], {START: 1}))).stdout
    assert table(text, "Misses by function, with callees") == [
        ["5", "100.0%", "5", "100.0%", "load", "app.py:10"],
        ["5", "100.0%", "0", "0.0%", "main", "app.py:1"]]


def sheet(*arguments):
    return list(csv.reader(vmtally(*arguments, "-f", "csv").stdout.splitlines()))


def test_csv(save):
    assert sheet("report", save(SMALL), "--top", 1) == [
        ["stack", "counter", "count"],
        ["main (app.py:3);load (app.py:12);parse (lib/json.py:44)", START, "60"],
        ["", START, "40"]]
    assert sheet("report", save(SMALL), "--by", "function") == [
        ["file", "function", "first_line", "counter", "count", "with_callees"],
        ["lib/json.py", "parse", "40", START, "84", "84"],
        ["app.py", "load", "10", START, "10", "90"],
        ["app.py", "main", "1", START, "0", "90"],
        ["", "", "", START, "6", ""]]


def test_prometheus_has_one_series_for_stacks_that_read_alike(save):
    rows = [([MAIN, frame("<lambda>", 9, first_line=first)], {START: first},
             {"tid": 7, "thread": 'a"b'}) for first in (8, 9)]
    lines = vmtally("report", save(stacked(rows)), "-f", "prometheus").stdout.splitlines()
    assert [line for line in lines if line.startswith("vmtally_events")] == [
        'vmtally_events_total{event="py_start",tid="7",thread="a\\"b",'
        'stack="main (app.py:3);<lambda> (app.py:9)"} 17']


def threads(*rows):
    return made_up({START: sum(count for _, _, count in rows)}, version=2, rows=[
        ({"tid": tid, "thread": name}, {START: count}) for tid, name, count in rows])


def test_threads_add_up_by_tid_and_compare_by_name(save):
    base = save(threads((5, "MainThread", 3), (6, "worker", 10), (7, "", 1)))
    result = report(base, base)
    assert result["version"] == 2 and "frames" not in result
    assert cells(result) == {(5, "MainThread", START): 6, (6, "worker", START): 20,
                             (7, "", START): 2}
    assert table(vmtally("report", base).stdout, "By thread") == [
        ["6", "worker", "10"], ["5", "MainThread", "3"], ["7", "-", "1"]]

    head = save(threads((15, "MainThread", 3), (16, "worker", 8), (17, "worker", 8), (18, "", 1)))
    assert changes(base, head, "--by", "thread") == [({"tid": 0, "thread": "worker"}, 10, 16)]
    assert changes(base, head) == []


def changes(*arguments):
    rows = json.loads(vmtally("diff", *arguments, "-f", "json").stdout)["rows"]
    return [(row["key"], row["base"], row["head"]) for row in rows if row["change"]]


def test_stacks_compare_across_checkouts_and_moved_lines(save):
    def side(folder, shift, count):
        main, load = (frame(name, first + 2, f"/{folder}/app.py", first)
                      for name, first in [("main", 1), ("load", 10 + shift)])
        return save(stacked([([main, load, PARSE], {START: count}), ([main, PARSE], {START: 5})]))

    def names(found):
        return [([(one["file"], one["function"], one["line"]) for one in key["stack"]], *counts)
                for key, *counts in found]

    both = [side("old", 0, 10), side("new", 7, 30), "--strip-prefix=/old", "--strip-prefix=/new"]
    assert changes(*both) == [(function("parse", 0, "lib/json.py"), 15, 35)]
    assert changes(*both, "--charge-to", "app.py") == [(function("load", 0), 10, 30)]
    assert names(changes(*both, "--by", "stack")) == [
        ([("app.py", "main", 0), ("app.py", "load", 0), ("lib/json.py", "parse", 0)], 10, 30)]
    assert names(changes(*both, "--by", "stack,line")) == [
        ([("app.py", "main", 3), ("app.py", "load", 19), ("lib/json.py", "parse", 44)], 10, 30)]
    text = vmtally("diff", *both, "--by", "stack", "--fail-over", 150, status=3).stdout
    assert table(text, "Worse by more than 150%, by stack")[0][-5:] == [
        "parse", "lib/json.py", "load", "<", "main"]


def recursion(depth):
    """A count at each level."""
    return stacked([([LOAD], {START: 1})]) | {
        "counts": {START: depth}, "stacks": [[0, i - 1 if i else None] for i in range(depth)],
        "rows": [{"key": {"stack": i}, "counts": {START: 1}} for i in range(depth)]}


def test_the_deepest_recursion_stays_small_and_counts_once(save):
    path = save(recursion(DEPTH_LIMIT))
    result = report(path, path)
    assert (len(result["frames"]), len(result["stacks"])) == (1, DEPTH_LIMIT)
    assert cells(report(path, "--by", "line"), "with_callees") == {
        ("app.py", "load", 12, START): DEPTH_LIMIT}
    assert "changed: 0 of 1" in vmtally("diff", path, path, "--by", "stack").stdout
    assert "65,536 frames in a stack" in refusal("report", save(recursion(DEPTH_LIMIT + 1)))


def test_a_hundred_thousand_stacks(save):
    digits = [frame(f"f{digit}") for digit in range(10)]
    rows = [([digits[int(digit)] for digit in f"{number:05}"], {START: 1})
            for number in range(100_000)]
    result = report(save(stacked(rows)), "--by", "function")
    assert set(cells(result).values()) == {10_000}
    assert list(cells(result, "with_callees").values()) == [100_000 - 9**5] * 10


@pytest.mark.parametrize("members, reason", [
    ({"stacks": [[0, 0]]}, "stack 0 must come before a stack that it calls"),
    ({"stacks": [[0, 1], [0, None]]}, "stack 1 must come before"),
    ({"stacks": [[1, None]]}, 'frame 1 is not in "frames"'),
    ({"frames": None}, 'frame 0 is not in "frames"'),
    ({"stacks": []}, 'stack 0 is not in "stacks"'),
    ({"stacks": [[0]]}, "a stack must be a pair"),
    ({"stacks": [[0, None, 0]]}, "a stack must be a pair"),
    ({"stacks": [[-1, None]]}, "0 or more"),
    ({"frames": [{"line": 2**40}]}, "32 bits"),
    ({"counts": {START: 0}}, "add up to more"),
    ({"version": 3}, "newer than 2"),
])
def test_broken_tables_are_refused(members, reason, save):
    assert reason in refusal("report", save(stacked([([MAIN], {START: 1})]) | members))


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_takes_rows_with_and_without_the_new_keys(form, save, tmp_path):
    mixed = stacked([([MAIN], {START: 1}, {"tid": 1}), ([], {START: 2}, {"detail": "d"}),
                     ([], {START: 4})])
    assert report(save(mixed))["unattributed"] == {START: 4}
    vmtally("report", save(mixed), VERSION1, "-f", form, "-o", tmp_path / "output")
    assert (tmp_path / "output").stat().st_size
