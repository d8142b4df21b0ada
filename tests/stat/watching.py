"""Processes to watch, and a place to watch them in."""

import contextlib
import ctypes
import os
import re
import signal
from pathlib import Path

import pytest
from support import paths
from support.process import Child, run, wait_until

PROGRAMS = Path(__file__).parent / "programs"
OBEY = PROGRAMS / "obey.py"
WITH_WORK = {"PYTHONPATH": f"{PROGRAMS}:{paths.TESTS}"}
SET_CLASS = "rare.set_class"
NOBODY = 65534
LANES = pytest.mark.parametrize("lane", [(), ("--per-event",)], ids=["batched", "per-event"])


def setting_class(python, times):
    """A command that does rare.set_class so many times; run it with env=WITH_WORK."""
    return python, "-S", "-c", f"import work; work.set_class({times})"


def exact(result, counter=SET_CLASS):
    """The total of a result that claims to be exact."""
    assert result["exact"], result["warnings"]
    return result.counts[counter]


def warned(result, *words):
    """Whether the result is inexact, and one warning has all of the words."""
    return not result["exact"] and any(
        all(str(word) in warning for word in words) for warning in result["warnings"])


@contextlib.contextmanager
def suspended(collector):
    collector.suspend()
    yield
    collector.signal(signal.SIGCONT)


def refusal(done):
    """The one line of a run that failed, and printed no result."""
    assert done.stdout == ""
    lines = [line for line in done.stderr.splitlines() if not line.startswith("vmtally: counting")]
    assert len(lines) == 1 and lines[0].startswith("vmtally"), done.stderr
    return lines[0]


def status_field(pid, name):
    return re.search(rf"^{name}:\s*(.*)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def inner_pid(pid):
    """The PID that a process has in its own namespace."""
    return int(status_field(pid, "NSpid").split()[-1])


def only_child(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children")
    return int(wait_until(children.read_text, f"{pid} has a child"))


def semaphore_addresses(pid, python):
    """Each probe's name, and where its semaphore is in a process, as readelf finds them."""
    notes = re.findall(r"Name: (\w+)\s+Location: .*Semaphore: (\w+)",
                       run("readelf", "-n", python.probes).stdout)
    assert notes
    first = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                 if line.endswith(str(python.probes)))
    is_fixed = "EXEC" in run("readelf", "-h", python.probes).stdout
    base = 0 if is_fixed else int(first.partition("-")[0], 16)
    return [(name, base + int(address, 16)) for name, address in notes]


def raised_semaphores(pid, python):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return {name for name, address in semaphore_addresses(pid, python)
                if os.pread(memory.fileno(), 2, address) != b"\0\0"}


def block_address(pid, python):
    """Where the process's counter block is, or 0 if it has none."""
    sections = run("readelf", "-SW", python.probes).stdout
    anchor = int(sections.split(".vmtally.anchor")[1].split()[1], 16)
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        base = int(maps.read().partition("-")[0], 16)
        return int.from_bytes(os.pread(memory.fileno(), 8, base + anchor), "little")


class Puppet(Child):
    """A command that ends in an interpreter. It is blocked in os.read between orders."""

    def __init__(self, *command, **options):
        super().__init__(*command, OBEY, **options)
        self.paused()

    def order(self, expression):
        self.process.stdin.write(expression.encode() + b"\n")

    def do(self, expression):
        """Evaluates an expression among the names of programs/work.py."""
        self.order(expression)
        return self.paused()


def setns(file):
    if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), 0):
        raise OSError(ctypes.get_errno(), "setns")


class Box:
    """PID and mount namespaces, in which -a sees nothing but what the test has started.

    The bundled interpreter is hidden there, because -a would switch it on for everyone.
    """

    def __init__(self, cleanup):
        holder = cleanup.enter_context(Child(
            "unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec",
            'mount -t tmpfs none "$0"; echo; exec env --ignore-signal=CHLD sleep infinity',
            paths.PROBED_INSTALL / "bin"))
        assert holder.stdout.read() == "", holder.stderr.rest()
        self.pid = holder.pid
        self._pids = cleanup.enter_context(open(f"/proc/{holder.pid}/ns/pid_for_children"))
        self._mounts = cleanup.enter_context(open(f"/proc/{holder.pid}/ns/mnt"))

    def __call__(self, start, *words, **options):
        """Calls a function that starts a process, such as `run` or `attach`, inside."""
        with contextlib.ExitStack() as stack:
            stack.callback(setns, stack.enter_context(open("/proc/self/ns/pid")))
            setns(self._pids)
            return start(*words, preexec_fn=lambda: setns(self._mounts), **options)
