"""--thread, for report, diff and explain."""

import json

import pytest

from results.samples import frame, made_up, refusal, report, stacked
from support.collector import vmtally

CPU = "time.cpu_ns"
SECOND = 10**9


def threads(first_id=100, second=3):
    def row(function, seconds, number, name, **more):
        return ([frame(function)], {CPU: seconds * SECOND} | more,
                {"tid": first_id + number, "thread": name})
    return stacked([row("main", 6, 0, "MainThread", **{"event.raise": 5}),
                    row("parse", 1, 1, "worker[1]"),
                    row("render", second, 2, "worker[2]", **{"event.raise": 100 * second})],
                   rest={"opcode.NOP": 7}, by=["thread", "stack"], estimated=[CPU],
                   samples=(7 + second) * 100, seconds=10.0)


@pytest.mark.parametrize("glob, seconds", [
    ("worker*", 4), ("worker[1]", 1), ("102", 3), ("10[01]", 7), ("*", 10)])
def test_the_totals_are_those_of_the_threads(save, glob, seconds):
    result = report(save(threads()), "--thread", glob, "--by", "function")
    assert result["counts"][CPU] == seconds * SECOND and result["samples"] == seconds * 100
    assert sum(row["counts"][CPU] for row in result["rows"]) == seconds * SECOND
    assert result["labels"] == {"thread": glob}


def test_a_counter_that_has_no_threads_is_not_taken_for_0(save):
    result = report(save(threads()), "--thread", "worker[1]")
    assert result["unavailable"] == ["opcode.NOP"] and result["counts"]["event.raise"] == 0


def test_explain_gives_shares_of_the_threads(save):
    done = vmtally("explain", save(threads()), "--thread", "worker*", "-f", "json")
    assert [(each["function"], each["share"]) for each in json.loads(done.stdout)["findings"]] == [
        ("render", 0.75), ("parse", 0.25)]


def test_diff_goes_by_name_across_runs(save):
    sides = save(threads()), save(threads(first_id=200, second=6))
    vmtally("diff", *sides, "--thread", "Main*", "--fail-over", 50)
    vmtally("diff", *sides, "--thread", "worker*", "--fail-over", 50, status=3)
    assert f"{sides[1]} has no thread" in refusal("diff", *sides, "--thread", "101")


@pytest.mark.parametrize("command", ["report", "explain"])
def test_seeing_nothing_is_an_error(save, command):
    assert "matches 'work'" in refusal(command, save(threads()), "--thread", "work")
    assert "no rows by thread" in refusal(command, save(made_up({CPU: 1})), "--thread", "*")
    assert "one glob" in refusal(command, save(threads()), "--thread", "", status=2)
