"""A program for the agent to watch. It evaluates each line of its input, and prints the value."""

import builtins
import dis
import gc
import json
import os
import signal
import sys
import threading


class Old:
    pass


class New:
    pass


class Child(Old):
    pass


def tick(number=0):
    return number + 1


def ticks(times):
    for number in range(times):
        tick(number)


def rare(times):
    """Each of four rare events so many times, and as many changes that fail."""
    for number in range(times):
        Old().__class__ = New
        Child.__bases__ = (New if number % 2 else Old,)
        tick.__defaults__ = (number,)
        tick.__qualname__ = "tick"
        builtins.number = object()
        for thing, name in (Old(), "__class__"), (Child, "__bases__"), (tick, "__defaults__"):
            try:
                setattr(thing, name, int)
            except TypeError:
                pass


def in_threads(count, function, *arguments):
    barrier = threading.Barrier(count)
    threads = [threading.Thread(target=lambda: (barrier.wait(), function(*arguments)))
               for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def warm_up(times):
    for _ in range(times):
        ticks(0)


def is_specialized():
    warm_up(5000)
    names = [each.opname for each in dis.get_instructions(warm_up, adaptive=True)]
    return "CALL_PY_EXACT_ARGS" in names and not any("INSTRUMENTED" in name for name in names)


def under_tools():
    """What each of three tools sees of ticks(10)."""
    import cProfile
    monitoring, traced, covered = sys.monitoring, [], []

    def trace(frame, event, _):
        traced.append((frame.f_code.co_name, event, frame.f_lineno))
        return trace

    def cover(code, line):
        covered.append((code.co_name, line))
        return monitoring.DISABLE
    sys.settrace(trace)
    ticks(10)
    sys.settrace(None)
    with cProfile.Profile() as profile:
        ticks(10)
    monitoring.use_tool_id(monitoring.COVERAGE_ID, "coverage")
    monitoring.register_callback(monitoring.COVERAGE_ID, monitoring.events.LINE, cover)
    monitoring.restart_events()
    monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.LINE)
    ticks(10)
    monitoring.set_events(monitoring.COVERAGE_ID, 0)
    monitoring.free_tool_id(monitoring.COVERAGE_ID)
    return (traced, [each for each in covered if each[0].startswith("tick")],
            [each.callcount for each in profile.getstats() if each.code is tick.__code__])


def hooks():
    """All that the agent may have changed, as far as Python can see or ctypes can read."""
    import _thread
    import ctypes

    def memory(thing):
        return ctypes.string_at(id(thing) + object.__basicsize__, 32).hex()

    def free_watchers(kind):
        add, clear = (getattr(ctypes.pythonapi, f"Py{kind}_{what}Watcher")
                      for what in ("Add", "Clear"))
        clear(first := add(ctypes.pythonapi.PyErr_CheckSignals))
        return first

    def allocator(domain):
        table = (ctypes.c_void_p * 5)()
        ctypes.pythonapi.PyMem_GetAllocator(domain, table)
        return list(table)

    def returned(name, argument):
        function = getattr(ctypes.pythonapi, name, None)
        if function:
            function.restype = ctypes.c_void_p
            return function(argument)
    loader = sys.modules["_frozen_importlib"]._find_and_load
    with open("/proc/self/status") as status:
        process = [line for line in status if line.startswith(("Threads", "SigCgt", "TracerPid"))]
    return {
        "tools": [sys.monitoring.get_tool(tool) for tool in range(6)],
        "events": sys.monitoring._all_events(),
        "gc": len(gc.callbacks),
        "objects": [memory(thing) for thing in (
            vars(object)["__class__"], vars(type)["__bases__"], os._exit, os.execve,
            _thread.start_new_thread, sys.monitoring.set_events, sys.monitoring.free_tool_id,
            sys.monitoring.use_tool_id)],
        "watchers": [free_watchers("Dict"), free_watchers("Function")],
        "allocators": [allocator(1), allocator(2)],
        "tracer": returned("PyRefTracer_GetTracer", ctypes.byref(ctypes.c_void_p())),
        "loader": returned("PyVectorcall_Function", ctypes.py_object(loader)),
        "process": process,
        "gil": getattr(sys, "_is_gil_enabled", bool)(),
    }


def has_agent():
    with open("/proc/self/maps") as maps:
        return "/vmtally.so" in maps.read()


def serve():
    os.write(1, b"null\n")
    while line := os.read(0, 4096):
        os.write(1, json.dumps(eval(line), default=repr).encode() + b"\n")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    serve()
