"""Stacks as tuples of (function, line), outermost first."""

import collections

LEFT_OUT = "(frames left out)", 0


def stack_rows(result, counter, *keys, under=None):
    """Sums a counter's rows by stack and `keys`. With `under`, a stack starts after the frame of
    that function, and one that does not go on from there is left out."""
    stacks = []
    for number, caller in result["stacks"]:
        frame = result["frames"][number]
        stacks.append((*(() if caller is None else stacks[caller]),
                       (frame["function"], frame["line"])))
    sums = collections.Counter()
    for row in result["rows"]:
        if counter not in row["counts"] or row["key"].get("stack") is None:
            continue
        stack = stacks[row["key"]["stack"]]
        if under:
            names = [function for function, _ in stack]
            stack = stack[names.index(under) + 1:] if under in names else ()
        if stack:
            key = (*(row["key"][name] for name in keys), stack) if keys else stack
            sums[key] += row["counts"][counter]
    return sums


def walked(seen, event):
    """The same from what guests/window.py prints for its method `walk`."""
    return collections.Counter({tuple(map(tuple, stack)): count
                                for (name, stack), count in seen["hits"] if name == event})
