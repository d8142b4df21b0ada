"""For programs that are watched while they are large: many functions, and their own memory."""

import resource
import types


def template(value):
    if value:
        value = abs(value)
    return value


def functions(count, file="generated.py"):
    """Functions f0, f1, ... with a code object each. Each takes a number and calls abs()."""
    code = template.__code__
    return [types.FunctionType(code.replace(co_filename=file, co_qualname=f"f{number}"), globals())
            for number in range(count)]


def call_each(many):
    for function in many:
        function(1)


def kilobytes(field, file="status"):
    """A field such as VmSize of a file in /proc/self."""
    with open(f"/proc/self/{file}") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def leave_room(limit, megabytes):
    """Sets RLIMIT_AS or RLIMIT_DATA so that only this much more memory can be had."""
    used = kilobytes({"RLIMIT_AS": "VmSize", "RLIMIT_DATA": "VmData"}[limit]) << 10
    resource.setrlimit(getattr(resource, limit), (used + (megabytes << 20),) * 2)
