"""Hits every probe again and again, never blocking, until its stdin is closed."""

import gc
import os
import signal
import sys
from fcntl import F_SETFL, F_SETOWN, fcntl

from vm.guests import polymorphic, rare, sampler

# Polling stdin would release the GIL, and taking it back is the easy way to notice a probe.
stopped = []
signal.signal(signal.SIGIO, lambda *_: stopped.append(True))
fcntl(0, F_SETOWN, os.getpid())
fcntl(0, F_SETFL, os.O_ASYNC)


def turn():
    rare.run(1, turns=2)
    gc.collect(0)
    # A site that keeps failing tries ever less often, so this one is made anew.
    eval("[snake.legs for _ in range(3)]", {"snake": polymorphic.Snake()})
    return sampler.run(1), polymorphic.run(1)


answers = {turn() for _ in range(3)}
print("hot", flush=True)
while not stopped:
    answers.add(turn())
print(answers, sys.gettrace(), sys.getprofile())
