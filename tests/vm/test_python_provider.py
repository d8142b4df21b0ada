"""CPython's own provider, with the arguments that its manual gives."""

import pytest

from support import bpftrace

pytestmark = pytest.mark.bpf

PROGRAM = """
    from support.guest import pause
    class Till:
        def add(self, price):
            return price + 1
    def prices():
        yield 1
        yield 2
    def refuse():
        raise ValueError
    def shop():
        for price in prices():
            Till().add(price)
        try:
            refuse()
        except ValueError:
            pass
    for _ in range(100):
        shop()
    pause()
    for _ in range(100):
        shop()
    pause()
"""
# Function, line and hits for each call of shop(). A generator enters at each resumption.
EXPECTED = {
    "function__entry": {("shop", 10): 1, ("add", 3): 2, ("refuse", 8): 1,
                        ("prices", 5): 1, ("prices", 6): 1, ("prices", 7): 1},
    "function__return": {("shop", 16): 1, ("add", 4): 2, ("refuse", 9): 1,
                         ("prices", 6): 1, ("prices", 7): 2},
    "line": {("shop", 11): 3, ("shop", 12): 2, ("shop", 13): 1, ("shop", 14): 1, ("shop", 15): 1,
             ("shop", 16): 1, ("add", 4): 2, ("refuse", 9): 1, ("prices", 6): 1, ("prices", 7): 1},
}


@pytest.mark.parametrize("probe", EXPECTED)
def test_probe_in_hot_code(python, script, spawn, attach_bpftrace, probe):
    program = script(PROGRAM)
    child = spawn(python, program)
    child.paused()
    tracer = attach_bpftrace(f"""
        usdt:{python.probes}:python:{probe} {{ @file[str(arg0)] = count(); }}
        usdt:{python.probes}:python:{probe} {{ @[str(arg1), (int32)arg2] = count(); }}
    """, child.pid)
    child.step()
    maps = tracer.stop().maps
    assert str(program) in maps["@file"]
    hits = {key: count for key, count in maps["@"].items()
            if key.partition(",")[0] in ("shop", "add", "refuse", "prices")}
    assert hits == {f"{name},{line}": 100 * each for (name, line), each in EXPECTED[probe].items()}


def test_gc_import_and_audit_probes(python, script):
    program = script("""
        import gc, sys
        import colorsys
        sys.audit("till.open")
        gc.collect(1)
        cycle = []; cycle.append(cycle); del cycle
        gc.collect(1)
    """)
    provider = f"usdt:{python.probes}:python"
    maps = bpftrace.trace_command(f"""
        {provider}:import__find__load__start {{ @start[str(arg0)] = count(); }}
        {provider}:import__find__load__done {{ @done[str(arg0), (int32)arg1] = count(); }}
        {provider}:audit {{ @audit[str(arg0)] = count(); }}
        {provider}:gc__start {{ @generation = (int32)arg0; }}
        {provider}:gc__done /@generation == 1/ {{ @collected = arg0; }}
    """, python, program).maps
    assert maps["@start"]["colorsys"] == maps["@done"]["colorsys,1"] == 1
    assert maps["@audit"]["till.open"] == 1
    assert maps["@collected"] == 1
