"""Python as glue between C functions, some of which call back."""

import bisect
import collections
import functools
import heapq
import math
import struct
import zlib

RECORD = struct.Struct("<IHd")


def run(scale):
    checksum = 0
    for turn in range(scale):
        heap, ordered, recent = [], [], collections.deque(maxlen=16)
        buckets = {}
        for index in range(2000):
            value = pow(index + turn, 3, 10_007)
            heapq.heappush(heap, value)
            if len(heap) > 64:
                bisect.insort(ordered, heapq.heappop(heap))
            recent.append(math.gcd(value, 360))
            buckets.setdefault(str(value).zfill(5)[:2], []).append(value)
            packed = RECORD.pack(value, min(recent), math.sqrt(value))
            if isinstance(packed, bytes):
                checksum = zlib.crc32(packed, checksum)
        largest = sorted(buckets.values(), key=lambda bucket: -len(bucket))[0]
        checksum ^= functools.reduce(lambda left, right: left ^ right, largest, ordered[-1])
    return checksum
