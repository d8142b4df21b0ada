"""CPU time, from a watched and a plain process that run at the same time on one CPU.

Both then meet the same noise, which runs that take turns do not.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean, mean, median

from . import tables
from .modes import COLLECTOR, Command
from .programs import Usage, attached, programs

TARGET = Path(__file__).with_name("paired_target.py")


@dataclass(frozen=True)
class Way:
    """Of watching a program: from outside, from inside, or as the program that starts it."""

    name: str
    python: Path
    tool: Callable[[str], Command] | None = None  # from the PID
    peer: str = "none"
    launcher: tuple[str, ...] = ()
    plain: Path | None = None  # the interpreter to compare with, if it is another
    limits: tuple[float, float] | None = None  # on the mean, and on the worst program
    seen: str = "counts"  # in the tool's output

    def is_installed(self) -> bool:
        return self.python.exists() and (not self.tool or Path(self.tool("")[0]).exists())


@dataclass(frozen=True)
class Cost:
    cpu: float      # over the plain one's
    stopped: float  # more than the plain one, as a share of that one's CPU time
    usage: Usage
    settled: float | None = None  # the median of several pairs' `cpu`, if there were several

    @property
    def best_known(self) -> float:
        return self.settled or self.cpu


Costs = Mapping[Way, Mapping[str, Cost]]  # and then by program


def vmtally(*words: str) -> Callable[[str], Command]:
    return lambda pid: [COLLECTOR, *words, "-o", "out.json", "-p", pid]


def measure(way: Way, program: str, seconds: float) -> Cost:
    cpu = str(max(os.sched_getaffinity(0)))
    with programs() as start:
        pair = (start(way.python, *way.launcher, TARGET, cpu, way.peer, program),
                start(way.plain or way.python, TARGET, cpu, "none", program))
        pid, _ = (each.read().strip() for each in pair)
        with attached(way.tool and way.tool(pid), way.seen) as usage:
            for each in pair:
                each.tell(seconds)
            (ours, our_stops), (its, its_stops) = (map(float, each.read().split()) for each in pair)
        for each in pair:
            each.tell()
    return Cost(ours / its, (our_stops - its_stops) / its, usage)


def settle_worst(way: Way, costs: dict[str, Cost], seconds: float) -> None:
    """Where memory happens to lie moves one pair by several percent, and the worst of many programs
    is mostly that. So whichever reads worst gets two more pairs, until it has had them."""
    while not costs[worst := max(costs, key=lambda name: costs[name].best_known)].settled:
        more = (measure(way, worst, seconds).cpu for _ in range(2))
        costs[worst] = replace(costs[worst], settled=median([costs[worst].cpu, *more]))


def measure_way(way: Way, names: Sequence[str], seconds: float) -> dict[str, Cost]:
    costs = {name: measure(way, name, seconds) for name in names}
    if way.limits:
        settle_worst(way, costs, seconds)
    return {Path(name).name.removeprefix("bm_"): cost for name, cost in costs.items()}


def measure_all(ways: Sequence[Way], names: Sequence[str], seconds: float) -> Costs:
    return {way: measure_way(way, names, seconds) for way in ways if way.is_installed()}


def mean_ratio(costs: Mapping[str, Cost]) -> float:
    """Of the first pairs, since to correct only the high ones would flatter it."""
    return geometric_mean(cost.cpu for cost in costs.values())


def summarize(way: Way, costs: Mapping[str, Cost]) -> list[str]:
    ratios = [cost.best_known for cost in costs.values()]
    figures = mean_ratio(costs), max(ratios)
    judged = ", ".join(f"x{limit:g} {tables.verdict(figure, limit)}"
                       for figure, limit in zip(figures, way.limits or ()))
    return [f"x{figures[0]:.3f}", f"x{min(ratios):.2f} to x{figures[1]:.2f}",
            f"{mean(cost.stopped for cost in costs.values()):.1%}",
            f"{max(cost.usage.share for cost in costs.values()):.1%}" if way.tool else "", judged]


def describe(cost: Cost) -> str:
    return f"{cost.cpu:.2f}" + (f" ({cost.settled:.2f} of 3)" if cost.settled else "")


def print_costs(title: str, ways: Sequence[Way], costs: Costs) -> None:
    names = list(next(iter(costs.values()))) if costs else []
    absent = ["not installed", *[""] * 4]
    tables.print_table(f"{title}: CPU time against a plain run", [
        ["way", *names],
        *([way.name, *map(describe, row.values())] for way, row in costs.items())])
    tables.print_table(f"{title}: over those programs", [
        ["way", "geometric mean", "range", "stopped besides", "the tool's CPU, at most",
         "targets: mean, worst"],
        *([way.name, *(summarize(way, costs[way]) if way in costs else absent)]
          for way in ways)])
