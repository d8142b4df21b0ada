"""The set `tasks`: where asyncio's tasks are suspended, and what blocks their loop."""

import json

import pytest

from sample.sampling import BURN, named, spell, stacks
from sample.waiting import MEASURED, about_asleep
from support.collector import stat

pytestmark = pytest.mark.bpf
SUSPENDED, BLOCKED = "task.wait_ns", "loop.blocked_ns"


def test_tasks_by_their_chains_of_awaits(plain, minor, script, spawn, attach):
    target = spawn(plain, script("""
import asyncio, os, socket, types
async def sleeper(): await asyncio.sleep(1000)
async def outer(): await sleeper()
async def locked(): await asyncio.Event().wait()
async def reader():
    streams = await asyncio.open_connection(sock=pair[0])
    await streams[0].read(1)
async def parent(): await asyncio.gather(plain())
async def plain(): await asyncio.Future()
async def numbers(): yield await plain()
async def iterator():
    async for _ in numbers(): pass
class Wrapper:
    def __await__(self): return plain().__await__()
@types.coroutine
def old_style(): yield from Wrapper().__await__()
async def wrapped(): await old_style()
async def finished(): pass
async def main():
    tasks = [asyncio.create_task(each()) for each in
             (outer, outer, locked, reader, parent, iterator, wrapped, finished)]
    await asyncio.sleep(0.05)
    os.write(1, b"null\\n")
    await tasks[0]
pair = socket.socketpair()
asyncio.run(main())
"""))
    target.stdout.read()
    result = attach("-e", "tasks", "--by", "stack,detail", "-p", target.pid, "-d", 1).result()
    found = {}
    for (number, detail), ns in result.rows(SUSPENDED, "stack", "detail").items():
        root, *names = (name for name, _ in spell(result, number))
        assert root == "[long-lived task]"
        found[" ".join(names), detail] = ns
    whole = result["seconds"] * 1e9
    assert found == pytest.approx({
        ("outer sleeper sleep", "sleep"): 2 * whole,
        (named(minor, "locked", "Event.wait"), "lock"): whole,
        (named(minor, "reader", "StreamReader.read", "StreamReader._wait_for_data"),
         "socket"): whole,
        ("parent", "tasks"): whole,
        ("plain", "future"): whole,
        ("iterator numbers plain", "future"): whole,
        ("wrapped old_style plain", "future"): whole,
        ("main", "tasks"): whole}, rel=0.05)
    assert {frame["kind"] for frame in result["frames"]} == {"task"}


@pytest.mark.parametrize("version", ["3.9", "3.13", "3.14t"])
def test_many_short_tasks(plain, script):
    """There are too many to read in one look, and they come and go meanwhile."""
    result = stat("-e", "task.wait_ns", "--by", "stack", "--", plain, script("""
import asyncio, json, time
truth = {"quick": 0, "slow": 0}
async def quick(): await asyncio.sleep(0.1)
async def slow(): await asyncio.sleep(0.3)
async def request():
    for step in quick, slow:
        began = time.monotonic_ns()
        await step()
        truth[step.__name__] += time.monotonic_ns() - began
async def main():
    for _ in range(1000):
        last = asyncio.create_task(request())
        await asyncio.sleep(0.002)
    await last
asyncio.run(main())
print(json.dumps(truth))
"""))
    for name, truth in json.loads(result.stdout).items():
        found = sum(ns for stack, ns in stacks(result, SUSPENDED).items()
                    if [function for function, _ in stack[:3]] == ["[task]", "request", name])
        assert found == pytest.approx(truth, rel=0.35)  # there is time for only a dozen looks


def test_tasks_that_come_in_bursts(python, script):
    result = stat("-e", "task.wait_ns", "--", python, script("""
import asyncio, time
total = 0
async def main():
    global total
    began = time.monotonic_ns()
    await asyncio.sleep(0.06)
    total += time.monotonic_ns() - began
for _ in range(30): asyncio.run(main()), time.sleep(0.06)
print(total)
"""))
    assert result.counts[SUSPENDED] == pytest.approx(int(result.stdout), rel=0.25)


BLOCKING = BURN + MEASURED + """
import asyncio
def in_a_thread(): time.sleep(0.2), burn(0.1)
async def sleeps():
    with measured("sleeps"): time.sleep(0.2)
async def computes(): burn(0.3)
async def is_busy():
    for _ in range(100):
        burn(0.002)
        await asyncio.sleep(0)
async def main():
    await asyncio.to_thread(in_a_thread)
    for each in sleeps, is_busy, computes:
        await asyncio.create_task(each())
"""


def check_blocked(result):
    found = {}
    for stack, ns in stacks(result, BLOCKED).items():
        for name in {name for name, _ in stack} & {"in_a_thread", "sleeps", "computes", "is_busy"}:
            found[name] = found.get(name, 0) + ns
    # A short step that is kept from the CPU does block the loop.
    assert found.pop("is_busy", 0) < 2e7
    assert found == {"sleeps": about_asleep(json.loads(result.stdout)["sleeps"]),
                     "computes": pytest.approx(3e8, rel=0.2)}


def test_a_blocked_loop_is_told_from_a_busy_one(plain, script):
    check_blocked(stat("-e", "tasks", "--rate", 999, "--by", "stack", "--", plain,
                       script(BLOCKING + "asyncio.run(main())")))


def test_a_coroutine_that_is_run_by_hand_blocks_no_loop(python, script):
    result = stat("-e", "tasks", "--", python, script("""
import time
async def alone(): time.sleep(0.3)
try: alone().send(None)
except StopIteration: pass
"""))
    assert result["processes"] == 1 and not result.counts.get(BLOCKED)
