"""vmtally top, in a real terminal emulator."""

import os
import re
import select
import shlex
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest
from support.collector import vmtally
from support.paths import STOCK_PYTHON
from support.process import TIMEOUT, run

PROGRAM = r"""
    from support.guest import pause
    class A: pass
    def often(): A().__class__ = A
    def 稀に(): A().__class__ = A
    def odd(): A.__bases__ = (object,)
    odd.__code__ = odd.__code__.replace(co_qualname="odd\x1b[2J%s")
    pause()
    for _ in range(3000): often()
    for _ in range(20): 稀に()
    odd()
    pause()
    for _ in range(5): 稀に()
    pause()
"""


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
        """Waits until the screen matches, and returns it."""
        deadline = time.monotonic() + TIMEOUT
        while not re.search(pattern, screen := self.tmux("capture-pane", "-pJ"), re.M):
            assert time.monotonic() < deadline, f"no {pattern!r} on the screen:\n{screen}"
            time.sleep(0.02)
        return screen

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def is_restored(self, status):
        screen = self.shows(f"restored, status {status}$")
        flags = self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}")
        return flags.strip() == "010" and "before" in screen and "PER SECOND" not in screen


@pytest.fixture
def watched(spawn, python, script, collector, cleanup):
    """A process that has done its first round of work, and the top that has seen it."""
    child = spawn(python, script(PROGRAM))
    child.paused()
    top = Terminal(cleanup, collector, "top", "-p", child.pid, "-e", "rare", "-I", 100)
    top.shows("PER SECOND")
    child.step()
    top.shows(r"^ +0 +3,020  rare.set_class")
    return child, top


@pytest.mark.bpf
def test_views_sorting_and_filtering(watched):
    child, top = watched
    top.press("2")
    top.shows(r"3,000  rare.set_class +often +\S*program.py:3 *\n"
              r".* 20  rare.set_class +稀に +\S*program.py:4 *\n"
              r".* 1  rare.set_bases +odd\\x1b\[2J%s ")
    top.press("s", "s")
    top.shows(r"by name.*\n.*\n.*odd.*\n.*often.*\n.*稀に")
    top.press("/", "CLASS 稀q漢", "BSpace", "BSpace", "Enter")
    assert "often" not in top.shows(r"rows 1-1 of 1  /CLASS 稀 *\n.*\n.*稀に")
    top.press("Escape")
    top.shows("rows 1-3 of 3")
    top.press("Tab")
    top.shows(rf"3,020  rare.set_class +{child.pid} +\S*program.py")
    top.press("q")
    assert top.is_restored(0)


@pytest.mark.bpf
def test_a_pause_freezes_the_screen_and_loses_nothing(watched):
    child, top = watched
    top.press("p")
    frozen = top.shows("PAUSED")
    child.step()
    time.sleep(0.4)
    assert top.shows("PAUSED") == frozen
    top.press("p")
    top.shows("3,025  rare.set_class")
    child.finish()
    assert top.is_restored(0)


@pytest.mark.bpf
def test_a_rate_is_a_count_over_its_interval(spawn, python, script, collector, cleanup):
    child = spawn(python, script(PROGRAM))
    child.paused()
    top = Terminal(cleanup, collector, "top", "-p", child.pid, "-e", "set_class", "-I", 2000)
    top.shows("PER SECOND")
    top.press("p")
    top.shows("PAUSED")
    child.step()
    top.press("p")
    screen = top.shows(r"^ +[1-9][\d,]* +3,020 ")
    seconds = int(re.search(r"(\d+) s ", screen)[1])
    rate = int(re.search(r"([\d,]+) +3,020", screen)[1].replace(",", ""))
    assert 3020 / rate == pytest.approx(seconds, abs=0.51)


@pytest.mark.bpf
def test_resizing_and_scrolling(watched):
    _, top = watched
    for width, height in (1, 1), (7, 3), (200, 50), (70, 7):
        top.tmux("resize-window", "-x", width, "-y", height)
        time.sleep(0.1)
    assert top.shows("rows 1-3 of 7").splitlines()[6].startswith("q quit")
    top.press("Down")
    top.shows("rows 2-4 of 7")
    top.press("NPage", "NPage")
    top.shows("rows 5-7 of 7")
    top.press("2")
    top.shows(r"often +\.\.\S*program.py:3 *$")


@pytest.mark.bpf
@pytest.mark.parametrize("number, status", [
    (signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0),
    (signal.SIGQUIT, 128 + signal.SIGQUIT), (signal.SIGABRT, 128 + signal.SIGABRT),
])
def test_signals_restore_the_terminal(watched, number, status):
    child, top = watched
    os.kill(top.pid, number)
    assert top.is_restored(status)
    child.finish()


@pytest.mark.bpf
def test_top_ends_with_its_terminal_even_under_nohup(spawn, python, script, collector, cleanup):
    child = spawn(python, script(PROGRAM))
    child.paused()
    top = Terminal(cleanup, "env", "--ignore-signal=HUP", collector, "top", "-p", child.pid)
    top.shows("PER SECOND")
    ended = os.pidfd_open(top.pid)
    cleanup.callback(os.close, ended)
    top.tmux("kill-server")
    assert select.select([ended], [], [], TIMEOUT)[0]


@pytest.mark.bpf
def test_rows_past_the_limit_are_forgotten_aloud(spawn, python, script, collector, cleanup):
    child = spawn(python, script("""
        from support.guest import pause
        class A: pass
        code = compile("A().__class__ = A", "many.py", "exec")
        pause()
        for line in range(20500): exec(code.replace(co_firstlineno=line + 1))
        pause()
    """))
    child.paused()
    top = Terminal(cleanup, collector, "top", "-p", child.pid, "-e", "set_class", "-I", 200)
    top.shows("PER SECOND")
    child.step()
    top.shows("20,500  rare.set_class")
    top.press("2")
    top.shows(r"of 20000  50\d forgotten")


@pytest.mark.bpf
@pytest.mark.parametrize("keys", [[], ["q"]])
def test_what_a_command_prints_comes_after_the_screen(collector, python, script, cleanup, keys):
    top = Terminal(cleanup, collector, "top", "-I", 100, "--", python, script("""
        import sys, time
        try:
            print("early, and read", repr(sys.stdin.read()), flush=True)
            class A: pass
            A().__class__ = A
            time.sleep(1000)
        except KeyboardInterrupt:
            print("late", file=sys.stderr)
            sys.exit(7)
    """))
    top.press("/", "set_class", "Enter")
    assert "early" not in top.shows(" 1  rare.set_class")
    if keys:
        top.press(*keys)
        top.shows("early.*\n.*waiting for")
    top.press("C-c")
    assert top.is_restored(7)
    top.shows(r"early, and read ''\n(.*\n)?.*late")


@pytest.mark.bpf
def test_errors_are_left_in_view(collector, cleanup):
    top = Terminal(cleanup, collector, "top", "--", STOCK_PYTHON, "-c", "pass")
    assert top.is_restored(125)
    top.shows("ran no interpreter")


@pytest.mark.parametrize("kind, message", [("dumb", "cannot move"), ("no-such", "is unknown")])
def test_a_terminal_that_will_not_do(collector, cleanup, kind, message):
    top = Terminal(cleanup, "env", f"TERM={kind}", collector, "top", "--", "true")
    assert top.is_restored(125)
    top.shows(message)


def test_stdout_must_be_a_terminal():
    done = vmtally("top", "--", "echo", "ran", status=125)
    assert done.stdout == "" and "needs a terminal" in done.stderr and "stat -I" in done.stderr
