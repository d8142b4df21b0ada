"""After a line of input, it leaks at three rates, beside memory that only seems to.

All goes by the clock, so the rates hold on a loaded machine. The loop makes garbage meanwhile.
"""

import collections
import functools
import itertools
import time

leaked, cache, buffer, loaded = [], {}, bytearray(), []
recent, keys = collections.deque(maxlen=20_000), itertools.count()


def leak():
    """1 MB a second."""
    leaked.append(bytes(967))


def remember():
    """2.1: an entry has 500 bytes, and about 25 more in its table."""
    cache[f"{len(cache):0459}"] = None


def grow():
    """3."""
    buffer.extend(bytes(1000))


@functools.lru_cache(maxsize=5000)
def bounded(key):
    return bytes(1000)


def serve():
    for key in itertools.islice(keys, 500):
        recent.append([key] * 30), bounded(key), bytes(20_000)


print("null", flush=True)
input()
began = time.monotonic()
while True:
    seconds = time.monotonic() - began
    while len(leaked) < 1000 * seconds:
        leak()
    while len(cache) < 4000 * seconds:
        remember()
    while len(buffer) < 3e6 * seconds:
        grow()
    if seconds > 4 and not loaded:
        loaded.extend(bytes(1000) for _ in range(20_000))
    serve()
