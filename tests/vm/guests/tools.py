"""usage: tools.py TOOL

Runs some code once, then four times under a debugger's or a coverage tool's hooks. It
pauses after each run, with the events that the tool saw.
"""

import dis
import sys

from support.guest import pause
from vm.guests import sampler
from workloads import inheritance

monitoring = sys.monitoring
E = monitoring.events
TOOL = monitoring.COVERAGE_ID
FILES = {sampler.__file__, inheritance.__file__}
BITS = {name: bit for name, bit in vars(E).items() if bit}
# A tool that disables everything lets stock specialize a loop over a generator, which our
# events prevent. Only such a loop gives STOP_ITERATION, and the INSTRUCTION of its END_FOR.
LOCAL = [name for name, bit in BITS.items() if bit < E.STOP_ITERATION and bit != E.INSTRUCTION]
seen = {}


def note(event, code, where):
    if code.co_filename in FILES:
        key = f"{event} {code.co_qualname} {where}"
        seen[key] = seen.get(key, 0) + 1


def tracer(opcodes):
    def trace(frame, event, argument):
        frame.f_trace_opcodes = opcodes
        note(event, frame.f_code, (frame.f_lineno, frame.f_lasti))
        return trace
    return trace


def listen(names, reply=None):
    monitoring.use_tool_id(TOOL, "tool")
    for name in names:
        def callback(code, where, *_, name=name):
            note(name, code, where)
            return reply
        monitoring.register_callback(TOOL, BITS[name], callback)
    return sum(BITS[name] for name in names)


def globally(*names, reply=None):
    monitoring.set_events(TOOL, listen(names, reply))


def locally(*names, reply=None):
    events = listen(names, reply)
    for function in sampler.countdown, sampler.Gauge.read, inheritance.Limited.handle:
        monitoring.set_local_events(TOOL, function.__code__, events)


TOOLS = {
    "settrace": lambda: sys.settrace(tracer(False)),
    "settrace-opcodes": lambda: sys.settrace(tracer(True)),
    "setprofile": lambda: sys.setprofile(tracer(False)),
    "every-event": lambda: globally(*BITS),
    "disable-lines": lambda: globally("PY_START", "LINE", "BRANCH", reply=monitoring.DISABLE),
    "disable-all": lambda: globally(*LOCAL, reply=monitoring.DISABLE),
    "lines-alone": lambda: globally("LINE"),
    "local": lambda: locally("PY_START", "LINE", "INSTRUCTION", "CALL"),
    "local-disable": lambda: locally("PY_START", "INSTRUCTION", "JUMP", reply=monitoring.DISABLE),
}


def what_python_can_see():
    code = sampler.countdown.__code__
    return {
        "tools": [monitoring.get_tool(tool) for tool in range(6)],
        "events": monitoring._all_events(),
        "local events": monitoring.get_local_events(TOOL, code) if monitoring.get_tool(TOOL) else 0,
        "bytecode": [each.opname for each in dis.get_instructions(code)],
    }


def turn():
    seen.clear()
    endpoint = inheritance.Endpoint.named("/")
    answers = sampler.run(1), [endpoint.handle({"length": size}) for size in range(0, 1000, 50)]
    pause({"answers": answers, "seen": seen, **what_python_can_see()})


turn()
TOOLS[sys.argv[1]]()
turn()
turn()
monitoring.restart_events()
turn()
turn()
