"""usage: sampling_target.py SECONDS DEPTH

Spins under so many functions once its input says so, and prints the share of its time for which it
was held up by interrupts and stops. Those show as gaps between two readings of the clock. Waits for
a CPU are left out, and it is the median of many short spells, so other work disturbs it little.
"""

import os
import statistics
import sys
import time
import types
from collections.abc import Callable

GAP_NS = 1500
SPELL_NS = 25_000_000
SCHEDULE = os.open("/proc/thread-self/schedstat", os.O_RDONLY)


def waited() -> int:
    return int(os.pread(SCHEDULE, 100, 0).split()[1])


def spin() -> float:
    clock, waits, held, free = time.perf_counter_ns, waited(), 0, 0
    last = clock()
    while held + free < SPELL_NS:
        now = clock()
        if now - last < GAP_NS:
            free += now - last
        else:
            before, waits = waits, waited()
            held += max(now - last - (waits - before), 0)
            now = clock()
        last = now
    return held / (held + free)


def measure() -> float:
    end, shares = time.monotonic() + float(sys.argv[1]), []
    while time.monotonic() < end:
        shares.append(spin())
    return statistics.median(shares)


def wrap(inner: Callable[[], float]) -> Callable[[], float]:
    """Each caller has a code object of its own, as in a real program."""
    def caller() -> float:
        return inner()
    return types.FunctionType(caller.__code__.replace(), globals(), closure=caller.__closure__)


outermost: Callable[[], float] = measure
for _ in range(int(sys.argv[2]) - 3):
    outermost = wrap(outermost)
print(flush=True)
sys.stdin.readline()
print(outermost(), flush=True)
