"""A service with known costs. `knead` takes most of the CPU time: three fifths of it for `bread`.
`stocktake` runs once, in the middle of the run, and prints when."""

import json
import threading
import time
import zlib

import vmtally

ORDERS = 10
DIGITS = list(range(10)) * 2000
FLOUR = bytes(range(256)) * 4000


def knead(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        [n * n % 7 for n in DIGITS]  # <b>slow</b></script>


def bread():
    knead(0.09)


def pizza():
    knead(0.03)
    time.sleep(0.005)


def wrap():
    zlib.compress(FLOUR, 9)


def stocktake():
    began = time.time()
    knead(0.3)
    print(json.dumps([began, time.time()]))


threading.current_thread().name = "<i>cook</i>"
for order in range(ORDERS):
    with vmtally.region("GET /bread"):
        bread()
        wrap()
    with vmtally.region("GET /pizza"):
        pizza()
    if order == ORDERS // 2:
        stocktake()
