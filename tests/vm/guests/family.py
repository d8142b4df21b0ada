"""usage: family.py ENDING

A parent does 1,000 units of work and forks four children that do 500 each, and end so.
"""

import _signal
import _thread
import os
import resource
import sys


class Before:
    pass


class After:
    pass


def unit():
    """One call, one set_class, and one MATCH_MAPPING, which start-up never runs."""
    Before().__class__ = After
    match None:
        case {}:
            pass


def work(units):
    for _ in range(units):
        unit()


def spin(started):
    started.release()
    while True:
        pass


def kill_among_threads():
    for _ in range(8):
        started = _thread.allocate_lock()
        started.acquire()
        _thread.start_new_thread(spin, (started,))
        started.acquire()
    ENDINGS["sigkill"]()


def fail_to_exec():
    """subprocess uses vfork, so its child shares our memory when it exits."""
    import subprocess
    for execute in subprocess.run, lambda words: os.execv(words[0], words):
        try:
            execute(["/nonexistent"])
        except FileNotFoundError:
            pass
    os._exit(0)


def crash():
    import faulthandler
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler._read_null()


ENDINGS = {
    "exit": sys.exit,
    "_exit": lambda: os._exit(0),
    "exec": lambda: os.execv("/bin/true", ["true"]),
    "exec-python": lambda: os.execv(sys.executable, [sys.executable, "-S", "-c", "pass"]),
    "failed-exec": fail_to_exec,
    "crash": crash,
    "sigkill": lambda: os.kill(os.getpid(), _signal.SIGKILL),
    "threads": kill_among_threads,
}

sys.setswitchinterval(0.0005)
work(1000)
for _ in range(4):
    if os.fork() == 0:
        work(500)
        ENDINGS[sys.argv[1]]()
print({os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(4)})
