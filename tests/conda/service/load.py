"""usage: load.py PORT[,PORT] [PATH...]

Asks the service on that port of loopback for each path four times at once, and again when all have
been answered, so the mix of requests is the same however slow some are. It prints its figures once
the service is warm, and then for each line of its input those since the last. Times are seconds.
Two services take turns, round by round, and each has a line of figures.
"""

import asyncio
import json
import re
import statistics
import sys
import time

PATHS = sys.argv[2:] or "/search /orders /customer /stock /shipping /report /rate".split()
AT_ONCE = 4
WARMING_ROUNDS = 3


async def fetch(path, reader, writer):
    start = time.monotonic()
    writer.write(f"GET {path} HTTP/1.1\r\nHost: store\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), (path, head)
    await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    return time.monotonic() - start


def report(latencies, seconds):
    print(json.dumps({"requests": len(latencies), "per_second": len(latencies) / seconds,
                      "mean": statistics.mean(latencies), "median": statistics.median(latencies),
                      "p99": statistics.quantiles(latencies, n=100, method="inclusive")[-1]}),
          flush=True)


async def main():
    services = [[(path, *await asyncio.open_connection("127.0.0.1", port))
                 for _ in range(AT_ONCE) for path in PATHS]
                for port in map(int, sys.argv[1].split(","))]

    async def run_until(is_done):
        latencies, seconds, rounds = [[] for _ in services], [0 for _ in services], 0
        while not rounds or not is_done(rounds):
            for turn, clients in enumerate(services):
                start = time.monotonic()
                latencies[turn] += await asyncio.gather(*(fetch(*client) for client in clients))
                seconds[turn] += time.monotonic() - start
            rounds += 1
        return zip(latencies, seconds)

    found = await run_until(lambda rounds: rounds == WARMING_ROUNDS)
    while True:
        for figures in found:
            report(*figures)
        line = asyncio.get_running_loop().run_in_executor(None, sys.stdin.readline)
        found = await run_until(lambda _: line.done())
        if not line.result():
            return


asyncio.run(main())
