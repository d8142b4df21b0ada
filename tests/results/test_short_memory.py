"""When memory runs out, a command gives all of its output, or fails and keeps the old file.

The allocations of each distinct call stack are failed in turn. With NAME_BY_NUMBER=1 in the
environment every single one is, which takes minutes.
"""

import os
import re

import pytest
from samples import FORMATS, VERSION1, function, made_up

from support.paths import BUILD, TESTS
from support.process import run

# Not a sanitizer's build, which has an allocator of its own.
COLLECTOR = BUILD / "vmtally"
OLD = "the old file\n"
PYSTATS = TESTS / "results/pystats"


@pytest.fixture(scope="module")
def tried():
    """The call stacks that an earlier test has failed."""
    return set()


@pytest.fixture
def sweep(preloaded, tried, tmp_path):
    """sweep(*arguments) fails each allocation of a command. "FILE" is its output."""
    def outcome(arguments, env):
        output = tmp_path / "output"
        output.write_text(OLD)
        words = [output if word == "FILE" else word for word in arguments]
        done = run(COLLECTOR, *words, env=preloaded("failing_malloc") | env, status=None)
        return done.returncode, output.read_text("utf-8"), done.stdout, done.stderr

    def go(*arguments, failure=1, essence=lambda outcome: outcome, wanted=lambda caller: True):
        listing = tmp_path / "allocations"
        listing.write_text("")
        whole = outcome(arguments, {"LIST_ALLOCATIONS": listing})
        assert whole[0] == 0, whole[3]
        if os.environ.get("NAME_BY_NUMBER"):
            tried.clear()
        lines = (line.split(" ", 1) for line in listing.read_text().splitlines())
        names = [name for name, caller in lines if name not in tried and wanted(caller)]
        tried.update(names)

        wrong, failures = [], 0
        for name in names:
            status, file, stdout, stderr = got = outcome(arguments, {"FAIL_ALLOCATION": name})
            if status == failure and (file, stdout) == (OLD, "") and "vmtally: " in stderr:
                failures += 1
            elif status != 0 or essence(got) != essence(whole):
                wrong.append((name, status, stderr[-200:]))
        assert not wrong
        assert listing.read_text() and (failures or len(names) < 10), "nothing was failed"

    return go


@pytest.fixture
def inputs(save, script):
    """Two results that between them use every member, every table and a source file."""
    def one(folder, count):
        key = {"file": str(script(f"a = {count}\n" + "#" * 300 + "\nb = 2\n", f"{folder}/app.py")),
               "function": "名前", "line": 3, "script": "a.py"}
        counts = {"event.line": count, "comet.tail_ns": 5, "gc.0.pauses_under_1ms": 1}
        return save(made_up(
            counts | {"frame.frames_pushed": 1}, [(key, counts)], warnings=[f"w\x1b{count}"],
            unavailable=["object.*", "gc.1.visits"], labels={"a": "b", "n": 1}, host="x,y"))
    return one("old", 1), one("new", 2)


@pytest.mark.parametrize("form", FORMATS)
def test_report(form, sweep, inputs):
    sweep("report", VERSION1, *inputs, "-f", form, "-o", "FILE")


@pytest.mark.parametrize("form", FORMATS[:5])
def test_diff(form, sweep, inputs):
    sweep("diff", *inputs, "-f", form, "-o", "FILE", "--strip-prefix", "/x", "--per", "line")


def test_views(sweep, inputs):
    sweep("report", VERSION1, "-e", "spec.*.miss,rare,objects", "--by", "function", "--top", 2,
          "--file", "*.py", "-f", "json")
    sweep("report", *inputs, "-e", "comet.*", "--by", "line", "-f", "json")
    sweep("diff", VERSION1, VERSION1, "--by", "line", "--fail-over", 1, "-f", "json")


def test_each_kind_of_input(sweep, save):
    utf16 = save(VERSION1.read_text("utf-8").encode("utf-16"))
    sweep("report", PYSTATS, utf16, "-f", "json", "-o", "FILE")


def test_list(sweep):
    sweep("list")
    sweep("list", "-e", "rare", BUILD / "python/bin/python3")


@pytest.mark.parametrize("command", ["report", "diff"])
def test_a_limit_on_address_space(command, save, tmp_path):
    rows = [(function(f"f{number:0150}"), {"event.py_start": 1}) for number in range(20_000)]
    path = save(made_up({"event.py_start": len(rows)}, rows))
    output = tmp_path / "output.csv"
    statuses = set()
    for megabytes in [*range(20, 60, 6), 500]:
        output.write_text(OLD)
        done = run("prlimit", f"--as={megabytes << 20}", COLLECTOR, command, path,
                   *[path] * (command == "diff"), "-o", output, status=None)
        statuses.add(done.returncode)
        if done.returncode:
            assert output.read_text() == OLD and "memory" in done.stderr
        else:
            assert len(re.findall(r"f\d{150}", output.read_text())) == len(rows)
    assert statuses == {0, 1}
