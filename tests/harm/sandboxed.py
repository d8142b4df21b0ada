"""usage: sandboxed.py [NUMBER...]

Lets the kernel kill it at any system call but those numbered, and then does one round of work
for each line of its input. A round makes counting grow, forks, and does 310 of rare.set_class.
"""

import ctypes
import gc
import os
import struct
import sys

import vmtally
from support import large

PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PR_SET_NO_NEW_PRIVS = 22, 2, 38
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, KILL_PROCESS = 0x7FFF0000, 0x80000000


class Thing:
    pass


def allow_only(numbers):
    steps = [(LOAD, 0, 0, 0)]
    for number in numbers:
        steps += [(JUMP_IF_EQUAL, 0, 1, number), (RETURN, 0, 0, ALLOW)]
    steps.append((RETURN, 0, 0, KILL_PROCESS if numbers else ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    assert prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0) == 0


def work(regions, functions):
    for number in range(regions):
        with vmtally.region(str(number)):
            large.call_each(large.functions(functions, f"{number:0200}"))
            Thing().__class__ = Thing
            try:
                raise KeyError
            except KeyError:
                gc.collect(0)


def one_round():
    work(300, 5)
    if (pid := os.fork()) == 0:
        work(10, 5)
        os._exit(0)
    return os.waitpid(pid, 0)[1]


allow_only([int(word) for word in sys.argv[1:]])
os.write(1, b"0\n")
while order := os.read(0, 1):
    os.write(1, b"%d\n" % (one_round() if order == b"\n" else 0))
