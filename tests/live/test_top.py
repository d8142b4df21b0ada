"""vmtally top, in a real terminal emulator."""

import os
import re
import select
import signal
import time
from pathlib import Path

import pytest
from live.terminal import Terminal
from support import stock
from support.collector import vmtally
from support.paths import STOCK_PYTHON
from support.process import TIMEOUT, wait_until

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
PAUSED = r"PAUSED  \d+ s  1 process  -e \w+ *$"


@pytest.fixture
def start(spawn, python, script, collector, cleanup):
    """start(*options) gives a process at its first pause, and a top started on it."""
    def go(*options, source=PROGRAM, wrapper=(), on=python):
        child = spawn(on, script(source))
        child.paused()
        return child, Terminal(cleanup, *wrapper, collector, "top", "-p", child.pid, *options)
    return go


@pytest.fixture
def watch(start):
    """watch() gives a process that has done its first round of work, and a top that has seen it."""
    def go(wrapper=()):
        child, top = start("-e", "rare", "-I", 100, wrapper=wrapper)
        top.shows("PER SECOND")
        child.step()
        top.shows(r"^ +0 +3,020  rare.set_class.*\n +0 +1  rare.set_bases")
        return child, top
    return go


def catches(pid, number):
    mask = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(mask, 16) >> number - 1 & 1


@pytest.mark.bpf
def test_time_opens_on_functions_and_comes_first(start):
    child, top = start("-e", "py_start,time", "-I", 100, source="""
        import time
        from support.guest import pause
        def spin():
            end = time.thread_time() + 0.5
            while time.thread_time() < end: pass
        pause()
        spin()
        pause()
    """)
    top.shows(r"\[2 functions\]")
    top.press("s")
    child.step()
    top.shows(r"FILE *\n +~0.0% +~0.[2-7]\d s  time.cpu_ns +spin +\S*program.py:3 *\n"
              r"[\s\S]* 1  event.py_start +spin [\s\S]*~0.[2-7]\d s  time.gil_ns +spin ")


@pytest.mark.bpf
def test_waits_by_function_and_by_reason(start):
    child, top = start("-e", "waits", "-I", 100, source="""
        import time
        from support.guest import pause
        def nap():
            for _ in range(5): time.sleep(0.1)
        pause(), nap(), pause()
    """)
    top.shows(r"\[2 functions\]")
    child.step()
    top.shows(r"(0\.[4-9]|1\.)\d+ s +\d+\.\d+ ms  wait\.ns +nap +\S*program.py:3")
    top.press("4")
    top.shows(r"(0\.[4-9]|1\.)\d+ s +([89]\d|[1-3]\d\d)\.\d+ ms  wait\.ns +sleep")


@pytest.mark.bpf
def test_views_sorting_and_filtering(watch):
    child, top = watch()
    top.press("2")
    top.shows(r"3,000  rare.set_class +often +\S*program.py:3 *\n"
              r".* 20  rare.set_class +稀に +\S*program.py:4 *\n"
              r".* 1  rare.set_bases +odd\\x1b\[2J%s ")
    top.press("s", "s")
    top.shows(r"by name.*\n.*\n.*odd.*\n.*often.*\n.*稀に")
    top.press("/", "CLASS 稀q漢", "BSpace", "BSpace", "Enter")
    top.shows(r"\A(?![\s\S]*often).*\n.*rows 1-1 of 1  /CLASS 稀 *\n.*\n.*稀に")
    top.press("Escape")
    top.shows("rows 1-3 of 3")
    top.press("Tab")
    top.shows(rf"3,020  rare.set_class +{child.pid} +\S*program.py")
    top.press("q")
    assert top.is_restored(0)


@pytest.mark.bpf
def test_like_is_sorted_with_like(start):
    child, top = start("-e", "set_class,gc.2.collections,gc.2.pause_ns", "-I", 100, source="""
        import gc
        from support.guest import pause
        class A: pass
        def change(): A().__class__ = A
        pause()
        change()
        for _ in range(5): gc.collect()
        pause()
    """)
    top.shows("PER SECOND")
    child.step()
    top.press("s")
    top.shows(r" 5 +gc.2.collections *\n.* 1 +rare.set_class *\n.*  gc.2.pause_ns")
    top.press("2")
    top.shows(r" 5 +gc.2.collections.*\n.* 1 +rare.set_class +change.*\n.*  gc.2.pause_ns")


@pytest.mark.bpf
def test_a_pause_freezes_the_screen_and_loses_nothing(watch):
    child, top = watch()
    top.press("p")
    frozen = top.shows(PAUSED)
    child.step()
    time.sleep(0.4)  # so that intervals fall due; the keys then prove that top has run since
    top.press("/")
    top.shows("^filter:")
    top.press("Enter")
    assert top.shows("^q quit.*scroll *$") == frozen
    top.press("p")
    top.shows("3,025  rare.set_class")
    child.finish()
    assert top.is_restored(0)


@pytest.mark.bpf
def test_ctrl_z_gives_the_terminal_back_and_loses_nothing(watch):
    """dash, unlike bash, would not mend the terminal's modes itself."""
    child, top = watch(wrapper=("dash", "-mc", """
        modes=$(stty -g); "$@"; [ "$modes" = "$(stty -g)" ] && echo suspended; read _; fg""", "-"))
    job = int(Path(f"/proc/{top.pid}/task/{top.pid}/children").read_text())
    # curses ignores SIGTSTP while it draws.
    top.press("p")
    top.shows(PAUSED)
    wait_until(lambda: catches(job, signal.SIGTSTP), "top has finished drawing")
    top.press("C-z")
    assert top.is_plain_at("suspended$")
    child.step()
    top.press("Enter")
    top.shows(PAUSED)
    wait_until(lambda: catches(job, signal.SIGTSTP), "top can be suspended again")
    top.press("p")
    top.shows("3,025  rare.set_class")
    top.press("q")
    assert top.is_restored(0)


@pytest.mark.bpf
def test_a_rate_is_a_count_over_its_interval(start, cleanup):
    """A key typed ahead holds the first interval open, and a recording keeps its frame."""
    gate = "sh", "-c", 'until [ -e open ]; do sleep 0.02; done; exec "$@"', "-"
    child, top = start("-e", "set_class", "-I", 2000, wrapper=gate)
    top.shows("before")
    top.press("p")
    top.shows("^p *$")
    recording = top.record()
    (top.folder / "open").touch()
    top.shows(PAUSED)
    child.step()
    top.press("p")
    frame = wait_until(lambda: re.match(rb".*?rare\.set_class", recording.read_bytes(), re.S),
                       "a row is drawn")
    (top.folder / "frame").write_bytes(frame[0])
    replay = Terminal(cleanup, "sh", "-c", 'stty -opost; cat "$0" -', top.folder / "frame")
    screen = replay.shows(r"^ +[1-9][\d,]* +3,020 ")
    seconds = int(re.search(r"(\d+) s ", screen)[1])
    rate = int(re.search(r"([\d,]+) +3,020", screen)[1].replace(",", ""))
    assert 3020 / rate == pytest.approx(seconds, abs=0.51)


@pytest.mark.bpf
def test_resizing_and_scrolling(watch):
    _, top = watch()
    for width, height, pattern in [
        (2, 1, r"\A\.\.$"),  # with one column, ncurses draws what lies before its line
        (7, 3, r"\Avmtal\.\.$"),
        (200, 50, r"\A(.*\n){49}q quit"),
        (70, 7, r"\A.*\n.*rows 1-3 of 7(.*\n){5}q quit"),
    ]:
        top.tmux("resize-window", "-x", width, "-y", height)
        top.shows(pattern)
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
def test_signals_restore_the_terminal(watch, number, status):
    child, top = watch()
    os.kill(top.pid, number)
    assert top.is_restored(status)
    child.finish()


@pytest.mark.bpf
def test_top_ends_with_its_terminal_even_under_nohup(start, cleanup):
    _, top = start(wrapper=("env", "--ignore-signal=HUP"))
    top.shows("PER SECOND")
    ended = os.pidfd_open(top.pid)
    cleanup.callback(os.close, ended)
    top.tmux("kill-server")
    assert select.select([ended], [], [], TIMEOUT)[0]


@pytest.mark.bpf
def test_rows_past_the_limit_are_forgotten_aloud(start):
    child, top = start("-e", "set_class", "-I", 200, source="""
        from support.guest import pause
        class A: pass
        code = compile("A().__class__ = A", "many.py", "exec")
        pause()
        for line in range(20500): exec(code.replace(co_firstlineno=line + 1))
        pause()
    """)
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
            while True: time.sleep(0.05)  # a signal just before a sleep waits for its end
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
    top.shows("nothing was counted")


@pytest.mark.parametrize("kind, message", [("dumb", "cannot move"), ("no-such", "is unknown")])
def test_a_terminal_that_will_not_do(collector, cleanup, kind, message):
    top = Terminal(cleanup, "env", f"TERM={kind}", collector, "top", "--", "true")
    assert top.is_restored(125)
    top.shows(message)


def test_stdout_must_be_a_terminal():
    done = vmtally("top", "--", "echo", "ran", status=125)
    assert done.stdout == "" and "needs a terminal" in done.stderr and "stat -I" in done.stderr


@pytest.mark.parametrize("version", ["3.9", "debian", "3.13"])
def test_time_by_function(start, version):
    child, top = start("-e", "time", "--rate", 999, "-I", 100, on=stock.find(version), source="""
        import time
        from support.guest import pause
        def spin():
            while time.thread_time() < 0.3: pass
        pause(), spin(), pause()
    """)
    top.shows("PER SECOND")
    child.step()
    top.shows(r"time\.cpu_ns")
    top.press("2")
    top.shows(r"time\.cpu_ns +spin")
