"""usage: large_driver.py METHOD functions|shuffled|regions COUNT

Runs inside the interpreter that is being measured, as a large program. It prints a line once it has
warmed up, and then a JSON value for each line of its input. METHOD is the name of a function below
that measures. `shuffled` calls the functions in another order than they were made and first run in.
"""

import functools
import importlib
import json
import os
import random
import sys
import time
from collections.abc import Callable

Work = Callable[[], object]
PAUSE_SECONDS = 4
PIECE = 50  # calls
FORKS = 3
TIMED_CALLS = 50_000

large = importlib.import_module("support.large")


def in_region(name: str, function: Callable[[int], object]) -> None:
    with sys.modules["vmtally"].region(name):
        function(1)


def make_pieces(kind: str, count: int) -> list[Work]:
    """The program's work, in pieces of some microseconds each."""
    functions = large.functions(count)
    if kind == "regions":
        importlib.import_module("vmtally")
        return [functools.partial(in_region, str(number), function)
                for number, function in enumerate(functions)]
    if kind == "shuffled":
        large.call_each(functions)
        random.Random(0).shuffle(functions)
    return [functools.partial(large.call_each, functions[start:start + PIECE])
            for start in range(0, count, PIECE)]


def run_all(pieces: list[Work]) -> None:
    for piece in pieces:
        piece()


def pause(pieces: list[Work]) -> float:
    """The longest that a piece took of the thread's own CPU time, which has BPF's work in it."""
    longest = 0.0
    end = time.monotonic() + PAUSE_SECONDS
    before = time.thread_time()
    while time.monotonic() < end:
        for piece in pieces:
            piece()
            now = time.thread_time()
            longest, before = max(longest, now - before), now
    return longest


def fork(pieces: list[Work]) -> float:
    """The CPU time of a fork whose child exits at once, in both processes."""
    def once() -> float:
        start = time.thread_time()
        if (pid := os.fork()) == 0:
            os._exit(0)
        child = os.wait4(pid, 0)[2]
        return time.thread_time() - start + float(child.ru_utime + child.ru_stime)
    return min(once() for _ in range(FORKS))


def call_time(pieces: list[Work]) -> float:
    """The CPU time of one call. The first pass takes the caches back from other programs."""
    repeated = pieces * (TIMED_CALLS // PIECE // len(pieces))
    run_all(repeated)
    start = time.thread_time()
    run_all(repeated)
    return (time.thread_time() - start) / TIMED_CALLS


def switching_on(pieces: list[Work]) -> float:
    """The CPU time that the first call of each function takes more, once events are on."""
    def once(work: Work) -> float:
        start = time.thread_time()
        work()
        run_all(pieces)
        return time.thread_time() - start
    return once(lambda: importlib.import_module("vmtally").start("events")) - once(int)


def call_marks(pieces: list[Work]) -> list[int]:
    mark: Callable[[], int] = importlib.import_module("driver").mark
    before = mark()
    run_all(pieces)
    return [before, mark()]


def main(method: str, kind: str, count: str) -> None:
    pieces = make_pieces(kind, int(count))
    for _ in range(3):
        run_all(pieces)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(flush=True)
    for _ in sys.stdin:
        print(json.dumps(globals()[method](pieces)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
