"""Counts thousands of short interpreters with -a: exactly, in little memory and time."""

import collections
import subprocess
import time
from pathlib import Path

from .common import Bench, number_in, require

INTERPRETERS = 5000
ALIVE = 200
KILL_EVERY = 10
CHANGES = 7
MEMORY_LIMIT_KB = 64 << 10
GROWTH_LIMIT_KB = 256
CORE_LIMIT = 0.02

PROGRAM = f"""
import posix
class Thing: pass
for _ in range({CHANGES}): Thing().__class__ = Thing
posix.write(1, b".")
posix.read(0, 1)
"""


def memory_kb(pid: int) -> tuple[int, int]:
    """The peak resident size, and the kernel's charge for the maps."""
    maps = {number_in(info, "map_id"): number_in(info, "memlock")
            for info in Path(f"/proc/{pid}/fdinfo").iterdir()
            if info.exists() and number_in(info, "max_entries")}
    return number_in(Path(f"/proc/{pid}/status"), "VmHWM"), sum(maps.values()) >> 10


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


class Crowd:
    def __init__(self, python: str) -> None:
        self.command = [python, "-c", PROGRAM]
        self.alive: collections.deque[subprocess.Popen[bytes]] = collections.deque()

    def add(self, count: int) -> None:
        for _ in range(count):
            if len(self.alive) == ALIVE:
                self.end_oldest()
            process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.alive.append(process)
            require(process.stdout and process.stdout.read(1), "an interpreter failed")

    def end_oldest(self) -> None:
        process = self.alive.popleft()
        if process.pid % KILL_EVERY == 0:
            process.kill()
        process.communicate()


def run(bench: Bench) -> str:
    collector = bench.attach("-a", "--python", bench.python)
    crowd = Crowd(bench.python)
    start, cpu_start = time.monotonic(), cpu_seconds(collector.pid)
    sizes = []
    for count in INTERPRETERS // 5, INTERPRETERS - INTERPRETERS // 5:
        crowd.add(count)
        time.sleep(0.1)
        resident, maps = memory_kb(collector.pid)
        sizes.append(resident + maps)
        print(f"{count} more interpreters: {resident} KB resident, {maps} KB of maps", flush=True)
    seconds, cpu = time.monotonic() - start, cpu_seconds(collector.pid) - cpu_start
    stopping = time.time()
    result = bench.stop(collector)
    delay = bench.output.stat().st_mtime - stopping
    while crowd.alive:
        crowd.end_oldest()
    print(f"{cpu:.2f} s of CPU in {seconds:.0f} s ({cpu / seconds:.2%} of a core); the result came "
          f"{delay * 1e3:.0f} ms after the stop")
    counted = result["processes"], result["counts"]["rare.set_class"]
    require(counted == (INTERPRETERS, INTERPRETERS * CHANGES), f"wrong totals: {counted}")
    require(sizes[1] < MEMORY_LIMIT_KB, "the collector is too large")
    require(sizes[1] - sizes[0] < GROWTH_LIMIT_KB, "the collector has grown")
    require(cpu / seconds < CORE_LIMIT, "the collector is too busy")
    return f"{sizes[1]} KB, {cpu / seconds:.1%} of a core"
