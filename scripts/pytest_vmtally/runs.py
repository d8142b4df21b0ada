"""Runs pytest several times, each in a new process, so that `vmtally diff` sees what varies.

usage: runs.py RUNS ARGUMENT...

The first run has the terminal, and gives the exit status. This takes the place of pytest's own
process, so it passes signals on.
"""

import os
import signal
import sys

ENDING = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
QUIET = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]


def run(number: int, arguments: list[str], mask: set[int]) -> tuple[int, bool]:
    """Returns the status as a shell would, and whether a signal asked for the end."""
    prefix = f"vmtally: run {number}: " if number > 1 else ""
    child = os.posix_spawn(sys.executable, [sys.executable, *arguments],
                           {**os.environ, "VMTALLY_REGION_PREFIX": prefix},
                           file_actions=QUIET if prefix else [], setsigmask=mask)
    ending = False
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        arrived = signal.sigwaitinfo(ENDING | {signal.SIGCHLD})
        if arrived.si_signo != signal.SIGCHLD:
            ending = True
            if arrived.si_pid:  # one from the terminal has reached the child too
                os.kill(child, arrived.si_signo)
    status = os.waitstatus_to_exitcode(ended[1])
    return 128 - status if status < 0 else status, ending


def main(runs: int, arguments: list[str]) -> int:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = set(map(int, signal.pthread_sigmask(signal.SIG_BLOCK, ENDING | {signal.SIGCHLD})))
    status, ending = run(1, arguments, mask)
    for number in range(2, runs + 1):
        if ending or status > 1:  # pytest did not get through the tests
            break
        print(f"vmtally: run {number} of {runs}, to find unsteady tests", file=sys.stderr)
        ending = run(number, arguments, mask)[1]
    return status


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
