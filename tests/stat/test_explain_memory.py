"""explain on programs whose memory grows at a known rate, or does not grow."""

import re

import pytest

from support import stock
from support.collector import Result, vmtally, wait_until_counting
from support.paths import COLLECTOR

pytestmark = pytest.mark.bpf

# All goes by the clock, so the rates hold on a loaded machine. The loop makes garbage meanwhile.
SERVICE = """
    import collections, functools, itertools, time
    leaked, cache, buffer, loaded = [], {}, bytearray(), []
    recent, keys = collections.deque(maxlen=20_000), itertools.count()
    def leak(): leaked.append(bytes(967))
    def remember(): cache[f"{len(cache):0459}"] = None
    def grow(): buffer.extend(bytes(1000))
    @functools.lru_cache(maxsize=5000)
    def bounded(key): return bytes(1000)
    def load(): loaded.extend(bytes(1000) for _ in range(20_000))
    def serve():
        for key in itertools.islice(keys, 500):
            recent.append([key] * 30), bounded(key), bytes(20_000)
    print("null", flush=True)
    input()
    began = time.monotonic()
    while True:
        seconds = time.monotonic() - began
        while len(leaked) < 1000 * seconds: leak()
        while len(cache) < 4000 * seconds: remember()
        while len(buffer) < 3e6 * seconds: grow()
        if seconds > 4 and not loaded: load()
        serve()
"""


def growth(result):
    """In MB a second, by line."""
    return {one["line"]: float(re.search(r"by ~([\d.]+) MB a second", one["text"])[1])
            for one in result["findings"] if one["kind"] == "memory_growth"}


def test_leaks_are_found_in_ten_seconds_and_nothing_else_is(python, script, spawn, tmp_path):
    hosts = python, stock.find("3.14")
    children = [spawn(host, script(SERVICE, f"{number}.py")) for number, host in enumerate(hosts)]
    collectors = []
    for child in children:
        child.paused()
        collectors.append(spawn(COLLECTOR, "explain", "-p", child.pid, "-o", f"{child.pid}.json",
                                cwd=tmp_path))
        wait_until_counting(collectors[-1])
        child.resume()
    for child, collector in zip(children, collectors):
        collector.wait()
        path = tmp_path / f"{child.pid}.json"
        # An entry of the cache has 500 bytes, and about 25 more in its table.
        assert growth(Result(path)) == pytest.approx({4: 1, 5: 2.1, 6: 3}, rel=0.2)
        assert vmtally("explain", path).stdout.count("memory_growth") == 3
