"""Counting allocations hooks the allocator, which nothing else may notice."""

import itertools

import pytest

from support.paths import STOCK_PYTHON
from support.process import run, run_json


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc", "mimalloc", "debug", "malloc_debug"])
def test_the_allocator_looks_the_same(python, script, allocator):
    program = script("""
        import _testinternalcapi, sys
        before = [object() for _ in range(1000)]
        if sys.argv[1:]:
            import vmtally
            vmtally.start("objects")
        blocks = sys.getallocatedblocks()
        during = [object() for _ in range(5000)]
        print(_testinternalcapi.pymem_getallocatorsname(), sys.getallocatedblocks() - blocks > 4000)
        sys._debugmallocstats()
        del before
        if sys.argv[1:]:
            vmtally.stop()
            counts = vmtally.counts()
            assert counts["object.allocations"] >= 5000 and counts["object.frees"] >= 1000, counts
        del during
    """)
    stock, ours = (run(*command, env={"PYTHONMALLOC": allocator})
                   for command in ((STOCK_PYTHON, program), (python, program, "count")))
    assert ours.stdout == stock.stdout
    assert ("Small block threshold" in ours.stderr) == ("Small block threshold" in stock.stderr)


STEPS = ("tracemalloc.start()", "tracemalloc.stop()", "vmtally.start('objects')", "vmtally.stop()")
ORDERS = [order for order in itertools.permutations(STEPS)
          if order.index(STEPS[0]) < order.index(STEPS[1])
          and order.index(STEPS[2]) < order.index(STEPS[3])]


@pytest.mark.parametrize("order", ORDERS, ids=" ".join)
def test_tracemalloc_and_counting_start_and_stop_in_any_order(python, script, order):
    """After each step 10,000 objects are made, which each tool sees once or not at all."""
    program = script(f"""
        import _testinternalcapi, itertools, json, tracemalloc, vmtally
        def totals():
            traced = tracemalloc.get_traced_memory()[0] / object().__sizeof__()
            return traced, vmtally.counts().get("object.allocations", 0)
        seen = []
        for step in {order * 2}:
            exec(step)
            objects = [None] * 10_000
            before = totals()
            objects[:] = [object() for _ in itertools.repeat(None, 10_000)]
            seen.append([round((now - then) / 10_000) for then, now in zip(before, totals())])
            del objects
        print(json.dumps([seen, _testinternalcapi.pymem_getallocatorsname()]))
    """)
    seen, name = run_json(python, program)
    expected = [[order[:done].count(start) - order[:done].count(stop)
                 for start, stop in (STEPS[:2], STEPS[2:])] for done in range(1, 5)]
    assert seen == expected * 2
    assert name == "pymalloc"
