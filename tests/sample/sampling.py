"""Sampling a program, and judging an estimate."""

import math
from pathlib import Path

from support.collector import stat
from support.process import run

PROGRAMS = Path(__file__).parent / "programs"
CPU, GIL, GC = "time.cpu_ns", "time.gil_ns", "time.gc_ns"
RATE = 4999
PERIOD = 10**9 // RATE

BURN = """
import time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000): pass
"""


def sample(keys, *target, **options):
    return stat("-e", "time", "--rate", RATE, "--by", keys, *target, **options)


def sample_heavily(rate, *command):
    """Stacks that come so fast that the ring would overflow if the collector waited for a CPU."""
    return stat("-e", "time", "--rate", rate, "--by", "stack", "--", "nice", "-n", 20, *command,
                under=("nice", "-n", -20))


def is_near(estimate, truth, period=PERIOD):
    """Within six standard deviations of as many random samples, which ticks that are evenly
    spaced can only better. A virtual machine that is held up skews both clocks, hence the tenth."""
    return abs(estimate - truth) <= 6 * math.sqrt(truth * period) + 6 * period + truth / 10


def named(minor, *names):
    """The functions' names in that version, with spaces. Before 3.11 a method's lacks its class."""
    return " ".join(name.split(".")[-1] if minor < 11 else name for name in names)


def spell(result, number):
    """A stack as ((function, line), ...), outermost first."""
    frames = []
    while number is not None:
        frame, number = result["stacks"][number]
        frames.append((result["frames"][frame]["function"], result["frames"][frame]["line"]))
    return tuple(reversed(frames))


def stacks(result, counter=CPU):
    """{spelled stack: nanoseconds}, for the rows that have a stack."""
    sums = {}
    for number, count in result.rows(counter, "stack").items():
        if number is not None:
            stack = spell(result, number)
            sums[stack] = sums.get(stack, 0) + count
    return sums


def compile_against(python, *arguments):
    """Runs the C compiler with the interpreter's own headers, the internal ones too."""
    headers = run(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))").stdout
    run("cc", "-O1", "-DPy_BUILD_CORE", f"-I{headers.strip()}", f"-I{headers.strip()}/internal",
        *arguments)
