"""endings.py WORK ENDING THREADS: does WORK 1,000 times, then 500 times in each of four forks."""

import ctypes
import os
import resource
import signal
import subprocess
import sys
import threading

import work


def failed_exec():
    try:
        os.execv("/nonexistent", ["none"])
    except OSError:
        pass


def failed_subprocess():
    try:
        subprocess.run(["/nonexistent"])
    except OSError:
        pass


ENDINGS = {
    "exit": sys.exit,
    "_exit": lambda: os._exit(0),
    "exec": lambda: os.execv("/bin/true", ["true"]),
    "exec_python": lambda: os.execv(sys.executable, [sys.executable, "-S", "-c", "pass"]),
    "c_exit": lambda: ctypes.CDLL(None).exit(0),
    "c__exit": lambda: ctypes.CDLL(None)._exit(0),
    "c_exec": lambda: ctypes.CDLL(None).execl(b"/bin/true", b"true", None),
    "crash": lambda: ctypes.string_at(0),
    "abort": os.abort,
    "term": lambda: os.kill(os.getpid(), signal.SIGTERM),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
}


def spin():
    while True:
        pass


def child(task, ending, threads):
    task(250)
    failed_exec()
    failed_subprocess()
    task(250)
    for _ in range(threads):
        threading.Thread(target=spin, daemon=True).start()
    ending()


def main(task, ending, threads):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.setswitchinterval(1e-4)
    task(1000)
    for pid in [work.in_child(child, task, ending, threads) for _ in range(4)]:
        os.waitpid(pid, 0)


main(getattr(work, sys.argv[1]), ENDINGS[sys.argv[2]], int(sys.argv[3]))
