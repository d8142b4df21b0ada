"""The wall time of regions, and the sampler's time by region."""

import json

import pytest

from support.collector import stat

pytestmark = pytest.mark.bpf

BOUNDS = {"under_10us": 1e4, "under_100us": 1e5, "under_1ms": 1e6, "under_10ms": 1e7,
          "under_100ms": 1e8, "under_1s": 1e9, "over_1s": float("inf")}

TIMED = """
    import asyncio, contextlib, json, threading, time, vmtally
    lengths = {}
    @contextlib.contextmanager
    def timed(name, **options):
        before = time.monotonic_ns()
        with vmtally.region(name, **options):
            inside = time.monotonic_ns()
            yield
            least = time.monotonic_ns() - inside
        lengths.setdefault(name, []).append((least, time.monotonic_ns() - before))
"""


def check_lengths(result, lengths):
    """The program's own clock, read inside and outside each region, bounds every figure."""
    assert result["exact"], result["warnings"]
    wall = result.rows("region.wall_ns", "region")
    assert wall.keys() == lengths.keys()
    for name, pairs in lengths.items():
        least, most = zip(*pairs)
        assert sum(least) <= wall[name] <= sum(most)
        below = 0
        for bucket, bound in BOUNDS.items():
            below += result.rows(f"region.wall_{bucket}", "region").get(name, 0)
            assert sum(ns < bound for ns in most) <= below <= sum(ns < bound for ns in least)


def check_wall_times(python, program):
    result = stat("-e", "regions", "--by", "region", "--", python, program)
    check_lengths(result, json.loads(result.stdout))


def test_wall_time_has_the_sleep_and_the_regions_inside(python, script):
    check_wall_times(python, script(TIMED + """
    def work(seconds):
        with timed("thread"): time.sleep(seconds)
    with timed("outer"):
        threads = [threading.Thread(target=work, args=[each]) for each in (0.002, 0.02, 0.12)]
        for thread in threads: thread.start()
        for _ in range(5):
            with timed("inner"): pass
        for thread in threads: thread.join()
    print(json.dumps(lengths))
    """))


@pytest.mark.parametrize("per_task", [True, False])
def test_wall_time_has_a_tasks_awaits_in_whatever_order_they_end(python, script, per_task):
    check_wall_times(python, script(TIMED + f"""
    async def handle(name, seconds):
        with timed(name, per_task={per_task}): await asyncio.sleep(seconds)
    async def main():
        await asyncio.gather(handle("a", 0.002), handle("b", 0.11), handle("a", 0.02),
                             handle("c", 0.05))
    asyncio.run(main())
    print(json.dumps(lengths))
    """))


def test_a_region_that_was_open_at_the_attach_has_no_wall_time(python, script, spawn, attach):
    child = spawn(python, script(TIMED + """
    from support.guest import pause
    with vmtally.region("earlier"):
        pause()
        with timed("later"): time.sleep(0.01)
    pause(lengths)
    """))
    child.paused()
    collector = attach("-p", child.pid, "-e", "regions", "--by", "region")
    lengths = child.step()
    check_lengths(collector.stop(), lengths)


# Each function is named after the region that it runs in.
SPIN = """
    import asyncio, contextvars, os, threading, time, vmtally
    def spinner(name):
        def spin():
            began = time.thread_time()
            while time.thread_time() - began < 0.04:
                for _ in range(1000): pass
        spin.__code__ = spin.__code__.replace(co_qualname="in " + name)
        return spin
    def spin(name): spinner(name)()
    def start(function, *arguments):
        (thread := threading.Thread(target=function, args=arguments)).start()
        return thread
"""
SAMPLE = "-e", "time", "--rate", 997, "--by", "region,function"


def check_places(result, *names):
    rows = result.rows("time.cpu_ns", "function", "region")
    assert {key for key in rows if str(key[0]).startswith("in ")} == {
        ("in " + name, name) for name in names}
    assert sum(rows.values()) == result.counts["time.cpu_ns"]
    assert all(region for _, region in rows)
    assert "no_region" not in [problem["code"] for problem in result["problems"]]
    assert not [name for name in result.counts if not name.startswith("time.")]


def test_samples_have_the_regions_of_threads(python, script):
    check_places(stat(*SAMPLE, "--", python, script(SPIN + """
    def outlives():
        spin("inner"); spun.set(); left.wait(); spin("outer")
    def pooled():
        go.wait(); spin("shared")
    spun, left, go = threading.Event(), threading.Event(), threading.Event()
    spin("none")
    with vmtally.region("outer"):
        with vmtally.region("inner"):
            thread = start(outlives); spun.wait()
        left.set(); thread.join()
        with vmtally.region("é" * 200): spin("é" * 200)
    spin("none")
    with vmtally.region("first", shared=True): pass
    thread = start(pooled)
    with vmtally.region("shared", shared=True):
        go.set(); thread.join()
    start(spin, "none").join()
    """)), "inner", "outer", "é" * 200, "shared")


@pytest.mark.parametrize("variables", [0, 2000])
def test_samples_have_the_regions_of_tasks(python, script, variables):
    check_places(stat(*SAMPLE, "--", python, script(SPIN + f"""
    for number in range({variables}): contextvars.ContextVar(str(number)).set(number)
    async def step(name):
        spin(name); await asyncio.sleep(0); spin(name)
    async def handle(name):
        with vmtally.region(name, per_task=True):
            with vmtally.region("closed", per_task=True): pass
            await asyncio.create_task(step(name))
        spin("none")
    async def in_pool():
        with vmtally.region("pool", per_task=True): await asyncio.to_thread(spin, "pool")
    async def main():
        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        await asyncio.gather(handle("a"), step("none"), handle("b"), in_pool())
    asyncio.run(main())
    with vmtally.region("hidden"), vmtally.region("task", per_task=True):
        spin("task")
        with vmtally.region("thread"): spin("thread")
    [ours] = [each for each in contextvars.copy_context() if each.name == "vmtally.region"]
    ours.set(tuple(range(9))); spin("none")
    """)), "a", "b", "pool", "task", "thread")


def test_samples_have_the_region_that_a_process_was_born_in(python, script):
    check_places(stat(*SAMPLE, "--", python, script(SPIN + """
    spin("born")
    with vmtally.region("forked"):
        if not os.fork(): spin("forked"); os._exit(0)
    os.wait()
    """), env={"VMTALLY_REGION": "born"}), "born", "forked")


def test_samples_have_regions_that_were_open_at_the_attach(python, script, spawn, attach):
    child = spawn(python, script(SPIN + """
    from support.guest import pause
    entered, go = threading.Event(), threading.Event()
    def work():
        with vmtally.region("thread"):
            entered.set(); go.wait(); spin("thread")
    thread = start(work); entered.wait()
    with vmtally.region("task", per_task=True):
        pause()
        spin("task"); go.set(); thread.join()
    pause()
    """))
    child.paused()
    collector = attach("-p", child.pid, *SAMPLE)
    child.step()
    check_places(collector.stop(), "thread", "task")


def test_sampling_says_that_no_region_was_entered(python, script):
    result = stat(*SAMPLE, "--", python, script(SPIN + '    spin("none")'))
    assert result["samples"] and not result.counts.get("time.cpu_ns")
    assert [problem["text"].partition(",")[0] for problem in result["problems"]
            if problem["code"] == "no_region"] == ["no region was entered"]
