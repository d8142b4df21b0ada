"""Threads that do one thing after another, and print when: {phase: [tid, from, to]} in
microseconds since 1970."""

import gc
import hashlib
import json
import socket
import threading
import time

SECONDS = 0.2
phases = {}


def repeat(work):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        work()


def compute():
    repeat(lambda: sum(range(10000)))


def digest(data=bytes(4 << 20)):
    repeat(lambda: hashlib.sha256(data))


def collect(kept=[[] for _ in range(100000)]):
    repeat(gc.collect)


def nap():
    time.sleep(SECONDS)


def receive():
    ours.recv(1)


def run(*works):
    for work in works:
        begin = time.time_ns() // 1000
        work()
        phases[work.__name__] = threading.get_native_id(), begin, time.time_ns() // 1000


ours, theirs = socket.socketpair()
receiver = threading.Thread(target=run, args=[receive], name="receiver")
receiver.start()
run(compute, nap, digest, collect)
theirs.send(b".")
receiver.join()
print(json.dumps(phases))
