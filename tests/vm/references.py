"""One window of a program, counted by the unpatched builds and by us. See guests/window.py."""

import functools
import json
from pathlib import Path

from support.collector import Attached
from support.paths import PYSTATS_PYTHON, STOCK_PYTHON
from support.process import Child, run, run_json
from vm.dumps import parse_dump

GUESTS = Path(__file__).with_name("guests")
WINDOW = GUESTS / "window.py"

EXCEPTION_EVENTS = ("raise", "reraise", "exception_handled", "py_unwind", "py_throw")
EVENTS = ("py_start", "py_resume", "py_return", "py_yield", "call", "c_return", "c_raise", "line",
          "jump", "branch", "stop_iteration", *EXCEPTION_EVENTS)
ALL_EVENTS = (*EVENTS, "instruction")
RARE_EVENTS = ("set_class", "set_bases", "set_eval_frame_func", "builtin_dict", "func_modification",
               "watched_dict_modification", "watched_globals_modification")
LANES = {"batched": (), "per-event": ("--per-event",)}


@functools.cache
def on_stock(method, modules, events, warmth="hot", reference=STOCK_PYTHON):
    """What a sys.monitoring tool with these events sees."""
    wanted = set(events)
    if "line" in wanted:
        wanted.add("py_start")  # without it, stock misses lines that follow RESUME_CHECK
    if wanted & {"c_return", "c_raise"}:
        wanted |= {"call", "c_return", "c_raise"}  # sys.monitoring refuses them apart
    return run_json(reference, WINDOW, method, warmth, modules, *sorted(wanted))


@functools.cache
def on_pystats(modules, warmth="hot"):
    """The pystats build's dump, as a dict."""
    return parse_dump(run(PYSTATS_PYTHON, WINDOW, "stats", warmth, modules).stderr)


def watch_window(python, modules, watcher, warmth="hot"):
    """Returns what watcher(pid).stop() gives for the window, and the modules' answers."""
    with Child(python, WINDOW, "wait", warmth, modules) as child:
        child.paused()
        with watcher(child.pid) as watching:
            child.step()
            seen = watching.stop()
        return seen, json.loads(child.finish())["answers"]


def count_window(python, modules, *options, warmth="hot"):
    result, answers = watch_window(
        python, modules, lambda pid: Attached("-p", pid, *options), warmth)
    assert result["exact"], result["warnings"]
    return result, answers
