"""Ten thousand regions, each with its own opcodes and pairs."""

import pytest

from support.collector import stat

pytestmark = pytest.mark.bpf

REGIONS = 10_000
COUNTERS = "rare.set_class", "opcode.UNARY_INVERT", "pair.UNARY_INVERT.POP_TOP"
WORK = f"""
    import os, sys, threading, time, vmtally
    from support import large
    REGIONS = {REGIONS}
    class Thing: pass
    def work(number):
        thing = Thing()
        for value in range(number % 7 + 1):
            thing.__class__ = Thing
            ~value
"""


def count(python, program, visits, **options):
    """Checks that each region holds exactly so many calls of work()."""
    result = stat("-e", "vm", "--by", "region", "--", python, program, **options)
    assert result["exact"], result["warnings"]
    expected = {str(number): visits * (number % 7 + 1) for number in range(REGIONS)}
    for counter in COUNTERS:
        assert result.rows(counter, "region") == expected
        assert result.counts[counter] == sum(expected.values())
    return result


def test_regions_are_exact_and_small(python, script):
    result = count(python, script(WORK + """
    before = large.kilobytes("VmSize")
    for number in [*range(REGIONS)] * 2:
        with vmtally.region(str(number)):
            work(number)
        work(number)
    print(large.kilobytes("VmSize") - before)
    """), visits=2)
    assert int(result.stdout) < 4 * REGIONS


def test_threads_take_turns_inside_their_regions(python, script):
    count(python, script(WORK + """
    turns = [threading.Semaphore(value) for value in (1, 0)]
    def take_turns(me):
        turns[me].acquire()
        for number in range(me, REGIONS, 2):
            with vmtally.region(str(number)):
                work(number)
                turns[1 - me].release()
                turns[me].acquire()
                work(number)
        turns[1 - me].release()
    threads = [threading.Thread(target=take_turns, args=[me]) for me in (0, 1)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
    """), visits=2)


def test_a_process_is_killed_inside_the_last_region(python, script):
    count(python, script(WORK + """
    for number in range(REGIONS):
        with vmtally.region(str(number)):
            work(number)
            if number == REGIONS - 1:
                os.kill(os.getpid(), 9)
    """), visits=1, status=128 + 9)
