"""Inputs of `report` whose sum would mislead."""

import json
import shutil

import pytest
from samples import made_up, refusal, report

from support.collector import stat, vmtally
from support.paths import TESTS

SET_CLASS = "rare.set_class"
PROGRAM = """
    import vmtally
    from support.guest import pause
    class Thing: pass
    def work(): Thing().__class__ = Thing
    with vmtally.region("first"): work()
    work()
"""
STEPS = PROGRAM + "    for _ in range(3): pause(); work()\n"


def warns(result, words):
    found = any(words in warning for warning in result["warnings"])
    assert result["exact"] != found, result["warnings"]
    return found


def overlaps(*inputs):
    return warns(report(*inputs), "inputs overlap")


def test_a_copy_and_a_report_overlap_their_result(python, script, save, tmp_path):
    first, second = (save(stat("--no-bpf", "-e", "rare", "--", python, script(PROGRAM)))
                     for _ in range(2))
    both = save(report(first, second))
    assert not overlaps(first, second) and not overlaps(both)
    assert overlaps(first, shutil.copy(first, tmp_path / "copy.json"))
    assert overlaps(both, second)


def test_a_result_of_an_earlier_release_overlaps_itself(tmp_path):
    saved = TESTS / "released/fixtures/0.1.0/command.json"
    (tmp_path / "link.json").symlink_to(saved)
    assert not overlaps(saved) and overlaps(saved, tmp_path)


@pytest.mark.bpf
def test_two_collectors_overlap_while_they_count_one_process(python, script, spawn, attach, save):
    child, other = spawn(python, script(STEPS)), spawn(python, script(STEPS))
    child.paused(), other.paused()
    early, same, beside = (attach("-p", target.pid) for target in (child, child, other))
    child.step(), other.step()
    early, same, beside = (save(collector.stop()) for collector in (early, same, beside))
    later = attach("-p", child.pid)
    child.step()
    later = save(later.stop())
    assert overlaps(early, same)
    apart = report(early, beside, later)
    assert apart["exact"] and apart["counts"][SET_CLASS] == 3


def test_a_collector_overlaps_a_process_that_counts_itself(python, script, save, tmp_path):
    (own := tmp_path / "own").mkdir()
    outside = stat("--no-bpf", "-e", "rare", "--", python, "-X", "vmtally=rare", script(PROGRAM),
                   env={"VMTALLY_DIR": own})
    assert not overlaps(own) and overlaps(own, save(outside))


@pytest.mark.bpf
def test_intervals_join_into_one_window(python, tmp_path):
    saved = tmp_path / "intervals.jsonl"
    waits = f"import time\nwhile open({str(saved)!r}).read().count('\\n') < 5: time.sleep(0.01)"
    vmtally("stat", "-e", "rare", "-I", 20, "-o", saved, "--", python, "-c",
            f"import os, time\nwhile not os.path.exists({str(saved)!r}): time.sleep(0.01)\n{waits}")
    intervals = [json.loads(line) for line in saved.read_text().splitlines()]
    whole = report(saved)
    assert len(intervals) > 5 and whole["exact"]
    assert len(whole["windows"]) == 2, "the command and its block"


@pytest.mark.parametrize("option", [["--regions"], ["--by", "region"]], ids=" ".join)
def test_only_some_inputs_have_regions(option, python, script, save):
    whole, part, another = (
        save(stat("--no-bpf", "-e", "rare", *words, "--", python, script(PROGRAM)))
        for words in ([], option, option))
    assert not warns(report(part, another), "--regions")
    assert warns(report(whole, part), "--regions") and warns(report(part, whole), "--regions")
    assert warns(report(whole, save(report(part, "--by", "process"))), "--regions")
    unknown = save(made_up({SET_CLASS: 1}, selected=["rare"],
                           interpreters=report(part)["interpreters"]))
    assert not warns(report(unknown, part), "--regions")


@pytest.mark.parametrize("window", ["", "1f:2", "1f:3-2", "1f:2-3 ", "x:2-3"])
def test_a_damaged_window_is_refused(window, save):
    assert "is not SOURCE:FROM-TO" in refusal("report", save(made_up({}, windows=[window])))
