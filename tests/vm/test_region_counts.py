"""Entries and CPU time of regions, regions of asyncio tasks, and the places of collections."""

import json

import pytest

from support.collector import stat
from vm.test_thread_regions import by_region  # noqa: F401

pytestmark = pytest.mark.bpf

BURN = """
    import asyncio, json, time, vmtally
    spent = {}
    def burn(name, ms):
        began = time.thread_time_ns()
        while time.thread_time_ns() - began < ms * 1e6: pass
        spent[name] = spent.get(name, 0) + time.thread_time_ns() - began
"""


def check_times(python, program, entries):
    result = stat("-e", "regions", "--by", "region", "--", python, program)
    assert result["exact"], result["warnings"]
    assert result.rows("region.entries", "region") == entries
    times = result.rows("region.cpu_ns", "region")
    for name, spent in json.loads(result.stdout).items():
        assert spent <= times[name] < spent + 20e6


def test_time_is_the_threads_own_without_sleep_or_inner_regions(python, script):
    check_times(python, script(BURN + """
    with vmtally.region("outer"):
        burn("outer", 40); time.sleep(0.1)
        for _ in range(3):
            with vmtally.region("inner"): burn("inner", 30)
    burn("none", 50); del spent["none"]
    print(json.dumps(spent))
    """), {"outer": 1, "inner": 3})


def test_time_goes_to_the_task_that_is_running(python, script):
    check_times(python, script(BURN + """
    async def handle(name, ms):
        with vmtally.region(name, per_task=True):
            for _ in range(4):
                burn(name, ms); await asyncio.sleep(0)
    async def unmarked():
        for _ in range(4):
            burn("none", 15); await asyncio.sleep(0)
        del spent["none"]
    async def main(): await asyncio.gather(handle("a", 10), unmarked(), handle("b", 25))
    asyncio.run(main())
    print(json.dumps(spent))
    """), {"a": 1, "b": 1})


def test_time_of_a_thread_that_is_still_inside_when_the_region_is_left(python, script):
    check_times(python, script(BURN + """
    import contextvars, threading
    burnt, left = threading.Event(), threading.Event()
    def work():
        burn("inner", 60); burnt.set(); left.wait(); burn("outer", 40)
    with vmtally.region("outer", per_task=True):
        with vmtally.region("inner", per_task=True):
            thread = threading.Thread(target=contextvars.copy_context().run, args=[work])
            thread.start(); burnt.wait()
        left.set(); thread.join()
    print(json.dumps(spent))
    """), {"outer": 1, "inner": 1})


def test_time_of_regions_that_were_open_at_the_attach(python, script, spawn, attach):
    child = spawn(python, script(BURN + """
    import threading
    from support.guest import pause
    entered, go = threading.Event(), threading.Event()
    def work():
        with vmtally.region("thread's"):
            burn("before", 50); entered.set(); go.wait(); burn("thread's", 60)
    with vmtally.region("main"):
        (thread := threading.Thread(target=work)).start()
        entered.wait(); burn("before", 50); del spent["before"]
        pause()
        burn("main", 40); go.set(); thread.join()
    pause(spent)
    """))
    child.paused()
    collector = attach("-p", child.pid, "-e", "regions", "--by", "region")
    spent = child.step()
    times = collector.stop().rows("region.cpu_ns", "region")
    assert times.keys() == spent.keys()
    assert all(spent[name] <= times[name] < spent[name] + 20e6 for name in spent), (spent, times)


TASKS = """
    import asyncio
    async def child():
        await asyncio.sleep(0); events(100)
    async def handle(name, times):
        with vmtally.region(name, per_task=PER_TASK):
            for _ in range(10):
                events(times); await asyncio.sleep(0)
            await asyncio.create_task(child())
        events(100_000)
    async def main():
        asyncio.get_running_loop().set_task_factory(FACTORY)
        await asyncio.gather(*(handle(name, times) for name, times in [("a", 1), ("b", 20)] * 3))
    asyncio.run(main())
"""


@pytest.mark.parametrize("factory", ["None", "asyncio.eager_task_factory"])
def test_each_task_keeps_its_region_and_hands_it_on(by_region, factory):  # noqa: F811
    program = TASKS.replace("PER_TASK", "True").replace("FACTORY", factory)
    assert by_region(program.replace("100_000", "7")) == {"a": 330, "b": 900}


def test_without_the_option_the_newest_region_of_the_thread_has_it_all(by_region):  # noqa: F811
    assert by_region("""
    import asyncio
    async def handle(name):
        with vmtally.region(name):
            await asyncio.sleep(0); events(5); await asyncio.sleep(0)
    async def main(): await asyncio.gather(handle("a"), handle("b"))
    asyncio.run(main())
    """) == {"b": 10}


def test_a_tasks_region_follows_it_to_a_worker_thread_and_ends_for_all(by_region):  # noqa: F811
    assert by_region("""
    import asyncio
    async def outlives(go):
        events(20); await go.wait(); events(300)
    async def main():
        await asyncio.to_thread(events, 4000)
        go = asyncio.Event()
        with vmtally.region("request", per_task=True):
            await asyncio.to_thread(events, 1)
            task = asyncio.create_task(outlives(go))
            await asyncio.sleep(0)
        go.set(); await task
    asyncio.run(main())
    """) == {"request": 21}


def test_a_collection_is_where_it_was_set_off(python, script):
    result = stat("-e", "gc", "--by", "function", "--", python, script("""
        import gc, json
        def asked():
            for _ in range(7): gc.collect()
        def grows():
            before = sum(each["collections"] for each in gc.get_stats())
            kept = [[] for _ in range(100_000)]
            gc.disable()
            return sum(each["collections"] for each in gc.get_stats()) - before
        asked()
        print(grows())
    """))
    places = [result.rows(f"gc.{generation}.collections", "function") for generation in range(3)]
    assert sum(each.get("asked", 0) for each in places) == 7
    assert sum(each.get("grows", 0) for each in places) == int(result.stdout) > 0


def test_a_forked_child_has_time_in_the_region_that_it_was_born_in(python, script):
    check_times(python, script(BURN + """
    import os
    with vmtally.region("both"):
        if not (child := os.fork()): burn("both", 100)
    if not child:
        print(json.dumps(spent), flush=True); os._exit(0)
    os.wait()
    """), {"both": 1})


def test_a_tasks_region_inside_a_threads(python, script):
    check_times(python, script(BURN + """
    with vmtally.region("thread"), vmtally.region("task", per_task=True): burn("task", 30)
    print(json.dumps(spent))
    """), {"thread": 1, "task": 1})
