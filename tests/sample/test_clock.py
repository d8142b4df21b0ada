"""Time adds up to each process's own CPU clock, and what has no place makes a result inexact."""

import contextlib
import ctypes
import fcntl
import json
import os
import shutil
import signal
import struct
from pathlib import Path

import pytest

from sample.sampling import BURN, CPU, PERIOD, RATE, is_near, sample, sample_heavily, stacks
from support import stock
from support.collector import stat, vmtally, wait_until_counting
from support.paths import COLLECTOR
from support.process import run, wait_until

pytestmark = pytest.mark.bpf
SYS_PIDFD_GETFD = 438
PERF_EVENT_IOC_DISABLE, PERF_EVENT_IOC_PERIOD = 0x2401, 0x40082404

WAITS = BURN + """
import os, sys
from support.guest import pause
while True:
    pause()
    if not os.fork():
        burn(0.2), os._exit(0)
    burn(0.2), os.wait()
"""


@contextlib.contextmanager
def clocks_of(collector):
    """The perf events by which it samples."""
    with contextlib.ExitStack() as stack:
        process = os.pidfd_open(collector.pid)
        stack.callback(os.close, process)
        clocks = []
        for link in Path(f"/proc/{collector.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if "perf_event" in os.readlink(link):
                    clocks.append(ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, process,
                                                            int(link.name), 0))
                    stack.callback(os.close, clocks[-1])
        yield clocks


def throttle(clock):
    fcntl.ioctl(clock, PERF_EVENT_IOC_PERIOD, struct.pack("Q", 10 * PERIOD))


def unplug(clock):
    """As the kernel does to the events of a CPU that goes offline."""
    fcntl.ioctl(clock, PERF_EVENT_IOC_DISABLE)


def step_with(fault, target, collector):
    """The collector is stopped meanwhile, or it would mend its clocks."""
    collector.suspend()
    with clocks_of(collector) as clocks:
        for clock in clocks:
            fault(clock)
    target.step()
    collector.signal(signal.SIGCONT)


def test_readings_that_outlast_their_period(python, script):
    program = script(BURN + """
def down(depth): return down(depth - 1) if depth else burn(0.4)
burn(0.4), down(400)
""")
    result = sample_heavily(10000, python, program)
    for depth in 2, 403:
        assert is_near(sum(time for stack, time in stacks(result).items()
                           if (stack[-1][0], len(stack)) == ("burn", depth)), 4e8, 10**5)


def test_a_program_that_keeps_falling_asleep(python, script):
    result = stat("-e", "time", "--rate", 10000, "--", python, script(BURN + """
for _ in range(1000): burn(0.0003), time.sleep(0.0005)
print(time.process_time_ns())
"""))
    assert is_near(result.counts[CPU], int(result.stdout), 10**5)


@pytest.mark.parametrize("fault", [throttle, unplug])
def test_samples_that_were_never_taken(fault, python, script, spawn, attach):
    """Of a process that goes on, and of one that comes and goes."""
    target = spawn(python, script(WAITS))
    target.paused()
    collector = attach("-e", "time", "--rate", RATE, "--by", "process,function", "-p", target.pid,
                       "--children")
    step_with(fault, target, collector)
    result = collector.stop()
    times = result.rows(CPU, "pid")
    assert len(times) == 2 and all(is_near(time, 2e8) for time in times.values())
    assert result["samples"] * PERIOD == result.counts[CPU] and result["processes"] == 2
    assert is_near(result["lost_samples"] * PERIOD, 3.6e8 if fault is throttle else 4e8)
    assert not result["exact"] and "no sample saw" in result["warnings"][0]


def test_a_stopped_clock_is_started_again_and_later_intervals_are_exact(python, script, spawn):
    target = spawn(python, script(WAITS))
    target.paused()
    collector = spawn(COLLECTOR, "stat", "-e", "time", "--rate", RATE, "--by", "function",
                      "-I", 100, "-f", "json", "-p", target.pid)
    wait_until_counting(collector)
    step_with(unplug, target, collector)

    def are_running():
        with clocks_of(collector) as clocks:
            return len(clocks) == os.cpu_count() and all(
                os.read(clock, 8) != os.read(clock, 8) for clock in clocks)
    wait_until(are_running, "the clocks run again")
    target.step()
    collector.signal(signal.SIGINT)
    results = [json.loads(line) for line in collector.finish().splitlines()]
    assert is_near(sum(each["counts"].get(CPU, 0) for each in results), 4e8)
    [missed] = [each for each in results if not each["exact"]]
    assert is_near(missed["lost_samples"] * PERIOD, 2e8)


def test_time_before_python_is_not_missing(python, script):
    loop = "i=0; while [ $i -lt 150000 ]; do i=$((i+1)); done"
    program = script(BURN + "burn(0.1)")
    result = sample("function", "--", "sh", "-c", f"{loop}; exec {python} {program}")
    assert result["exact"] and result.counts[CPU] - result.rows(CPU, "function")["burn"] < 8e7


@pytest.fixture
def hidden(tmp_path):
    """hidden(name) is a CPython that exports no _PyRuntime. It can load no extension module."""
    def copy(name):
        plain = stock.find("3.14").path.resolve()
        image = plain.read_bytes()
        code = 5381
        for byte in b"_PyRuntime":
            code = (code * 33 + byte) % 2**32
        # In the table of hashes, the lowest bit has another use.
        (tmp_path / name).write_bytes(image.replace(struct.pack("I", code)[1:], bytes(3), 1))
        shutil.copymode(plain, tmp_path / name)
        return "env", f"PYTHONHOME={plain.parents[1]}", tmp_path / name
    return copy


def test_a_python_that_is_not_recognized(hidden, script, spawn, attach):
    ended = sample("process", "--", *hidden("python3"), "-S", script(BURN + "burn(0.3)"))
    target = spawn(*hidden("service"), "-S", script(BURN + "print(0), input(), burn(0.3)\n" * 2),
                   env={"PYTHONUNBUFFERED": 1})
    target.paused()
    collector = attach("-e", "time", "--by", "process", "-p", target.pid)
    target.step()
    for result in ended, collector.stop():
        [time] = result.rows(CPU, "pid").values()
        assert is_near(time, 3e8) and result["lost_samples"] == result["samples"]
        assert not result["exact"] and "exports no symbols" in result["warnings"][0]


def test_time_in_no_python_frame_is_not_all_is_well(python, script, spawn, attach, tmp_path):
    (tmp_path / "spin.c").write_text("void *spin(void *unused) { for (;;); }")
    run("cc", "-shared", "-fPIC", "-o", tmp_path / "spin.so", tmp_path / "spin.c")
    target = spawn(python, script(f"""
        import ctypes
        from support.guest import pause
        ctypes.CDLL(None).pthread_create(ctypes.byref(ctypes.c_void_p()), None,
                                         ctypes.CDLL("{tmp_path}/spin.so").spin, None)
        pause()
    """))
    target.paused()

    def ticks():
        return int(Path(f"/proc/{target.pid}/stat").read_text().split()[13])
    collector, start = attach("-e", "time", "--by", "stack", "-p", target.pid), ticks()
    wait_until(lambda: ticks() > start + 20, "it has used 0.2 s")
    result = collector.stop()
    assert not result["exact"] and "no sample found a Python frame" in result["warnings"][0]
    text = vmtally("explain", collector.output).stdout
    assert "100% of the CPU time is at no line" in text and "Nothing was found" not in text


def test_a_run_that_falls_between_two_samples(python, script, spawn, attach):
    target = spawn(python, script(WAITS))
    target.paused()
    collector = attach("-e", "time", "--rate", 1, "--by", "stack", "-p", target.pid)
    step_with(unplug, target, collector)
    result = collector.stop()
    assert not result["exact"] and "raise --rate" in result["warnings"][0]
    text = vmtally("explain", collector.output).stdout
    assert "No sample found" in text and "Nothing was found" not in text


def test_a_worker_that_may_not_be_read(shared_python, script, spawn, attach):
    """It has none of the interpreter's symbols in place, and cannot be dumped."""
    target = spawn(shared_python, script(BURN + """
import ctypes, os
from support.guest import pause
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
ours, theirs = os.pipe()
if not os.fork():
    os.read(ours, 1), burn(0.5), os._exit(0)
pause()
os.write(theirs, b"go"), os.wait()
pause()
"""), env={"LD_BIND_NOW": 1})
    target.paused()
    collector = attach("-e", "time", "-p", target.pid, "--children",
                       under=("setpriv", "--bounding-set=-sys_ptrace"))
    target.step()
    result = collector.stop()
    assert not result["exact"] and "CAP_SYS_PTRACE" in result["warnings"][0]
