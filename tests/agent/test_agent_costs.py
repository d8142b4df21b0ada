"""What counting costs a stock CPython does not grow with its depth, and ends with the detach."""
# flake8: noqa: F401, F811

import pytest

from agent.driving import exact
from harm.test_harm_growth import test_a_hit_deep_in_the_stack_costs_no_more, valgrind

SUMS = """
def forms(*functions):
    return [[each.opname for each in dis.get_instructions(function, adaptive=True)
             if "FAST" in each.opname and "CALL" not in each.opname] for function in functions]
def leaf(a, b):
    c = a
    a, b = b, c
    return a + b
def numbers(a, b):
    while True:
        c = a
        yield b + c
def waits(a, b):
    os.write(1, b"null\\n"), os.read(0, 100)
    return a + b
def make():
    def inner(a, b): return a + b
    return inner
def work():
    for number in range(100):
        leaf(number, next(source)), make()(1, 2), eval("lambda a: a + a")(1)
source = numbers(1, 2)
work()
"""


@pytest.mark.bpf
@pytest.mark.parametrize("selected", ["line", "call", "py_start,exceptions"])
def test_superinstructions_are_back_after_a_detach(python, guest, attach, selected):
    target = guest(python)
    target.do(f"exec({SUMS!r}, globals())")
    forms = "work() or forms(leaf, numbers, waits, make(), work)"
    before = target.do(forms)
    assert any(name.count("FAST") == 2 for name in before[0])
    target.do("waits(1, 2)")
    collector = attach("-p", target.pid, "-e", selected)
    target.step()
    target.do("work()")
    later = attach("-p", target.pid, "-e", "py_start,py_resume", "--by", "function")
    target.do("work()")
    result = exact(later.stop())
    assert result.rows("event.py_start", "function")["leaf"] == 100
    assert result.rows("event.py_resume", "function")["numbers"] == 100
    collector.stop()
    target.do("waits(1, 2)")
    target.step()
    assert target.do(forms) == before
