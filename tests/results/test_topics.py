"""Related counters stand side by side in one table."""

import re

import pytest
from markup import Packed
from samples import at, counted, frame, made_up, stacked
from test_formats import rendered, series

from support.collector import vmtally

MS = 1_000_000
LOST = "instance.lost_inline_values"
REASON = "spec.LOAD_ATTR.miss_reason.lost_inline_values"


def line(number, detail="", function="f"):
    return at("app.py", function, number, detail=detail)


def text_tables(text):
    """Each table's lines, with its header and notes, cut into cells."""
    return {title: [re.split(r"  +", one.strip()) for one in lines]
            for title, *lines in (block.splitlines() for block in text.split("\n\n")[1:])}


@pytest.fixture
def tables(save):
    return lambda result, *view, **options: text_tables(
        vmtally("report", save(result), *view, **options).stdout)


def by_place(tables):
    return [title for title in tables if " by " in title]


WAITS = counted([
    (line(3, "hog"), {"gil.waits": 4, "gil.wait_ns": 30 * MS, "gil.waits_under_10ms": 3,
                      "gil.waits_under_100ms": 1}),
    (line(3, "web"), {"gil.waits": 50, "gil.wait_ns": 4 * MS, "gil.waits_under_100us": 50}),
    (line(5, "hog"), {"gil.waits": 1, "gil.wait_ns": 6 * MS, "gil.waits_under_10ms": 1}),
    (line(9, function="spin"), {"gil.hold_ns": 2000 * MS, "gil.forced_switches": 5})])


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_waits_have_their_time_and_holder(form, save):
    output = vmtally("report", save(WAITS), "-f", form).stdout
    tables = {"text": text_tables, "markdown": lambda text: rendered(text).tables,
              "html": lambda text: Packed(text).tables}[form](output)
    assert tables["Waits for the GIL by line, detail"] == [
        ["waited", "share", "waits", "each", "longest", "function", "held by", "place"],
        ["30.000 ms", "75.0%", "4", "7.500 ms", "< 100 ms", "f", "hog", "app.py:3"],
        ["6.000 ms", "15.0%", "1", "6.000 ms", "< 10 ms", "f", "hog", "app.py:5"],
        ["4.000 ms", "10.0%", "50", "0.080 ms", "< 100 us", "f", "web", "app.py:3"]]
    assert tables["Waits for the GIL by detail"][1] == [
        "36.000 ms", "90.0%", "5", "7.200 ms", "< 100 ms", "hog"]
    assert tables["Holding the GIL by line"] == [
        ["held", "share", "forced switches", "function", "place"],
        ["2,000.000 ms", "100.0%", "5", "spin", "app.py:9"]]
    assert tables["Lengths of waits for the GIL"][1:] == [
        ["< 100 us", "50", "90.9%"], ["< 1 ms", "0", "0.0%"], ["< 10 ms", "4", "7.3%"],
        ["< 100 ms", "1", "1.8%"]]
    assert not [title for title in tables if title.startswith("gil.")]


def test_waits_are_a_histogram_to_prometheus(save):
    values = series(vmtally("report", save(WAITS), "--by", "detail", "-f", "prometheus").stdout)
    name = "vmtally_gil_wait_length_seconds"
    assert [value for key, value in values.items() if key.startswith(name + '_bucket{detail="hog"')
            ] == [0, 0, 0, 4, 5, 5, 5]
    assert values.items() >= {f'{name}_bucket{{detail="web",le="0.0001"}}': 50,
                              f'{name}_sum{{detail="hog"}}': 0.036,
                              f'{name}_count{{detail="hog"}}': 5}.items()
    assert not [key for key in values if "under" in key]


ENDPOINTS = counted([
    ({"region": "GET /a"}, {"region.entries": 4, "region.wall_ns": 30 * MS,
                            "region.wall_under_10ms": 2, "region.wall_under_100ms": 1}),
    ({"region": "GET /b"}, {"region.entries": 1, "region.wall_ns": 2000 * MS,
                            "region.wall_over_1s": 1})])


def test_regions_have_their_wall_times(tables, save):
    assert tables(ENDPOINTS)["Wall time of regions"] == [
        ["region", "wall time", "mean", "under_10ms", "under_100ms", "over_1s"],
        ["GET /b", "2,000.000 ms", "2,000.000 ms", "0", "0", "1"],
        ["GET /a", "30.000 ms", "10.000 ms", "2", "1", "0"]]
    values = series(vmtally("report", save(ENDPOINTS), "-f", "prometheus").stdout)
    name = "vmtally_region_wall_length_seconds"
    assert [value for key, value in values.items()
            if key.startswith(name + '_bucket{region="GET /a"')] == [0, 0, 0, 2, 3, 3, 3]
    assert values[name + '_sum{region="GET /b"}'] == 2
    assert not [key for key in values if "under" in key]


def test_a_bucket_alone_has_its_own_table(tables):
    assert by_place(tables(WAITS, "-e", "gil.waits_under_10ms")) == [
        "gil.waits_under_10ms by line, detail"]


def test_collections_of_all_generations_are_one_table(tables):
    shown = tables(counted([
        (line(3), {"gc.0.collections": 9, "gc.0.pause_ns": MS, "gc.0.pauses_under_1ms": 9,
                   "gc.2.collections": 1, "gc.2.pause_ns": 2999 * MS, "gc.2.pauses_over_1s": 1,
                   "gc.2.collected": 70})], {"gc.0.collections": 2, "gc.0.pause_ns": 1000 * MS}))
    assert by_place(shown) == ["Collections by line"]
    assert shown["Collections by line"] == [
        ["paused", "share", "collections", "full", "longest", "collected", "function", "place"],
        ["3,000.000 ms", "75.0%", "10", "1", "> 1 s", "70", "f", "app.py:3"],
        ["1,000.000 ms", "25.0%", "2", "0", "-", "0", "(unattributed)"]]


ALLOCATIONS = counted([(line(1, "tuple"), {"alloc.objects": 60, "alloc.bytes": 600}),
                       (line(2, "tuple"), {"alloc.objects": 39, "alloc.bytes": 400}),
                       (line(2, "bytes"), {"alloc.objects": 1, "alloc.bytes": 9000})])


def test_objects_have_their_bytes_by_type_and_by_line(tables):
    shown = tables(ALLOCATIONS)
    assert by_place(shown) == ["Allocations by detail", "Allocations by line, detail"]
    assert shown["Allocations by detail"] == [
        ["bytes", "share", "objects", "type"], ["9,000", "90.0%", "1", "bytes"],
        ["1,000", "10.0%", "99", "tuple"]]
    assert tables(ALLOCATIONS, "-e", "alloc.bytes", "--by", "line")["Allocations by line"][:2] == [
        ["bytes", "share", "function", "place"], ["9,400", "94.0%", "f", "app.py:2"]]


def test_a_second_table_comes_only_if_the_first_hides_the_largest(tables):
    assert tables(ALLOCATIONS, "--top", 1)["Allocations by line, detail, most objects first"][
        1] == ["600", "60", "60.0%", "f", "tuple", "app.py:1"]

    imports = counted([
        (line(1, "csv"), {"import.statements": 1, "import.loads": 1, "import.load_ns": 2 * MS}),
        (line(6, "re"), {"import.statements": 2}), (line(7, "json"), {"import.statements": 997})])
    assert by_place(tables(imports, "--top", 2)) == ["Imports by line, detail"]
    assert tables(imports)["Imports by line, detail"][:3] == [
        ["load time", "share", "loads", "statements", "function", "module", "place"],
        ["2.000 ms", "100.0%", "1", "1", "f", "csv", "app.py:1"],
        ["0.000 ms", "0.0%", "0", "997", "f", "json", "app.py:7"]]
    assert len(by_place(tables(imports, "--top", 1))) == 2


def test_regions_rank_by_time_and_have_the_time_of_each_entry(tables):
    assert tables(counted([
        ({"region": "/ping"}, {"region.entries": 900, "region.cpu_ns": 9 * MS, "event.call": 1800}),
        ({"region": "/cart"}, {"region.entries": 4, "region.cpu_ns": 10 * MS, "event.call": 70}),
        ({"region": ""}, {"event.call": 5})]))["By region"] == [
        ["region", "region.entries", "region.cpu_ns", "each", "call"],
        ["/cart", "4", "10.000 ms", "2.500 ms", "70"],
        ["/ping", "900", "9.000 ms", "0.010 ms", "1,800"],
        ["-", "0", "0.000 ms", "-", "5"]]


def test_a_loss_of_inline_values_stands_beside_its_misses(tables):
    shown = tables(counted([
        (line(4, "Square.extra", "grow"), {LOST: 2}), (line(5, "Cold.x", "grow"), {LOST: 3}),
        (line(14, "LOAD_ATTR_WITH_HINT Square"), {REASON: 500}),
        (line(15, "LOAD_ATTR_INSTANCE_VALUE Square"), {REASON: 40}),
        (line(16, "LOAD_ATTR_SLOT Square"), {"spec.LOAD_ATTR.miss_reason.another_type": 7})]))
    assert shown["Inline values lost by line, detail"] == [
        ["objects", "share", "function", "attribute", "place", "misses of class", "missed at"],
        ["3", "60.0%", "grow", "Cold.x", "app.py:5", "0"],
        ["2", "40.0%", "grow", "Square.extra", "app.py:4", "540", "app.py:14"]]
    assert [row for row in shown["Misses by line, detail"] if row[0].startswith("lost by")] == [
        ["lost by setting Square.extra in grow, line 4"]]


def test_exceptions_are_one_table(tables):
    result = counted([
        (line(2, "KeyError"), {"exception.origin": 5, "event.raise": 5, "event.py_unwind": 5}),
        (line(8, "KeyError", "g"), {"event.raise": 7, "event.exception_handled": 7}),
        (line(9, "OSError", "g"), {"exception.origin": 15, "event.raise": 15})])
    shown = tables(result)
    assert by_place(shown) == ["Exceptions by line, detail"]
    assert shown["Exceptions by line, detail"] == [
        ["origin", "share", "raise", "handled", "unwind", "function", "exception", "place"],
        ["15", "75.0%", "15", "0", "0", "g", "OSError", "app.py:9"],
        ["5", "25.0%", "5", "0", "5", "f", "KeyError", "app.py:2"],
        ["0", "0.0%", "7", "7", "0", "g", "KeyError", "app.py:8"]]
    assert tables(result, "-e", "exception_handled", "--by", "line")["Exceptions by line"] == [
        ["handled", "share", "function", "place"], ["7", "100.0%", "g", "app.py:8"]]


def test_a_topic_has_callers_too(tables):
    shown = tables(stacked([([frame("main"), frame("make")],
                             {"alloc.objects": 3, "alloc.bytes": 90}),
                            ([frame("main")], {"alloc.objects": 1, "alloc.bytes": 10})]))
    assert [row[:6] for row in shown["Allocations by function"]] == [
        ["bytes", "share", "objects", "with callees", "share", "function"],
        ["90", "90.0%", "3", "90", "90.0%", "make"], ["10", "10.0%", "1", "100", "100.0%", "main"]]
    assert shown["Allocations by function, with callees"][1][:5] == [
        "100", "100.0%", "10", "10.0%", "main"]


def test_each_script_has_its_hit_rate(tables):
    result = counted([
        ({"script": "a.py"}, {"spec.CALL.hit": 50, "spec.LOAD_ATTR.hit": 25, "spec.CALL.miss": 9,
                              "spec.CALL.deferred": 20, "spec.CALL.success": 3,
                              "spec.LOAD_ATTR.failure": 2}),
        ({"script": "b.py"}, {"spec.CALL.hit": 1, "spec.CALL.deferred": 7}),
        ({"script": "c.py"}, {"event.call": 1})])
    assert [row[:2] for row in tables(result)["By script"]] == [
        ["script", "hit rate"], ["a.py", "75.0%"], ["b.py", "12.5%"], ["c.py", "-"]]
    assert tables(result, "-e", "spec.LOAD_ATTR.*")["By script"][1][:2] == ["a.py", "92.6%"]
    assert "hit rate" not in tables(result, "-e", "spec.*.hit")["By script"][0]


def test_paths_are_short_but_stay_apart(tables, tmp_path):
    shortened = {
        "/usr/lib/python3.13/json/encoder.py": ".../json/encoder.py",
        f"{tmp_path}/.venv/lib/python3.13/site-packages/django/db.py": ".../django/db.py",
        f"{tmp_path}/shop/app.py": "shop/app.py"}
    whole = ["/a/site-packages/six.py", "/b/site-packages/six.py", f"{tmp_path}2/app.py",
             "/home/python3.13/app.py", f"{tmp_path}/twin.py", "twin.py", "<frozen os>"]
    names = shortened | {path: path for path in whole}
    rows = [(at(path, "f", line), {"event.line": 1}) for path in names for line in (3, 10)]
    shown = tables(counted(rows), "--top", 99, cwd=tmp_path)["event.line by line"]
    assert {row[-1] for row in shown[1:]} == {
        f"{name}:{line}" for name in names.values() for line in (3, 10)}


def test_a_reason_is_not_taken_for_an_outcome(tables):
    counts = {"spec.CALL.failure_reason.miss": 4}
    assert by_place(tables(made_up(counts, [(line(1), counts)]))) == [
        "Specialization failures by line"]
