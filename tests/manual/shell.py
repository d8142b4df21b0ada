"""The user's interactive shell on a terminal of a support.machine.Machine."""

import os
import re
import select
import time

from support.machine import AS_USER
from support.process import TIMEOUT

PROMPT = r"<status (\d+)>$"
ESCAPES = re.compile(r"\x1b(\[[0-9;?]*[ -/]*[@-~]|[()].|[=>78])|\r")
CTRL_C = "\x03"


class Shell:
    def __init__(self, machine, cleanup):
        self._terminal = cleanup.enter_context(machine.spawn(
            *AS_USER, "TERM=xterm", "script", "--quiet", "/dev/null", "--command",
            "stty rows 200 columns 200 -echo; "
            "PS1='<status $?>' PS2= exec bash --norc --noediting -o pipefail +H")).process
        self._output = b""
        self.wait_for(PROMPT)

    @property
    def screen(self):
        """What has been printed since the last command was entered."""
        return ESCAPES.sub("", self._output.decode(errors="replace"))

    def press(self, keys):
        self._terminal.stdin.write(keys.encode())

    def enter(self, command):
        self._output = b""
        self.press(command + "\n")

    def wait_for(self, pattern):
        deadline = time.monotonic() + TIMEOUT
        while not (found := re.search(pattern, self.screen)):
            left = max(deadline - time.monotonic(), 0)
            ready, _, _ = select.select([self._terminal.stdout], [], [], left)
            chunk = os.read(self._terminal.stdout.fileno(), 1 << 20) if ready and left else b""
            assert chunk, f"no {pattern!r} on the screen:\n{self.screen[-4000:]}"
            self._output += chunk
        return found

    def run(self, command):
        self.enter(command)
        assert self.wait_for(PROMPT)[1] == "0", f"{command}\n{self.screen[-4000:]}"
