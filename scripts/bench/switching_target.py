"""usage: switching_target.py STEPS THREADS

Two threads on one CPU hand a byte to each other through pipes, under 20 frames, and each does so
many steps of work in between. THREADS more only sleep. For each line of its input it makes a spell
of switches, and prints the wall time and the CPU time of one, in microseconds.
"""

import os
import sys
import threading
import time
from collections.abc import Callable

STEPS = range(int(sys.argv[1]))
TRIPS = 500
DEPTH = 20
there, back = os.pipe(), os.pipe()


def under(depth: int, function: Callable[[], object]) -> object:
    return under(depth - 1, function) if depth else function()


def answer() -> None:
    while os.read(there[0], 1):
        for _ in STEPS:
            pass
        os.write(back[1], b"x")


def ask() -> None:
    for _ in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        for _trip in range(TRIPS):
            os.write(there[1], b"x")
            os.read(back[0], 1)
            for _step in STEPS:
                pass
        spent = time.perf_counter() - wall, time.process_time() - cpu
        print(*(1e6 * seconds / (2 * TRIPS) for seconds in spent), flush=True)


os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
# A thread that is woken then lets the other finish, so that each byte takes one switch.
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
for target in (answer, *[threading.Event().wait] * int(sys.argv[2])):
    threading.Thread(target=under, args=(DEPTH, target), daemon=True).start()
under(DEPTH, ask)
