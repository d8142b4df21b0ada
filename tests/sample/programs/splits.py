"""Spends CPU time in known ways, and prints how much by each thread's own clock."""

import gc
import hashlib
import json
import sys
import threading
import time

ROUNDS = int(sys.argv[1])
DATA = bytes(1 << 20)


def in_python():
    for _ in range(30_000):
        pass


def in_c():
    sum(range(50_000))


def without_gil():
    hashlib.sha256(DATA)


def collecting():
    gc.collect()


def in_thread():
    for _ in range(30_000):
        pass


def spend(function, milliseconds):
    start = time.thread_time_ns()
    while time.thread_time_ns() - start < milliseconds * 10**6:
        function()
    spent[function.__name__] += time.thread_time_ns() - start


spent = dict.fromkeys(("in_python", "in_c", "without_gil", "collecting", "in_thread"), 0)
gc.disable()
for _ in range(ROUNDS):
    spend(collecting, 10)
second = threading.Thread(target=spend, args=(in_thread, 20 * ROUNDS), name="second")
second.start()
for _ in range(ROUNDS):
    spend(in_python, 30)
    spend(in_c, 10)
    spend(without_gil, 15)
second.join()
print(json.dumps({"spent": spent, "main": threading.get_native_id(), "second": second.native_id}))
