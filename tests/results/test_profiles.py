"""Folded stacks and pprof files, as flamegraph.pl and pprof read them."""

import os
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from samples import (AWKWARD_NAMES, UNPRINTABLE_NAMES, VERSION1, frame, function, made_up, refusal,
                     stacked)

from support.collector import vmtally
from support.paths import COLLECTOR, STOCK_PYTHON
from support.process import run

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
START, RAISE, CPU = "event.py_start", "event.raise", "time.cpu_ns"

MAIN = frame("<module>", 3)
LOAD, LOAD_AGAIN = (frame("load", line, first_line=10) for line in (12, 14))
PARSE = frame("parse", 44, "lib/json.py", 40)
PROFILE = stacked([
    ([MAIN, LOAD], {START: 10, RAISE: 1}, {"tid": 5, "thread": "MainThread"}),
    ([MAIN, LOAD, PARSE], {START: 60}, {"tid": 5, "thread": "MainThread"}),
    ([MAIN, LOAD_AGAIN, LOAD, PARSE], {START: 20, RAISE: 2}, {"tid": 6, "thread": "worker"}),
    ([], {START: 4}, {"tid": 7, "thread": ""}),
], {START: 6})


@pytest.fixture
def flames(tmp_path):
    """flames(*arguments) gives the width of each name in the flame graph of a report.

    flamegraph.pl writes angle brackets as round ones.
    """
    def draw(*arguments):
        vmtally("report", *arguments, "-o", tmp_path / "run.folded")
        drawn = run("perl", FLAMEGRAPH, "--minwidth=0", tmp_path / "run.folded")
        assert drawn.stderr == ""
        widths = Counter()
        # It cuts the labels on the boxes in the middle of a character, but not their titles.
        for title in ElementTree.XML(drawn.stdout.encode(errors="ignore")).iterfind(".//{*}title"):
            name, count = re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", title.text).groups()
            widths[name] += int(count.replace(",", ""))
        return widths
    return draw


@pytest.fixture
def pprof(tmp_path):
    """pprof(*arguments) makes a report, and gives a function that runs pprof on it."""
    def write(*arguments):
        vmtally("report", *arguments, "-o", tmp_path / "run.pb.gz")

        def read(*options):
            done = run("go", "tool", "pprof", "-nodefraction=0", *options, tmp_path / "run.pb.gz",
                       env={"HOME": tmp_path})
            assert done.stderr == ""
            return done.stdout
        return read
    return write


def top(text):
    """{name: (flat, cumulative)} from pprof -top."""
    rows = re.findall(r"^ *(\S+) +\S+% +\S+% +(\S+) +\S+% +(.*)$", text, re.M)
    return {name: (flat, cumulative) for flat, cumulative, name in rows}


def test_folded_lines(save):
    done = vmtally("report", save(PROFILE), "-e", START, "-f", "folded")
    assert done.stderr == "" and done.stdout.splitlines() == [
        "thread (5 MainThread);<module> (app.py:3);load (app.py:12);parse (lib/json.py:44) 60",
        "thread (6 worker);<module> (app.py:3);load (app.py:14);load (app.py:12);"
        "parse (lib/json.py:44) 20",
        "thread (5 MainThread);<module> (app.py:3);load (app.py:12) 10",
        "thread (7);(unattributed) 4",
        "(unattributed) 6"]


def test_a_flame_graph_has_the_totals_with_callees(flames, save):
    assert flames(save(PROFILE), "--by", "stack") == {
        "all": 100, "(module) (app.py:3)": 90, "load (app.py:12)": 90, "load (app.py:14)": 20,
        "parse (lib/json.py:44)": 80, "(unattributed)": 10}
    assert flames(save(PROFILE), "--by", "function", "-e", RAISE) == {
        "all": 3, "(module) (app.py)": 3, "load (app.py)": 1 + 2 * 2, "parse (lib/json.py)": 2}


def test_by_function_stacks_stay_whole_and_lose_their_lines(save):
    done = vmtally("report", save(PROFILE), "-e", START, "--by", "function", "-f", "folded")
    assert done.stderr == "" and done.stdout.splitlines() == [
        "<module> (app.py);load (app.py);parse (lib/json.py) 60",
        "<module> (app.py);load (app.py);load (app.py);parse (lib/json.py) 20",
        "<module> (app.py);load (app.py) 10",
        "(unattributed) 10"]


def test_a_key_that_is_a_number_is_not_taken_for_a_count(flames, save):
    rows = [({"pid": 12, "detail": "generation 2"}, {START: 5}), ({"pid": 13}, {START: 1})]
    assert flames(save(made_up({START: 6}, rows))) == {
        "all": 6, "process (12)": 5, "detail (generation 2)": 5, "process (13)": 1}


def test_folded_stacks_say_which_counter_they_hold(save):
    done = vmtally("report", save(PROFILE), "-f", "folded")
    assert f"these are of {START}; choose another with -e" in done.stderr

    timed = stacked([([MAIN], {START: 9, CPU: 5})], {"opcode.NOP": 99}, estimated=[CPU], samples=1)
    done = vmtally("report", save(timed), "-f", "folded")
    assert done.stdout == "<module> (app.py:3) 5\n"
    assert f"{CPU} is an estimate from 1 samples" in done.stderr

    timed = stacked([([MAIN], {CPU: 5, "time.gil_ns": 5})], estimated=[CPU, "time.gil_ns"])
    (warning,) = vmtally("report", save(timed), "-f", "folded").stderr.splitlines()
    assert f"{CPU} is an estimate" in warning


def test_pprof_has_each_counter_with_self_and_total(pprof, save):
    read = pprof(save(PROFILE))
    assert top(read("-top")) == {"parse": ("80", "80"), "load": ("10", "90"),
                                 "<module>": ("0", "90"), "(unattributed)": ("10", "10")}
    assert top(read("-top", "-lines", f"-sample_index={RAISE}")) == {
        "parse lib/json.py:44": ("2", "2"), "load app.py:12": ("1", "3"),
        "load app.py:14": ("0", "2"), "<module> app.py:3": ("0", "3")}
    assert top(read("-top", "-tagfocus=thread=worker"))["load"] == ("0", "20")
    assert top(read("-top", "-tagfocus=tid=^5$"))["load"] == ("10", "70")
    assert "load app.py:14 s=10" in read("-raw")


def test_pprof_shows_time_as_an_estimate(pprof, save):
    timed = stacked([([MAIN, LOAD], {CPU: 1_500_000_000, START: 2**40})], estimated=[CPU],
                    samples=300, lost_samples=2, seconds=3, started="2026-01-02T03:04:05Z",
                    exact=False, warnings=["a gap"])
    text = pprof(save(timed))("-top")
    assert top(text)["load"] == ("1.50s", "1.50s")
    for line in (f"{CPU} is an estimate from 300 samples, and 2 lost", "not exact", "a gap",
                 f"Type: {CPU}", "Time: Jan", "Duration: 3s"):
        assert line in text


def test_pprof_takes_rows_without_stacks(pprof, save):
    flat = made_up({START: 7}, [(function("f", 8), {START: 5})])
    assert top(pprof(save(flat))("-top", "-lines")) == {
        "f app.py:8": ("5", "5"), "(unattributed)": ("2", "2")}


def test_pprof_keeps_the_counters_with_a_place_when_there_are_too_many(pprof, save):
    path = save(stacked([([MAIN], {START: 1})], {f"opcode.OP_{n}": 9 for n in range(300)}))
    text = pprof(path)("-raw")
    assert text.count("/count") == 256 and f"{START}/count[dflt]" in text
    assert "a pprof file holds 256 counters, so 45 are left out" in text


def test_names_stay_text(flames, pprof, save):
    spelled = {name: name for name in AWKWARD_NAMES} | UNPRINTABLE_NAMES
    path = save(stacked([([frame(name)], {START: 1}) for name in spelled]))
    assert set(flames(path)) == {"all"} | {
        name.translate(str.maketrans({";": "\\x3b", "<": "(", ">": ")"})) + " (app.py:2)"
        for name in spelled.values()}
    raw = pprof(path)("-raw")
    assert all(f" {name} app.py:2 " in raw for name in spelled.values())


@pytest.mark.parametrize("depth", [2048, 2049, 2050, 5000])
def test_a_very_deep_stack_keeps_both_ends(depth, pprof, save):
    path = save(stacked([([frame("f", line) for line in range(1, depth + 1)], {START: 3})]))
    expected = [f"f (app.py:{line})" for line in range(1, depth + 1)]
    if depth > 2048:
        expected[1024:-1024] = ["(frames left out)"]
    assert vmtally("report", path, "-f", "folded").stdout == ";".join(expected) + " 3\n"
    (locations,) = re.findall(r"^ +3: ([\d ]+)$", pprof(path)("-raw"), re.M)
    assert len(set(locations.split())) == len(expected)


def test_many_stacks_pass_through_compression_whole(pprof, save):
    digits = [frame(f"f{digit}") for digit in range(10)]
    rows = [([digits[int(digit)] for digit in f"{number:04}"], {START: 1}, {"detail": str(number)})
            for number in range(10_000)]
    assert list(top(pprof(save(stacked(rows)))("-top")).values()) == [
        ("1000", str(10_000 - 9**4))] * 10


def test_what_pprof_cannot_hold_is_refused(save, tmp_path):
    assert "overflow" in refusal("report", save(made_up({START: 2**63})), "-f", "pprof")
    assert "diff has no pprof format" in refusal(
        "diff", VERSION1, VERSION1, "-o", tmp_path / "a.pb.gz", status=2)
    screen, terminal = os.openpty()
    done = run("sh", "-c", f'"$0" report "$1" -f pprof >{os.ttyname(terminal)}', COLLECTOR,
               VERSION1, status=1)
    os.close(screen)
    os.close(terminal)
    assert "not for a terminal; add -o FILE" in done.stderr


@pytest.mark.bpf
def test_stat_takes_stacks_for_a_profile_without_being_told(script, tmp_path):
    program = script("""
        import time
        def spin():
            while time.thread_time() < 0.3: pass
        def outer(): spin()
        outer()
    """)
    vmtally("stat", "-e", "time", "-o", tmp_path / "run.folded", "--", STOCK_PYTHON, program)
    stack, _ = (tmp_path / "run.folded").read_text().splitlines()[0].rsplit(" ", 1)
    assert stack == f"<module> ({program}:5);outer ({program}:4);spin ({program}:3)"
    done = vmtally("stat", "-e", "time", "--by", "function", "-f", "folded", "--", STOCK_PYTHON,
                   program)
    assert f"\n<module> ({program});outer ({program});spin ({program}) " in done.stderr
