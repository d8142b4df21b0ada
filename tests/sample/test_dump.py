"""vmtally dump."""

import json
import os
import re
from pathlib import Path

import pytest

from support import stock
from support.collector import vmtally
from support.privileges import UNPRIVILEGED
from support.process import wait_until

pytestmark = pytest.mark.bpf

DEADLOCK = """\
import threading, time
from support.guest import pause
a, b = threading.Lock(), threading.RLock()
both = threading.Barrier(2)
def forward():
    with a:
        both.wait()
        with b: pass
def inner():
    with a: pass
def backward():
    with b:
        both.wait()
        inner()
def behind():
    while not a.locked(): time.sleep(0.001)
    a.acquire()
threads = [threading.Thread(target=each, name=f"{each.__name__} \\N{SNOWMAN}\\x1b", daemon=True)
           for each in (forward, backward, behind)]
for thread in threads: thread.start()
pause([thread.native_id for thread in threads])
"""


def dump(*arguments):
    return json.loads(vmtally("dump", "-f", "json", *arguments).stdout)


def threads_of(result):
    [process] = result["processes"]
    return {thread["tid"]: thread for thread in process["threads"]}


def innermost(thread):
    return thread["stack"][-1]["function"], thread["stack"][-1]["line"]


def test_a_deadlock(plain, script, spawn, attach):
    program = script(DEADLOCK)
    target = spawn(plain, program)
    forward, backward, behind = target.paused()
    wait_until(lambda: sum("holder" in each for each in threads_of(dump(target.pid)).values()) == 3,
               "all three to wait")
    result = dump(target.pid)
    threads = threads_of(result)
    assert result["deadlocks"] == [[forward, backward]]
    assert (innermost(threads[forward]), threads[forward]["holder"]) == (("forward", 8), backward)
    assert (innermost(threads[backward]), threads[backward]["holder"]) == (("inner", 10), forward)
    assert (threads[behind]["waiting"], threads[behind]["holder"]) == ("lock forward", forward)
    assert threads[behind]["name"] == "behind \N{SNOWMAN}\x1b"
    assert (threads[target.pid]["name"], threads[target.pid]["waiting"]) == ("MainThread", "pipe")
    assert threads[target.pid]["stack"][0] == {
        "function": "<module>", "file": str(program), "line": 21}

    text = vmtally("dump", target.pid).stdout
    assert "\x1b" not in text
    assert re.findall(r"program.py:(\d+)", text.split("Deadlock:")[1]) == ["8", "10"]

    waits = attach("-e", "waits", "--by", "line,detail", "-p", target.pid, "-d", 0.1).result()
    assert waits.rows("wait.ns", "line", "detail").keys() >= {
        (8, "lock inner [deadlock]"), (10, "lock forward [deadlock]"), (17, "lock forward")}


def test_a_timeout_or_a_lock_that_was_let_go_is_no_deadlock(plain, script, spawn):
    target = spawn(plain, script("""
import threading, time
from support.guest import pause
a, b, c = (threading.Lock() for _ in range(3))
both, left = threading.Barrier(2), threading.Event()
def patient():
    with a:
        both.wait()
        with b: pass
def impatient():
    with b:
        both.wait()
        a.acquire(timeout=1000)
def former():
    with c: pass
    c.acquire(), c.acquire()
threads = [threading.Thread(target=each, daemon=True) for each in (patient, impatient, former)]
for thread in threads: thread.start()
pause([thread.native_id for thread in threads])
"""))
    *_, former = target.paused()
    wait_until(lambda: sum("holder" in each for each in threads_of(dump(target.pid)).values()) == 2,
               "both to wait")
    result = dump(target.pid)
    assert result["deadlocks"] == [] and "holder" not in threads_of(result)[former]


def test_a_condition_lets_its_lock_go(plain, script, spawn):
    """The waiter has timed out, and waits to get back the lock of the `with` that it is in."""
    target = spawn(plain, script("""
import threading
from support.guest import pause
lock, inside = threading.Lock(), threading.Event()
condition = threading.Condition(lock)
def waiter():
    with lock:
        inside.set()
        while True: condition.wait(0.01)
(thread := threading.Thread(target=waiter, daemon=True)).start()
inside.wait()
with lock: pause(thread.native_id)
"""))
    waiter = target.paused()
    wait_until(lambda: "holder" in threads_of(dump(target.pid))[waiter], "its timeout")
    result = dump(target.pid)
    assert result["deadlocks"] == [] and threads_of(result)[waiter]["holder"] == target.pid
    target.suspend()
    assert threads_of(dump(target.pid))[target.pid]["waiting"] == "other (stopped)"


def test_tasks_and_a_running_thread(plain, script, spawn):
    target = spawn(plain, script("""
import asyncio, os
async def sleeper(): await asyncio.sleep(1000)
async def main():
    tasks = asyncio.create_task(sleeper()), asyncio.create_task(sleeper(), name="named")
    await asyncio.sleep(0)
    os.write(1, b"null\\n")
    while True: pass
asyncio.run(main())
"""))
    target.stdout.read()
    wait_until(lambda: threads_of(dump(target.pid))[target.pid]["waiting"] in (None, "cpu"), "it")
    [process] = dump(target.pid)["processes"]
    assert process["threads"][0]["stack"][-1]["function"] == "main"
    assert {task["name"]: (task["waiting"], [frame["function"] for frame in task["stack"]])
            for task in process["tasks"]} == {
        "Task-1": (None, ["main"]), "Task-2": ("sleep", ["sleeper", "sleep"]),
        "named": ("sleep", ["sleeper", "sleep"])}


def test_it_wakes_no_thread(python, script, spawn):
    target = spawn(python, script("""
import threading, time
from support.guest import pause
for _ in range(100): threading.Thread(target=time.sleep, args=[1000], daemon=True).start()
pause()
"""))
    target.paused()

    def switches():
        return [re.findall(r"ctxt_switches:.*", path.read_text())
                for path in sorted(Path(f"/proc/{target.pid}/task").glob("*/status"))]

    def reasons():
        return sorted(thread["waiting"] or "" for thread in threads_of(dump(target.pid)).values())

    wait_until(lambda: reasons() == ["pipe"] + ["sleep"] * 100, "all to sleep")
    before = switches()
    assert len(reasons()) == 101 and switches() == before


def test_children(python, script, spawn, tmp_path):
    program = script("import os; from support.guest import pause; pause(os.getpid())")
    shell = spawn("sh", "-c", f"{python} {program}; true")
    pid = shell.paused()
    assert "add --children" in vmtally("dump", shell.pid, status=1).stderr
    vmtally("dump", shell.pid, "--children", "-o", tmp_path / "dump.json")
    [process] = json.loads((tmp_path / "dump.json").read_text())["processes"]
    assert process["pid"] == pid


def test_refusals(spawn, tmp_path):
    old = spawn(stock.unreadable(tmp_path), "-c", "print(0, flush=True); input()")
    old.stdout.read()
    assert "needs 3.9 to 3.15" in vmtally("dump", old.pid, status=1).stderr
    assert "no process 4194303" in vmtally("dump", 4194303, status=1).stderr
    assert "one or more PIDs" in vmtally("dump", status=2).stderr
    assert "no permission" in vmtally("dump", os.getpid(), under=UNPRIVILEGED, status=1).stderr
