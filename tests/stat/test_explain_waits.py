"""explain on small programs that wait. A comment marks each line that a finding should name."""

import pytest

from support import stock
from support.collector import Result, vmtally

pytestmark = pytest.mark.bpf

SLEEPER = """
    import time
    for _ in range(4):
        until = time.thread_time() + 0.15
        while time.thread_time() < until: pass  # hot_line
        began = time.monotonic()
        time.sleep(0.15)  # wait
        print(time.monotonic() - began)
"""

IDLE_POOL = """
    import concurrent.futures, queue, socket, threading, time
    def work():
        jobs.get()
    def beat():
        while True: time.sleep(0.05)
    jobs, pool = queue.Queue(), concurrent.futures.ThreadPoolExecutor(4)
    list(pool.map(threading.Barrier(4).wait, [None] * 4))
    for target in work, work, beat:
        threading.Thread(target=target, daemon=True).start()
    listener = socket.create_server(("127.0.0.1", 0))
    print("null", flush=True)
    listener.accept()
"""

DEADLOCK = """
    import threading
    first, second, both = threading.RLock(), threading.RLock(), threading.Barrier(3)
    def forward():
        with first:
            both.wait()
            with second: pass  # deadlock
    def backward():
        with second:
            both.wait()
            with first: pass  # deadlock
    for target in forward, backward:
        threading.Thread(target=target).start()
    both.wait()
    print("null", flush=True)
"""

COROUTINES = """
    import asyncio, time
    async def ask():
        await asyncio.sleep(0.05)  # wait
    async def block():
        time.sleep(0.03)  # blocked_loop
    async def beat():
        while True: await asyncio.sleep(0.5)
    async def main():
        kept = asyncio.create_task(beat())
        print("null", flush=True)
        while True: await asyncio.gather(block(), ask(), ask())
    asyncio.run(main())
"""


@pytest.fixture(params=["3.9", "3.13"])
def explain(request, script, spawn, tmp_path):
    def go(source, is_command=False):
        words = "--", stock.find(request.param), script(source)
        if not is_command:
            child = spawn(*words[1:])
            child.stdout.read()
            words = "-p", child.pid, "-d", 1.5
        done = vmtally("explain", "-o", tmp_path / "found.json", *words)
        return Result(tmp_path / "found.json", done.stdout)
    return go


def marked(source):
    return {(line.rpartition("# ")[2], number)
            for number, line in enumerate(source.splitlines()) if "# " in line}


def named(result):
    return {(one["kind"], one["line"]): one for one in result["findings"]}


def test_a_program_that_sleeps_for_half_of_its_time(explain):
    result = explain(SLEEPER, is_command=True)
    assert named(result).keys() >= marked(SLEEPER)
    sleep, most = named(result)["wait", 6], sum(map(float, result.stdout.split())) + 0.05
    assert 0.55 < sleep["seconds"] < most and "4 waits" in sleep["text"]
    assert 0.55 < result["wall"]["waits"]["sleep"] < most


def test_idle_threads_are_no_finding(explain):
    result = explain(IDLE_POOL)
    assert result["findings"] == [] and result["wall"]["idle"] > 0.8 * 8 * result["seconds"]


def test_both_lines_of_a_deadlock(explain):
    assert named(explain(DEADLOCK)).keys() == marked(DEADLOCK)


def test_a_coroutine_that_blocks_and_one_that_awaits_but_no_heartbeat(explain):
    found = named(explain(COROUTINES))
    assert {place for place in found if found[place]["basis"] == "wall"} == marked(COROUTINES)
