"""Calls tick() 1,111,111 times, each digit in another way, and the same on every run."""

import os
import sys

import vmtally


def tick():
    pass


def ticks(times):
    for _ in range(times):
        tick()


def again(times):
    return [sys.executable, __file__, str(times)]


def in_child(work):
    if not os.fork():
        work()
    os.wait()


def main():
    ticks(1)
    with vmtally.region("outer"):
        ticks(10)
        with vmtally.region("inner"):
            ticks(1_000_000)
        in_child(lambda: (ticks(100), os._exit(0)))
    in_child(lambda: (ticks(1000), os.execv(sys.executable, again(10_000))))
    try:
        os.execv("/", ["nothing"])
    except OSError:
        os.waitpid(os.posix_spawn(sys.executable, again(100_000), os.environ), 0)


if sys.argv[1:]:
    ticks(int(sys.argv[1]))
else:
    main()
