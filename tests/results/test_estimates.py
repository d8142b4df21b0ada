"""Sampled counters: each format marks them, and they fail a gate only on request."""

import csv
import json

import pytest
from samples import frame, made_up, report, stacked, table

from support.collector import vmtally

CPU, GC, START, PAUSE = "time.cpu_ns", "time.gc_ns", "event.py_start", "gc.0.pause_ns"


def sampled(nanoseconds=1_234_560_000):
    return stacked(
        [([frame("main"), frame("work")], {CPU: nanoseconds, START: 3}, {"pid": 9})],
        {CPU: 5_000_000, PAUSE: nanoseconds}, estimated=[CPU, GC], samples=247, lost_samples=1,
        selected=[CPU, GC, "py_start", "gc"])


def test_samples_add_up_and_go_with_their_counters(save):
    unsampled = made_up({START: 1}, selected=sampled()["selected"])
    result = report(save(sampled()), save(sampled()), save(unsampled))
    assert (result["estimated"], result["samples"], result["lost_samples"]) == ([CPU, GC], 494, 2)
    assert result["exact"]
    assert report(save(sampled()), "-e", CPU)["estimated"] == [CPU]
    assert not {"estimated", "samples"} & set(report(save(sampled()), "-e", "py_start"))


def test_tables_mark_each_estimate(save):
    text = vmtally("report", save(sampled())).stdout
    assert "samples: 247, and 1 lost; ~ marks an estimate\n" in text
    assert table(text, "Estimated from samples") == [["~1,239.6", "ms", CPU], ["~0.0", "ms", GC]]
    assert table(text, "By process")[0] == ["9", "3", "0.000", "ms", "~1,234.6", "ms"]
    assert table(text, f"{CPU} by process, function")[0][:3] == ["~1,234.6", "ms", "99.6%"]
    assert table(text, f"{START} by process, function")[0][0] == "3"
    assert "Other counters" not in text
    assert "&#126;1,234.6 ms" in vmtally("report", save(sampled()), "-f", "markdown").stdout


def test_time_with_the_gil_and_in_the_gc_are_shares_of_cpu_time(save):
    gil = "time.gil_ns"
    path = save(stacked([([frame("hash")], {CPU: 10_000_000}),
                         ([frame("build")], {CPU: 8_000_000, gil: 8_000_000, GC: 2_000_000})],
                        estimated=[CPU, gil, GC]))
    text = vmtally("report", path).stdout
    assert [line[:5] for line in table(text, f"{CPU} by function")] == [
        ["~10.0", "ms", "55.6%", "0.0%", "0.0%"], ["~8.0", "ms", "44.4%", "100.0%", "25.0%"]]
    assert f"{GC} by function" in text and f"{gil} by" not in text
    assert [row["counts"] for row in report(path, "--top", 1)["rows"]] == [{CPU: 10_000_000}]


@pytest.mark.parametrize("common, own", [
    ("memory.allocated_bytes", "memory.live_bytes"), ("event.py_start", CPU), (CPU, "wait.ns")])
def test_top_saves_the_largest_rows_of_each_table(save, common, own):
    rows = [{common: 900}, {common: 800}, {common: 3, own: 3}, {common: 2, own: 2}]
    path = save(stacked([([frame(f"f{number}")], row) for number, row in enumerate(rows)]))
    assert [row["counts"] for row in report(path, "--top", 1)["rows"]] == [rows[0], rows[2]]


def test_csv_and_prometheus_mark_them(save):
    lines = csv.DictReader(vmtally("report", save(sampled()), "-f", "csv").stdout.splitlines())
    assert {(line["counter"], line["estimate"]) for line in lines} == {
        (CPU, "true"), (START, "false"), (PAUSE, "false")}

    lines = vmtally("report", save(sampled()), "--by", "process", "-f", "prometheus").stdout
    marked = [line for line in lines.splitlines() if 'estimate="true"' in line]
    assert marked == [
        'vmtally_time_seconds_total{kind="cpu",estimate="true",pid="9"} 1.234560000',
        'vmtally_time_seconds_total{kind="cpu",estimate="true",pid=""} 0.005000000']
    assert "\nvmtally_samples_total 247\n" in lines and "\nvmtally_lost_samples_total 1\n" in lines


def test_samples_are_told_only_of_cpu_time(save):
    path = save(made_up({"wait.ns": 5}, estimated=["wait.ns"], selected=["waits"]))
    assert "samples:" not in vmtally("report", path).stdout
    assert "samples_total" not in vmtally("report", path, "-f", "prometheus").stdout


def test_a_comparison_marks_them(save):
    both = save(sampled(2_000_000)), save(sampled(374_000_000))
    assert table(vmtally("diff", *both).stdout, "Changes in estimates") == [
        ["+~372.0", "ms", "+5314.3%", "~7.0", "ms", "~379.0", "ms", CPU]]
    changes = json.loads(vmtally("diff", *both, "-f", "json").stdout)["changes"]
    assert [change["counter"] for change in changes if change.get("estimate")] == [CPU]
    lines = csv.DictReader(vmtally("diff", *both, "-f", "csv").stdout.splitlines())
    assert {line["counter"] for line in lines if line["estimate"] == "true"} == {CPU}


@pytest.mark.parametrize("terms, failing", [
    (None, []), ("all", []), ("*", []), ("gc,py_start", []), ("gc.*", []),
    (CPU, [CPU]), ("time", [CPU]), ("time.*", [CPU]), (f"all,{CPU}", [CPU]),
    (PAUSE, [PAUSE]), ("gc.*.pause_ns", [PAUSE]), ("*_ns", [PAUSE, CPU]),
])
def test_times_and_estimates_fail_only_where_they_are_named(terms, failing, save):
    done = vmtally("diff", save(sampled(2_000_000)), save(sampled(374_000_000)), "--fail-over", 10,
                   *(["-e", terms] if terms else []), "-f", "json", status=3 if failing else 0)
    assert [one["counter"] for one in json.loads(done.stdout)["changes"] if one["fails"]] == failing
