"""Reading the timeline of a result, and a trace in Chrome's format."""

from collections import Counter
from typing import NamedTuple

RUNNING = ("running", "holding_gil", "collecting", "counting")


class Span(NamedTuple):
    """Its times are microseconds since 1970."""
    tid: int
    thread: str
    begin: int
    end: int
    ns: int
    state: str
    detail: str
    functions: tuple

    def between(self, begin, end):
        """The part of `ns` that lies there."""
        overlap = max(min(self.end, end) - max(self.begin, begin), 0)
        return self.ns * overlap / (self.end - self.begin)


def functions(result, stack):
    names = []
    while stack is not None:
        frame, stack = result["stacks"][stack]
        names.append(result["frames"][frame]["function"])
    return tuple(reversed(names))


def spans(result):
    timeline = result["timeline"]
    start = timeline["start_us"]
    return [Span(thread["tid"], thread["name"], start + begin, start + begin + length, ns,
                 timeline["states"][state], timeline["details"][detail], functions(result, stack))
            for thread in timeline["threads"]
            for begin, length, ns, state, detail, stack in thread["spans"]]


def summed(some, key):
    sums = Counter()
    for span in some:
        sums[key(span)] += span.ns
    return sums


class Slice(NamedTuple):
    tid: int
    depth: int
    begin: int
    end: int
    name: str
    category: str
    args: dict


def slices(trace):
    """Each track's events must be in order of time, and nest."""
    found, begun, latest = [], {}, {}
    for event in trace["traceEvents"]:
        track = event["pid"], event["tid"]
        if event["ph"] in "BE":
            assert event["ts"] >= latest.get(track, 0)
            latest[track] = event["ts"]
        if event["ph"] == "B":
            begun.setdefault(track, []).append(event)
        elif event["ph"] == "E":
            first = begun[track].pop()
            assert first["name"] == event["name"]
            found.append(Slice(event["tid"], len(begun[track]), first["ts"], event["ts"],
                               event["name"], first["cat"],
                               first.get("args", {}) | event.get("args", {})))
    assert not any(begun.values())
    return sorted(found, key=lambda one: (one.tid, one.begin, one.depth))
