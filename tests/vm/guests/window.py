"""usage: window.py METHOD cold|hot MODULE[,MODULE] [EVENT...]

Calls each module's run(1) in a window whose edges are the same for every way of counting:
it opens inside one call to a C function and closes inside another.

  wait     blocks in os.read at both edges, for a collector to attach and to stop
  monitor  counts EVENTs with a sys.monitoring tool, and prints {event: count}
  record   likewise, but prints what each event's probe should be given
  walk     likewise, but prints the stack of each event that is below the window's frame
  stats    switches sys._stats_on() and off, and dumps
"""

import collections
import functools
import gc
import importlib
import json
import opcode
import os
import resource
import sys

TOOL = sys.monitoring.PROFILER_ID
clear_caches = getattr(sys, "_clear_internal_caches", sys._clear_type_cache)
tell = functools.partial(os.write, 1, b"null\n")


def window(begin, jobs, end):
    answers = []
    gc.collect()
    # The type cache keeps names alive until an address collides. Emptying it at both edges
    # makes the number of frees in between repeat.
    clear_caches()
    tell()
    begin()
    for job in jobs:
        answers.append(job(1))
    clear_caches()
    tell()
    end()
    return answers


def with_tool(jobs, events, callback):
    bits = {event: getattr(sys.monitoring.events, event.upper()) for event in events}
    sys.monitoring.use_tool_id(TOOL, "reference")
    for event, bit in bits.items():
        sys.monitoring.register_callback(TOOL, bit, functools.partial(callback, event))
    switch = functools.partial(sys.monitoring.set_events, TOOL)
    return window(functools.partial(switch, sum(bits.values())), jobs, functools.partial(switch, 0))


def wait(jobs):
    block = functools.partial(os.read, 0, 1)
    return {"answers": window(block, jobs, block)}


def monitor(jobs, *events):
    counts = dict.fromkeys(events, 0)

    def count(event, *_):
        counts[event] += 1
    return {"answers": with_tool(jobs, events, count), "counts": counts}


def detail(event, code, offset, argument):
    if event in ("call", "c_return", "c_raise"):
        kind = type(argument)
        return getattr(argument, "__qualname__", f"{kind.__module__}.{kind.__name__}"), 0
    if event in ("jump", "branch"):
        return "", argument
    if event == "instruction":
        return opcode.opname[code.co_code[offset]], code.co_code[offset]
    return (type(argument).__name__ if isinstance(argument, BaseException) else ""), 0


def line_at(code, offset):
    return next((line for start, end, line in code.co_lines() if start <= offset < end), None)


def record(jobs, *events):
    hits = collections.Counter()

    def note(event, code, offset, argument=None, _=None):
        if event == "line":
            offset = sys._getframe(1).f_lasti
        # Some instructions have no line: a handler's first takes that of the next, and the
        # one that unwinds takes the line that the traceback will show.
        line = line_at(code, offset) or line_at(code, offset + 2) or 0
        if event == "py_unwind":
            line = sys._getframe(1).f_lineno
        place = code.co_filename, code.co_qualname, line, offset
        hits[event, *place, *detail(event, code, offset, argument)] += 1
    return {"answers": with_tool(jobs, events, note), "hits": list(hits.items())}


def walk(jobs, *events):
    hits = collections.Counter()

    @functools.cache
    def line_of(code, offset):
        line = line_at(code, offset)
        return line_at(code, offset + 2) or 0 if line is None else line

    def note(event, code, offset, *_):
        frame = sys._getframe(1)
        if event == "line":
            line = offset
        else:
            line = line_of(code, frame.f_lasti if event in ("raise", "py_unwind") else offset)
        stack = []
        while frame.f_code is not window.__code__:
            stack.append((frame.f_code.co_qualname, line))
            frame = frame.f_back
            line = frame.f_lineno or 0
        if stack:
            hits[event, tuple(reversed(stack))] += 1
    return {"answers": with_tool(jobs, events, note), "hits": list(hits.items())}


def stats(jobs):
    answers = window(sys._stats_on, jobs, sys._stats_off)
    if "VMTALLY_DIR" not in os.environ:
        # With no descriptor left for a file in its fixed folder, pystats dumps to stderr.
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
    sys._stats_dump()
    return {"answers": answers}


def main(method, warmth, modules, *events):
    jobs = [importlib.import_module(name).run for name in modules.split(",")]
    if warmth == "hot":
        for job in jobs:
            job(1)
    print(json.dumps(globals()[method](jobs, *events)))


main(*sys.argv[1:])
