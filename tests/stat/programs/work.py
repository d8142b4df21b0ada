"""Work whose counts follow from arithmetic, for the programs that tests watch."""

import dis
import os


class Thing:
    pass


def set_class(times):
    """Exactly `times` of rare.set_class."""
    thing = Thing()
    for _ in range(times):
        thing.__class__ = Thing


def leaf():
    pass


def call(times):
    """Starts leaf() exactly `times` times."""
    for _ in range(times):
        leaf()


def is_instrumented():
    """Whether anyone has py_start switched on in this process."""
    call(2000)
    return any("INSTRUMENTED" in step.opname for step in dis.get_instructions(leaf, adaptive=True))


def in_child(function, *arguments):
    """Runs the function in a fork, which then exits, and returns the fork's PID."""
    pid = os.fork()
    if pid == 0:
        function(*arguments)
        os._exit(0)
    return pid


def exit_first_thread():
    """Ends the first thread alone, and has another take over the orders of obey.py."""
    import ctypes
    import runpy
    import threading

    def take_over():
        while "zombie" not in open("/proc/self/status").read():
            os.sched_yield()
        runpy.run_module("obey")

    threading.Thread(target=take_over).start()
    ctypes.CDLL(None).pthread_exit(None)
