"""What counting costs a large program: the pause at a flush, a fork, and a hit on a row."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from statistics import median

from .collector import Figure
from .instructions import cachegrind, counting_options, instructions_between
from .modes import COLLECTOR, BenchError, Command, Mode
from .programs import Program, programs, spread
from .tables import print_figures, print_table

DRIVER = Path(__file__).with_name("large_driver.py")
SIZES = 1000, 10_000, 50_000
TURNS = 15
LIMIT = 1.5

DETACHED = Mode("detached", "nothing attached")
NO_ROWS = Mode("events", "-e events", select="events")
BY_FUNCTION = Mode("by-function", "-e events --by function", select="events", by="function")
BY_LINE = Mode("by-line", "-e events --by line", select="events", by="line")
CALLS = Mode("calls", "-e py_start --by function", select="py_start", by="function")
BY_REGION = Mode("by-region", "-e vm --by region", select="vm", by="region")

Case = tuple[Mode, str, int]  # the kind and size of a program, and how it is counted


@contextmanager
def driver(method: str, mode: Mode, kind: str, count: int) -> Iterator[Program]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "result.json")
        by = ["--by", mode.by] if mode.by else []
        counter: Command = [COLLECTOR, "stat", "-q", "-e", mode.select, *by, "-o", output, "--"]
        with programs() as start:
            yield start(*(counter if mode.select else ()), mode.private_python(folder), DRIVER,
                        method, kind, str(count))
        if mode.select and (warnings := json.loads(output.read_bytes())["warnings"]):
            raise BenchError(f"{count:,} {kind} under {mode.title}: {warnings[0]}")


def seconds(method: str, cases: Sequence[Case], turns: int = TURNS) -> list[float]:
    """The programs take short turns on one CPU, so that a busy spell slows them all."""
    with ExitStack() as stack:
        running = [stack.enter_context(driver(method, *case)) for case in cases]
        for program in running:
            program.read()
        times = [[float(program.ask()) for program in running] for _ in range(turns)]
    return [median(column) for column in zip(*times)]


def compare(method: str, cases: Sequence[Case], rounds: int) -> list[tuple[float, list[float]]]:
    """Each case's seconds, and in each round its ratio to the first case."""
    results = [seconds(method, cases) for _ in range(rounds)]
    return [(median(times[index] for times in results),
             [times[index] / times[0] for times in results]) for index in range(len(cases))]


def call_instructions(mode: Mode, count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with programs() as start:
            program = start("env", f"VMTALLY_DIR={folder}", *cachegrind(folder),
                            f"--log-file={folder}/log", mode.private_python(folder),
                            *counting_options(mode), DRIVER, "call_marks", "functions", str(count))
            program.read()
            marks = json.loads(program.ask())
        return sum(instructions_between(folder, *marks).values())


def instruction_figure() -> Figure:
    costs = [[call_instructions(mode, size) for mode in (NO_ROWS, BY_FUNCTION)] for size in SIZES]
    print_table(f"One call under {NO_ROWS.title}, in instructions", [
        ["hot functions", "no rows", "by function", "ratio"],
        *([f"{size:,}", f"{plain / size:,.0f}", f"{rows / size:,.0f}", f"x{rows / plain:.2f}"]
          for size, (plain, rows) in zip(SIZES, costs)),
    ])
    ratios = [rows / plain for plain, rows in costs]
    return Figure("rows' dearest ratio over their cheapest, in instructions",
                  max(ratios) / min(ratios), LIMIT)


def call_figures(rounds: int) -> Iterator[Figure]:
    rows = [["hot functions", *(f"{size:,}" for size in SIZES)]]
    for kind, mode in product(("functions", "shuffled"), (DETACHED, NO_ROWS, BY_LINE)):
        (few, _), *others = compare("call_time", [(mode, kind, size) for size in SIZES], rounds)
        rows.append([f"{mode.title}{', shuffled' * (kind == 'shuffled')}", f"{1e9 * few:.0f} ns",
                     *(f"x{spread(ratios, '.2f')}" for _, ratios in others)])
        if (kind, mode) == ("functions", BY_LINE):
            for size, (_, ratios) in zip(SIZES[1:], others):
                yield Figure(f"{mode.title}: a call with {size:,} hot functions over {SIZES[0]:,}",
                             median(ratios), LIMIT)
    print_table(f"A call's CPU time, against that with {SIZES[0]:,}: median and range", rows)


def fork_figures(rounds: int, kind: str, count: int, *modes: Mode) -> Iterator[Figure]:
    (alone, _), *counted = compare("fork", [(mode, kind, count) for mode in (DETACHED, *modes)],
                                   rounds)
    for mode, (_, ratios) in zip(modes, counted):
        yield Figure(f"{count:,} {kind}, {mode.title}: a fork over detached ({1000 * alone:.2f} "
                     f"ms), from x{min(ratios):.2f} to x{max(ratios):.2f}", median(ratios), LIMIT)


def pause_figure(rounds: int, mode: Mode, kind: str, count: int) -> Figure:
    cases = [(each, kind, count) for each in (DETACHED, mode)]
    pauses = [seconds("pause", cases, turns=1) for _ in range(rounds)]
    alone, counted = (min(column) for column in zip(*pauses))
    return Figure(f"{count:,} {kind}, {mode.title}: longest pause, ms "
                  f"(detached {1000 * alone:.2f})", 1000 * counted, 2)


def report(rounds: int, timed: bool) -> None:
    most = SIZES[-1]
    figures = [instruction_figure()]
    if timed:
        figures += [*call_figures(rounds),
                    *fork_figures(rounds, "functions", most, NO_ROWS, CALLS, BY_FUNCTION),
                    *fork_figures(rounds, "regions", 1000, BY_REGION),
                    pause_figure(rounds, BY_FUNCTION, "functions", most),
                    pause_figure(rounds, BY_REGION, "regions", 1000)]
    print_figures("Large programs", figures)
    if timed:
        delay = min(seconds("switching_on", [(DETACHED, "functions", most)], turns=1)[0]
                    for _ in range(rounds))
        print(f"\nSwitching {NO_ROWS.title} on delays {most:,} functions by "
              f"{1000 * delay:.0f} ms in all.")
