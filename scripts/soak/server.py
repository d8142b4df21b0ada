"""A busy program with threads, asyncio and forks, which checks its own answers.

For each "." of input it stops work, and prints its rounds so far and its speed. For a "?" it prints
what is hooked into it.
"""

import asyncio
import gc
import json
import os
import select
import sys
import time
from concurrent.futures import ThreadPoolExecutor

TERMS = 5000
SUM_OF_SQUARES = (TERMS - 1) * TERMS * (2 * TERMS - 1) // 6


class Square:
    def __init__(self, side: int) -> None:
        self.side = side

    def area(self) -> int:
        if self.side % 100 == 99:
            raise ArithmeticError
        return self.side * self.side


def compute() -> int:
    total = 0
    for square in (Square(side) for side in range(TERMS)):
        try:
            total += square.area()
        except ArithmeticError:
            total += square.side ** 2
    return total


async def in_task() -> int:
    await asyncio.sleep(0)
    return compute()


def fork_and_compute() -> int:
    pid = os.fork()
    if pid == 0:
        os._exit(compute() != SUM_OF_SQUARES)
    return os.waitpid(pid, 0)[1]


def time_compute() -> float:
    start = time.thread_time()
    compute()
    return time.thread_time() - start


def hooks() -> list[object]:
    tools = [getattr(sys, "monitoring").get_tool(tool) for tool in range(6)]
    return [*filter(None, tools), *map(repr, gc.callbacks)]


async def serve(threads: ThreadPoolExecutor) -> None:
    loop = asyncio.get_running_loop()
    rounds = 0
    while True:
        jobs = [loop.run_in_executor(threads, compute) for _ in range(4)]
        answers = await asyncio.gather(*jobs, in_task(), in_task())
        if set(answers) != {SUM_OF_SQUARES} or fork_and_compute():
            sys.exit(f"a wrong answer in round {rounds}")
        rounds += 1
        if select.select([0], [], [], 0)[0]:
            order = os.read(0, 1)
            if not order:
                return
            if order == b"?":
                print(json.dumps(hooks()), flush=True)
                continue
            best = min(time_compute() for _ in range(2000))
            print(json.dumps([rounds, best]), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(ThreadPoolExecutor(4)))
