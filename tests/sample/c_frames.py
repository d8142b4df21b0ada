"""Programs that spend time in C, and their stacks."""

import json
from collections import Counter
from pathlib import Path

from sample.sampling import CPU, PROGRAMS
from support.process import run

IN_C = PROGRAMS / "in_c.py"
KERNEL, MORE = "[kernel]", "[more C frames]"


def build_library(path, *options):
    run("cc", "-O2", "-fomit-frame-pointer", "-shared", "-fPIC", "-s", "-pthread", *options,
        "-o", path, PROGRAMS / "native.c")
    return path


def times(result, counter=CPU):
    """{((function, the file's own name, kind), ...) outermost first: nanoseconds}"""
    sums = Counter()
    for number, ns in result.rows(counter, "stack").items():
        stack = []
        while number is not None:
            index, number = result["stacks"][number]
            frame = result["frames"][index]
            stack.insert(0, (frame["function"], Path(frame["file"]).name, frame["kind"]))
        sums[tuple(stack)] += ns
    return sums


def has_in_order(stack, names):
    """Each name is a function's, or the start of a file's."""
    frames = iter(stack)
    return all(any(name == function or file.startswith(name) for function, file, _ in frames)
               for name in names)


def time_in(result, *names, counter=CPU):
    return sum(ns for stack, ns in times(result, counter).items() if has_in_order(stack, names))


def shares(parts):
    return {name: amount / sum(parts.values()) for name, amount in parts.items()}


def true_shares(result):
    """By in_c.py's own clock."""
    return shares(json.loads(result.stdout))
