"""Switching sets on and off at arbitrary moments never changes what a program computes."""

import pytest

from support.paths import STOCK_PYTHON
from support.process import run

PROGRAM = """
    import random, sys, threading, time, workloads
    from vm.guests import misses, sampler
    SETS = ["all", "vm", "events", "line", "call", "instruction", "exceptions", "objects", "branch"]
    jobs = [sampler.run, misses.run, *map(workloads.load, workloads.ALL)]
    done = False
    switches = 0

    def switch(chance):
        import vmtally
        global switches
        while not done:
            vmtally.start(chance.choice(SETS))
            time.sleep(0)
            chance.choice([vmtally.stop, vmtally.stop, sys._stats_on, sys._stats_off])()
            time.sleep(0)
            switches += 1

    def trace(frame, event, argument):
        return trace

    sys.setswitchinterval(0.0002)
    switcher = threading.Thread(target=switch, args=[random.Random(sys.argv[-1])])
    if sys.argv[1:]:
        switcher.start()
    answers = set()
    # On a busy machine, one round can be over before the other thread has had many turns.
    while not answers or (switches <= 20 and switcher.is_alive()):
        for tracer in None, trace:
            sys.settrace(tracer)
            answers.add(repr((bool(tracer), [job(1) for job in jobs])))
    print(sorted(answers))
    print(switches, file=sys.stderr)
    done = True
"""


@pytest.mark.parametrize("seed", range(2))
def test_another_thread_switches_while_the_workloads_run(python, script, seed):
    done = run(python, script(PROGRAM), seed, env={"PYTHONMALLOC": "debug"})
    assert done.stdout == run(STOCK_PYTHON, script(PROGRAM)).stdout
    assert int(done.stderr) > 20
