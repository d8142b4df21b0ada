"""Today's collector against the released one, on the released interpreter."""

import shlex

import pytest

from support.collector import Result, stat, wait_until_counting
from support.paths import BUILD, TESTS
from support.process import run

pytestmark = pytest.mark.bpf

RELEASED = BUILD / "released/build"
PROGRAM = TESTS / "released/fixtures/program.py"
# Each run of the program gives the same counts of these.
REPEATABLE = ["-e events,rare --by line,detail", "-e opcodes,pairs,spec,frames --by function",
              "-e rare,exceptions,opcodes --by region,function"]


@pytest.fixture
def released_python(new_python):
    return new_python(RELEASED / "python")


@pytest.fixture
def released_stat(tmp_path):
    """The start of a command that writes tmp_path/released.json."""
    return RELEASED / "vmtally", "stat", "-o", tmp_path / "released.json"


def rows(result, pid=None):
    """The counts by key, of all processes or one. The PID, which differs, is left out."""
    return {frozenset((row["key"] | {"pid": 0}).items()): row["counts"]
            for row in result["rows"] if pid in (None, row["key"].get("pid"))}


def assert_same(today, released):
    assert today["exact"] and released["exact"]
    assert today.counts == released.counts and any(today.counts.values())
    assert rows(today) == rows(released)
    for member in "unattributed", "interpreters", "processes":
        assert today[member] == released[member]


@pytest.mark.parametrize("words", [*REPEATABLE, "-e rare,exceptions --per-event --by script"])
def test_a_command(words, released_python, released_stat, tmp_path):
    arguments = *words.split(), "--", released_python, "-S", PROGRAM
    run(*released_stat, *arguments)
    assert_same(stat(*arguments), Result(tmp_path / "released.json"))


@pytest.mark.parametrize("words", ["-e all --by script,line,detail",
                                   "-e vm,exceptions --by region,function"])
@pytest.mark.parametrize("ending", [0, -9], ids=["exits", "is killed"])
def test_a_process_that_both_collectors_watch(words, ending, released_python, released_stat, spawn,
                                              attach, tmp_path):
    child = spawn(released_python, PROGRAM)
    child.paused()
    wait_until_counting(released := spawn(*released_stat, "-p", child.pid, *words.split()))
    today = attach("-p", child.pid, *words.split())
    child.step()
    if ending:
        child.signal(-ending)
    child.finish(ending)
    released.finish()
    assert_same(today.result(), Result(tmp_path / "released.json"))


@pytest.mark.parametrize("words", REPEATABLE)
def test_a_command_that_runs_both_interpreters(words, python, released_python, released_stat,
                                               tmp_path):
    def arguments(*pythons):
        lines = (shlex.join([str(each), "-S", str(PROGRAM)]) + " >/dev/null & echo $!; wait"
                 for each in pythons)
        known = (f"--python={each}" for each in pythons)
        command = "sh", "-c", "\n".join(lines)
        return *f"{words},process".split(), *known, "--", *command

    run(*released_stat, *arguments(released_python))
    released, new = Result(tmp_path / "released.json"), stat(*arguments(python))
    both = stat(*arguments(released_python, python))
    first, second = map(int, both.stdout.split())
    assert both["exact"] and len(both["interpreters"]) == 2
    assert rows(both, first) == rows(released) and rows(both, second) == rows(new)
    assert both.counts == {name: released.counts.get(name, 0) + new.counts.get(name, 0)
                           for name in released.counts | new.counts}


def test_running_processes_of_both_interpreters(python, released_python, released_stat, spawn,
                                                attach, tmp_path):
    words = "-e", "events,instruction,exceptions,vm", "--by", "process,line,detail"
    old, new = spawn(released_python, PROGRAM), spawn(python, PROGRAM)
    old.paused(), new.paused()
    wait_until_counting(released := spawn(*released_stat, "-p", old.pid, *words))
    today = attach("-p", f"{old.pid},{new.pid}", *words)
    old.finish(), new.finish(), released.finish()
    both = today.result()
    assert both["exact"] and rows(both, old.pid) == rows(Result(tmp_path / "released.json"))
    assert both.rows("rare.set_class", "pid") == {old.pid: 307, new.pid: 307}
