"""A small program that sleeps, computes and leaks, for the guides."""

import json
import time

kept: list[bytes] = []


def remember() -> None:
    kept.append(bytes(20_000))


def encode() -> str:
    return json.dumps(list(range(50_000)))


for _ in range(300):
    remember()
    encode()
    time.sleep(0.005)
