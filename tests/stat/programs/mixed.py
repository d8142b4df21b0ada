"""usage: mixed.py SECONDS [PART...]

Repeats the same work for so much CPU time, and prints what each part took. A part runs once a
round, and once more each time that it is named.
"""

import hashlib
import json
import sys
import time

DATA = bytes(2_000_000)


def floats():
    x = 0.5
    for _ in range(150_000):
        x = x * 0.999 + 0.25 / (x + 1.5)


def allocation():
    for _ in range(1000):
        [(k, [k]) for k in range(30)]


def calls(depth=21):
    return depth < 2 or calls(depth - 1) + calls(depth - 2)


def exceptions():
    for key in range(6000):
        try:
            {}[key]
        except KeyError:
            pass
    for key in range(2000):
        try:
            [][key]  # less often
        except IndexError:
            pass


def digest():
    hashlib.md5(DATA).digest()


names = "floats", "allocation", "calls", "exceptions", "digest", *sys.argv[2:]
spent, rounds = dict.fromkeys(names, 0), 0
while sum(spent.values()) < float(sys.argv[1]):
    rounds += 1
    for name in names:
        began = time.thread_time()
        globals()[name]()
        spent[name] += time.thread_time() - began
print(json.dumps({"rounds": rounds, "spent": spent}))
