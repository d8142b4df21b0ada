"""Binaries that were built for stock CPython 3.13."""

import pytest

from support.collector import stat
from support.paths import BUILD, STOCK_PYTHON
from support.process import run
from vm.stacks import stack_rows

pytestmark = pytest.mark.bpf


def test_numpy_and_greenlet_load_and_are_counted(python, new_venv, script):
    program = script("""
        import greenlet, numpy
        def square(value):
            return value * value
        def partner():
            while True:
                main.switch(square(3))
        main, other = greenlet.getcurrent(), greenlet.greenlet(partner)
        print(numpy.frompyfunc(square, 1, 1)(numpy.arange(1000)).sum())
        print(sum(other.switch() for _ in range(500)), numpy.linalg.det(numpy.eye(3)))
    """)
    result = stat("-e", "all", "--by", "function", "--file", program,
                  "--", new_venv(python), program)
    assert result.stdout == run(new_venv(STOCK_PYTHON), program).stdout
    assert result.rows("event.py_start", "function")["square"] == 1500


def test_py_spy_reads_a_process_that_is_being_counted(python, script, spawn, attach):
    program = script("""
        from support.guest import pause
        def inner():
            pause()
        def outer():
            inner()
        pause()
        outer()
    """)
    child = spawn(python, program)
    child.paused()
    attach("-p", child.pid, "-e", "all")
    child.step()
    stack = run(BUILD / "conda/extensions/bin/py-spy", "dump", "--pid", child.pid).stdout
    assert "inner (program.py:3)" in stack and "outer (program.py:5)" in stack


@pytest.mark.parametrize("frozen", [False, True])
def test_greenlets_that_wait_in_a_loop_at_the_attach(frozen, python, new_venv, script, spawn,
                                                     attach):
    child = spawn(new_venv(python), script(f"""
        import gc, greenlet
        from support.guest import pause
        class Worker(greenlet.greenlet): pass
        def wait(_):
            main.switch()
        def loop():
            while True:
                sorted([0], key=wait)
                abs(0)
        main, workers = greenlet.getcurrent(), [Worker(loop) for _ in range(10)]
        unstarted, dead = Worker(loop), Worker(int)
        for worker in *workers, dead: worker.switch()
        loop.__code__ = pause.__code__
        if {frozen}: gc.freeze()
        pause()
        for worker in workers * 100: worker.switch()
        pause()
    """))
    child.paused()
    collector = attach("-p", child.pid, "-e", "events", "--by", "function,detail")
    child.step()
    result = collector.stop()
    assert result["exact"] and result.rows("event.py_return", "function")["wait"] == 1000
    assert result.rows("event.call", "function", "detail")["loop", "abs"] == 1000
    child.finish()


def test_exceptions_of_cython_code(python, new_venv, script):
    program = script("""
        from msgpack._cmsgpack import Packer, unpackb
        def fail(_): raise KeyError
        for _ in range(1000):
            try: unpackb(b"\\xc1")
            except ValueError: pass
            try: Packer().pack([[object()]])
            except TypeError: pass
            try: Packer(default=fail).pack([[object()]])
            except KeyError: pass
    """)
    result = stat("-e", "exception.origin", "--by", "line,detail", "--file", program,
                  "--", new_venv(python), program)
    assert result.rows("exception.origin", "line", "detail") == {
        (4, "FormatError"): 1000, (6, "TypeError"): 1000, (2, "KeyError"): 1000}


# leaf() is a RESUME and a RETURN_CONST.
@pytest.mark.parametrize("counter, each", [("event.py_start", 1), ("bytecode.executed", 2)])
def test_greenlets_keep_their_own_stacks(counter, each, python, new_venv, script, spawn, attach):
    child = spawn(new_venv(python), script("""
        import greenlet
        from support.guest import pause
        def leaf(): pass
        def loop():
            while True:
                main.switch()
                leaf()
        def first(): loop()
        def second(): sorted([0], key=lambda _: loop())
        main, workers = greenlet.getcurrent(), [greenlet.greenlet(run) for run in (first, second)]
        for worker in workers: worker.switch()
        pause()
        for worker in workers * 100 + workers[1:]: worker.switch(); leaf()
        pause()
    """))
    child.paused()
    collector = attach("-p", child.pid, "-e", counter, "--by", "stack")
    child.step()
    result = collector.stop()
    calls = {(("first", 8), ("loop", 7), ("leaf", 3)): 100,
             (("second", 9), ("second.<locals>.<lambda>", 9), ("loop", 7), ("leaf", 3)): 101,
             (("<module>", 13), ("leaf", 3)): 201}
    assert {stack: count for stack, count in stack_rows(result, counter).items()
            if stack[-1][0] == "leaf"} == {stack: each * n for stack, n in calls.items()}
    child.finish()
