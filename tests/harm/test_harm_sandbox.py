"""A program whose seccomp filter allows only the system calls that it makes by itself."""

import re
import signal
from pathlib import Path

import pytest

from support.collector import stat, wait_until_counting
from support.paths import COLLECTOR, PROBED_INSTALL
from support.process import run

pytestmark = pytest.mark.bpf

PROGRAM = Path(__file__).with_name("sandboxed.py")
ROUND = 310
# What the manual says that counting may call. CPython's allocator, locks and clocks do too.
DOCUMENTED = "mmap", "munmap", "brk", "futex", "clock_gettime"
SETS = ("events", "exceptions", "instruction", "rare", "opcodes", "pairs", "spec", "frames",
        "objects", "gc", "vm", "bytecodes", "all")
KEYS = "process", "cgroup", "script", "region", "function", "line", "detail", "stack", "thread"


def numbers(*calls):
    macros = "#include <sys/syscall.h>\n" + " ".join(f"SYS_{name}" for name in calls)
    return run("cpp", "-P", input=macros).stdout.split()


@pytest.fixture(scope="module")
def allowed(tmp_path_factory):
    """The numbers of the calls that the program makes when nothing counts it."""
    log = tmp_path_factory.mktemp("strace") / "log"
    run("strace", "-f", "-n", "-o", log, PROBED_INSTALL / "bin/python3", PROGRAM, input="\n\n")
    own = re.findall(r"\[ *(\d+)\] \w+\(", log.read_text().partition("PR_SET_SECCOMP")[2])
    return sorted({*own, *numbers(*DOCUMENTED)})


@pytest.fixture
def sandboxed(python, spawn, allowed):
    child = spawn(python, PROGRAM, *allowed)
    child.paused()
    return child


def wake(child):
    """Lets it notice a detach."""
    child.process.stdin.write(b".")
    child.paused()


def test_the_filter_kills_a_program_that_makes_another_call(python, allowed):
    run(python, PROGRAM, *allowed, input="\n")
    fewer = set(allowed) - set(numbers("wait4"))
    run(python, PROGRAM, *fewer, input="\n", status=-signal.SIGSYS)


@pytest.mark.parametrize("runs", [
    [("-e", f"{name},set_class") for name in SETS],
    [("-e", "all", "--by", key) for key in KEYS],
    [("-e", "rare,exceptions", "--per-event")],
], ids=["sets", "keys", "per-event"])
def test_it_lives_through_attach_growth_fork_and_detach(runs, sandboxed, attach):
    for words in runs:
        collector = attach("-p", sandboxed.pid, "--children", *words)
        assert sandboxed.step() == 0, words
        result = collector.stop()
        assert result["exact"] and result.counts["rare.set_class"] == ROUND, words
        wake(sandboxed)
    sandboxed.finish()


def test_its_child_lives_when_only_the_parent_is_counted(sandboxed, attach):
    collector = attach("-p", sandboxed.pid, "-e", "all", "--by", "line")
    assert sandboxed.step() == 0
    sandboxed.finish()
    assert collector.result().counts["rare.set_class"] == 300


@pytest.mark.parametrize("way", [(), ("--no-bpf",)], ids=["BPF", "no BPF"])
def test_it_lives_as_a_command(python, allowed, way):
    result = stat(*way, "-e", "all", "--by", "line", "--", python, PROGRAM, *allowed, input="\n\n")
    assert result.stdout.split() == ["0"] * 3
    assert result["exact"] and result.counts["rare.set_class"] == 2 * ROUND


def test_it_lives_beside_a_command_on_the_same_interpreter(python, sandboxed, spawn):
    other = spawn(COLLECTOR, "stat", "--", python, "-c", "import support.guest as g; g.pause()")
    assert other.stdout.read() == "null"
    assert sandboxed.step() == 0
    other.finish()
    wake(sandboxed)
    sandboxed.finish()


def test_it_lives_while_it_is_traced(sandboxed, spawn, tmp_path):
    tracer = spawn(COLLECTOR, "trace", "-e", "set_bases,gc_pause", "--stack=4",
                   "-o", tmp_path / "events", "-p", sandboxed.pid)
    wait_until_counting(tracer)
    assert sandboxed.step() == 0
    sandboxed.finish()
    tracer.finish()
