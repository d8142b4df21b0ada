"""A thread belongs to the region in which it was started, through any number of threads."""

import pytest

from support.collector import stat

pytestmark = pytest.mark.bpf

HELPERS = """
    import threading, vmtally
    class Thing: pass
    def events(times):
        for _ in range(times): Thing().__class__ = Thing
    def start(function, *arguments):
        (thread := threading.Thread(target=function, args=arguments)).start()
        return thread
"""


@pytest.fixture
def by_region(python, script):
    def count(program):
        result = stat("-e", "set_class", "--by", "region", "--", python, script(HELPERS + program))
        assert result["exact"]
        return result.rows("rare.set_class", "region")
    return count


def test_a_chain_of_threads(by_region):
    assert by_region("""
    def descend(depth):
        start(descend, depth - 1).join() if depth else events(1000)
    with vmtally.region("outer"):
        descend(30)
    descend(30)
    """) == {"outer": 1000}


def test_regions_close_one_by_one_after_the_thread_between_has_ended(by_region):
    assert by_region("""
    go, done = threading.Semaphore(0), threading.Semaphore(0)
    def grandchild():
        for times in 1, 20, 300, 4000, 50000:
            go.acquire(); events(times); done.release()
    def turn():
        go.release(); done.acquire()
    def child():
        with vmtally.region("child's"):
            start(grandchild)
            turn()
    with vmtally.region("outer"):
        with vmtally.region("inner"):
            start(child).join()
            turn()
        turn()
        with vmtally.region("entered later"):
            turn()
    turn()
    """) == {"child's": 1, "inner": 20, "outer": 4300}


def test_a_thread_from_before_the_region_does_not_bring_its_threads_into_it(by_region):
    assert by_region("""
    entered = threading.Event()
    def older():
        entered.wait()
        start(events, 1000).join()
    thread = start(older)
    with vmtally.region("outer"):
        entered.set()
        thread.join()
        events(7)
    """) == {"outer": 7}


def test_the_nearest_ancestors_region_wins(by_region):
    assert by_region("""
    started, entered = threading.Event(), threading.Event()
    def child():
        with vmtally.region("child's"):
            started.set(); entered.wait()
            start(events, 1000).join()
    with vmtally.region("outer"):
        thread = start(child)
        started.wait()
        with vmtally.region("entered later"):
            entered.set()
            thread.join()
    """) == {"child's": 1000}


def test_a_thread_that_was_started_before_the_attach(python, script, spawn, attach):
    child = spawn(python, script(HELPERS + """
    from support.guest import pause
    go = threading.Event()
    with vmtally.region("outer"):
        thread = start(lambda: (go.wait(), events(1000)))
        pause()
        go.set(), thread.join()
        pause()
    """))
    child.paused()
    collector = attach("-p", child.pid, "-e", "set_class", "--by", "region")
    child.step()
    assert collector.stop().rows("rare.set_class", "region") == {"outer": 1000}
