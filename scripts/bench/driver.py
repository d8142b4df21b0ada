"""usage: driver.py PEER SCALE WORKLOAD...

Runs inside the interpreter that is being measured, and prints one JSON object.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

Run = Callable[[int], object]


def counter() -> Callable[..., None]:
    """The cheapest that Python allows: one closure and one increment an event."""
    count = 0

    def callback(code: object, offset: int, first: object = 0, second: object = 0) -> None:
        nonlocal count
        count += 1
    return callback


def nothing() -> object:
    return importlib.import_module("nothing").nothing


def listen(wanted: Callable[[str], bool], make: Callable[[], object] = counter) -> None:
    monitoring: Any = getattr(sys, "monitoring")
    monitoring.use_tool_id(monitoring.PROFILER_ID, "bench")
    events = [bit for name, bit in vars(monitoring.events).items() if bit and wanted(name)]
    for event in events:
        monitoring.register_callback(monitoring.PROFILER_ID, event, make())
    monitoring.set_events(monitoring.PROFILER_ID, sum(events))


def is_of_events(name: str) -> bool:
    """From 3.14, BRANCH stands for two others."""
    return name != "INSTRUCTION" and (name != "BRANCH" or sys.version_info < (3, 14))


def track_with_memray() -> None:
    memray = importlib.import_module("memray")
    nowhere = memray.FileDestination(os.devnull, overwrite=True, compress_on_exit=False)
    tracker = memray.Tracker(destination=nowhere, trace_python_allocators=True)
    tracker.__enter__()
    atexit.register(tracker.__exit__, None, None, None)


def count_with_pystats() -> None:
    """It would print whatever is left at the exit."""
    atexit.register(getattr(sys, "_stats_clear"))
    atexit.register(getattr(sys, "_stats_off"))
    getattr(sys, "_stats_on")()


PEERS: dict[str, Callable[[], object]] = {
    "none": lambda: None,
    "pystats": count_with_pystats,
    "cprofile": lambda: importlib.import_module("cProfile").Profile().enable(),
    "tracemalloc": lambda: importlib.import_module("tracemalloc").start(),
    "memray": track_with_memray,
    "py_start": lambda: listen(lambda name: name == "PY_START"),
    "events": lambda: listen(is_of_events),
    "nothing": lambda: listen(is_of_events, nothing),
    "nothing_at_start": lambda: listen(lambda name: name == "PY_START", nothing),
    "hooks": lambda: importlib.import_module("nothing").hook_allocators(),
    "coverage": lambda: importlib.import_module("coverage").Coverage(
        data_file=None, cover_pylib=True, include="*").start(),
}


def mark() -> int:
    """Makes valgrind write the counts so far, under the PID that this returns.

    A forked child inherits them. It dies by a signal, so that no exit code of ours runs.
    """
    pid = os.fork()
    if pid == 0:
        os.kill(os.getpid(), signal.SIGTERM)
    os.waitpid(pid, 0)
    return pid


def marks(run: Run, scale: int) -> dict[str, object]:
    before = mark()
    answer = run(scale)
    return {"before": before, "after": mark(), "answer": answer}


def main(peer: str, scale: str, *names: str) -> None:
    sys.path += os.environ["PACKAGES"].split(":")
    runs: dict[str, Run] = {name: importlib.import_module("workloads").load(name) for name in names}
    PEERS[peer]()
    results = {}
    for name, run in runs.items():
        run(1)
        gc.collect()
        results[name] = marks(run, int(scale))
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
