"""What counting costs a large program: the pause at a flush, a fork, and a hit on a row."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .collector import Figure
from .instructions import cachegrind, counting_options, instructions_between
from .modes import COLLECTOR, BenchError, Command, Mode, run
from .tables import print_figures, print_table

DRIVER = Path(__file__).with_name("large_driver.py")
SIZES = 500, 5000, 50_000

DETACHED = Mode("detached", "nothing attached")
NO_ROWS = Mode("events", "-e events", select="events")
BY_FUNCTION = Mode("by-function", "-e events --by function", select="events", by="function")
BY_REGION = Mode("by-region", "-e vm --by region", select="vm", by="region")
PROGRAMS = (BY_FUNCTION, "functions", 50_000), (BY_REGION, "regions", 1000)


def seconds(mode: Mode, method: str, kind: str, count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command: Command = [mode.private_python(folder), DRIVER, method, kind, str(count)]
        if not mode.select:
            return float(run(command))
        output = Path(folder, "result.json")
        by = ["--by", mode.by] if mode.by else []
        value = float(run([COLLECTOR, "stat", "-e", mode.select, *by, "-o", output, "--",
                           *command]))
        if warnings := json.loads(output.read_bytes())["warnings"]:
            raise BenchError(f"{count:,} {kind} under {mode.title}: {warnings[0]}")
        return value


def best(modes: Sequence[Mode], rounds: int, method: str, kind: str, count: int) -> list[float]:
    """The modes take turns, so that a busy spell spoils a round and not a mode."""
    results = [[seconds(mode, method, kind, count) for mode in modes] for _ in range(rounds)]
    return [min(column) for column in zip(*results)]


def call_instructions(mode: Mode, count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        marks = json.loads(run(
            [*cachegrind(folder), mode.private_python(folder), *counting_options(mode), DRIVER,
             "call_marks", "functions", str(count)], VMTALLY_DIR=folder))
        return sum(instructions_between(folder, *marks).values())


def row_figure(unit: str, costs: Sequence[Sequence[float]]) -> Figure:
    """Prints the costs of calling each function once, without rows and with, at each size."""
    print_table(f"One call under {NO_ROWS.title}, in {unit}", [
        ["hot functions", "no rows", "by function", "ratio"],
        *([f"{size:,}", f"{plain / size:,.0f}", f"{rows / size:,.0f}", f"x{rows / plain:.2f}"]
          for size, (plain, rows) in zip(SIZES, costs)),
    ])
    ratios = [rows / plain for plain, rows in costs]
    return Figure(f"rows' dearest ratio over their cheapest, in {unit}",
                  max(ratios) / min(ratios), 1.5)


def timed_figures(rounds: int) -> Iterator[Figure]:
    times = (best([NO_ROWS, BY_FUNCTION], rounds, "call_time", "functions", size) for size in SIZES)
    yield row_figure("ns of CPU time", [[1e9 * each for each in pair] for pair in times])
    for mode, kind, count in PROGRAMS:
        program = f"{count:,} {kind}, {mode.title}"
        alone, counted = best([DETACHED, mode], rounds, "pause", kind, count)
        yield Figure(f"{program}: longest pause, ms (detached {1000 * alone:.2f})",
                     1000 * counted, 2)
        alone, counted = best([DETACHED, mode], rounds, "fork", kind, count)
        yield Figure(f"{program}: a fork over detached ({1000 * alone:.2f} ms)",
                     counted / alone, 1.5)


def report(rounds: int, timed: bool) -> None:
    figures = [row_figure("instructions", [
        [call_instructions(mode, size) for mode in (NO_ROWS, BY_FUNCTION)] for size in SIZES])]
    if timed:
        figures += timed_figures(rounds)
    print_figures("Large programs", figures)
    if timed:
        (delay,) = best([DETACHED], rounds, "switching_on", "functions", SIZES[-1])
        print(f"\nSwitching {NO_ROWS.title} on delays {SIZES[-1]:,} functions by "
              f"{1000 * delay:.0f} ms in all.")
