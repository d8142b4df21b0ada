"""Binaries that were built for stock CPython 3.13."""

import pytest

from support.collector import stat
from support.paths import BUILD, STOCK_PYTHON
from support.process import run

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
