"""A real terminal emulator for a command to draw on."""

import re
import shlex
import shutil
import tempfile
import time
from pathlib import Path

from support.process import TIMEOUT, run


class Terminal:
    """A tmux server of its own, whose one pane runs a command and then reports on it."""

    def __init__(self, cleanup, *command):
        self.folder = Path(tempfile.mkdtemp())  # a socket's path must be short
        cleanup.callback(shutil.rmtree, self.folder)
        words = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "-", *map(str, command)])
        self.tmux("new-session", "-d", "-x", 100, "-y", 20, "-c", self.folder, "bash", "-c",
                  f"ulimit -c 0; trap : INT; echo before; modes=$(stty -g); {words}; status=$?; "
                  '[[ $modes == $(stty -g) ]] && echo "restored, status $status"; read')
        cleanup.callback(self.tmux, "kill-server", status=None)

    def tmux(self, *words, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.folder / "socket", *words,
                   **options).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        """Waits until the screen matches, and returns it. The rest may be half drawn."""
        deadline = time.monotonic() + TIMEOUT
        while not re.search(pattern, screen := self.tmux("capture-pane", "-pJ"), re.M):
            assert time.monotonic() < deadline, f"no {pattern!r} on the screen:\n{screen}"
            time.sleep(0.02)
        return screen

    def record(self):
        """Returns a file that gets every byte written to the terminal from now on."""
        recording = self.folder / "recording"
        recording.touch()
        self.tmux("pipe-pane", f"cat >>{shlex.quote(str(recording))}")
        return recording

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def is_plain_at(self, pattern):
        """Whether the shell's own screen and modes are back by the time that this shows."""
        screen = self.shows(pattern)
        flags = self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}")
        return flags.strip() == "010" and "before" in screen and "PER SECOND" not in screen

    def is_restored(self, status):
        return self.is_plain_at(f"restored, status {status}$")
