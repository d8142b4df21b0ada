"""usage: in_c.py LIBRARY SECONDS [numpy]

Spends about so long in each of several parts, and prints the CPU time that each took.
"""

import ctypes
import json
import os
import random
import re
import sys
import time
import zlib

library = ctypes.CDLL(sys.argv[1])
TEXT = bytes(random.Random(1).choices(b"abcdefgh ", k=50_000))
PATTERN = re.compile(rb"(?:a|b|c)+[d-h]*x")


def compress():
    zlib.compress(TEXT, 9)


def match():
    PATTERN.search(TEXT)


def called_back():
    for _ in range(300_000):
        pass


CALLBACK = ctypes.CFUNCTYPE(None)(called_back)


def call_c():
    library.call_back(CALLBACK)


def in_thread():
    library.work_in_thread(50)


def in_kernel():
    os.urandom(1 << 20)


def multiply():
    matrix @ matrix


parts = [compress, match, call_c, in_thread, in_kernel]
if "numpy" in sys.argv:
    import numpy
    matrix = numpy.ones((900, 900))
    parts = [compress, match, call_c, multiply]
spent = {}
for part in parts:
    start = time.process_time()
    while time.process_time() < start + float(sys.argv[2]):
        part()
    spent[part.__name__] = time.process_time() - start
print(json.dumps(spent))
