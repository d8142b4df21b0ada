"""What sampling time costs, beside py-spy and CPython 3.15's own sampling profiler."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import tables
from .collector import Figure
from .modes import BUILD, COLLECTOR, ENVIRONMENT, STOCK, BenchError, Command

TARGET = Path(__file__).with_name("sampling_target.py")
PY_SPY = BUILD / "conda/extensions/bin/py-spy"
LATEST = BUILD / "stock/3.15/bin/python3"
OLDEST = BUILD / "stock/3.9/bin/python3"
RATE = "199"
SECONDS = 5
DEPTH = 30


@dataclass(frozen=True)
class Tool:
    title: str
    python: Path
    command: Callable[[str], Command] | None  # from the PID


@dataclass(frozen=True)
class Cost:
    held_up: float  # the target, as a share of its time
    cpu: float      # seconds in the tool, from its start to its written profile


def vmtally(keys: str, *options: str) -> Callable[[str], Command]:
    return lambda pid: [COLLECTOR, "stat", "-e", "time", "--by", keys, *options, "-o", "out.json",
                        "-p", pid]


def py_spy(*options: str) -> Callable[[str], Command]:
    return lambda pid: [PY_SPY, "record", "-r", RATE, "-f", "raw", "-o", "out", *options, "-p", pid]


NOTHING = Tool("nothing", STOCK, None)
OURS = Tool("`-e time --by stack`", STOCK, vmtally("stack"))
POLLED = Tool("`-e time --by stack`, without root", STOCK, vmtally("stack", "--no-bpf"))
SPY = Tool("py-spy", STOCK, py_spy())
QUIET_SPY = Tool("py-spy --nonblocking", STOCK, py_spy("--nonblocking"))
NATIVE = Tool("`-e time --native`", STOCK, vmtally("stack", "--native"))
NATIVE_SPY = Tool("py-spy --native", STOCK, py_spy("--native"))
OLD = Tool("`-e time --by stack`, on 3.9", OLDEST, vmtally("stack"))
OLD_SPY = Tool("py-spy, on 3.9", OLDEST, py_spy())
TOOLS = (
    NOTHING, Tool("`-e time --by line`", STOCK, vmtally("line")), OURS, POLLED, SPY, QUIET_SPY,
    NATIVE, NATIVE_SPY, OLD, OLD_SPY,
    Tool("`-e time --by stack`, on 3.15", LATEST, vmtally("stack")),
    Tool("profiling.sampling, on 3.15", LATEST, lambda pid: [
        LATEST, "-m", "profiling.sampling", "attach", "-r", RATE, "--collapsed", "-o", "out", pid]),
)


def measure(tool: Tool) -> Cost:
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    command: Command = [tool.python, TARGET, str(SECONDS), str(DEPTH)]
    with tempfile.TemporaryDirectory() as folder, \
            subprocess.Popen(command, env=ENVIRONMENT, stdin=pipe, stdout=pipe) as target:
        assert target.stdout
        target.stdout.readline()
        if not tool.command:
            return Cost(float(target.communicate(b"\n")[0]), 0)
        with subprocess.Popen(tool.command(str(target.pid)), cwd=folder, stdout=nowhere,
                              stderr=nowhere) as profiler:
            time.sleep(1)
            held_up = float(target.communicate(b"\n")[0])
            usage = os.wait4(profiler.pid, 0)[2]
        if not any(b"spin" in path.read_bytes() for path in Path(folder).iterdir()):
            raise BenchError(f"{tool.title} wrote no profile")
    return Cost(held_up, usage.ru_utime + usage.ru_stime)


def is_installed(tool: Tool) -> bool:
    return tool.python.exists() and (not tool.command or Path(tool.command("")[0]).exists())


def targets(costs: dict[Tool, Cost]) -> Iterator[Figure]:
    yield Figure("added to the target's time by `-e time --by stack`, %",
                 100 * (costs[OURS].held_up - costs[NOTHING].held_up), 1)
    for ours, spy, most in ((OURS, SPY, 0.5), (OURS, QUIET_SPY, 0.5), (NATIVE, NATIVE_SPY, 0.5),
                            (OLD, OLD_SPY, 0.5), (POLLED, SPY, 1), (POLLED, QUIET_SPY, 1)):
        if spy not in costs:
            continue
        yield Figure(f"{ours.title} over {spy.title}: CPU time",
                     costs[ours].cpu / costs[spy].cpu, most)
        if spy != QUIET_SPY:  # which does not hold the target up
            added = [costs[tool].held_up - costs[NOTHING].held_up for tool in (ours, spy)]
            yield Figure(f"{ours.title} over {spy.title}: added to the target's time",
                         added[0] / added[1], most)


def report(rounds: int) -> None:
    tools = [tool for tool in TOOLS if is_installed(tool)]
    runs = zip(*([measure(tool) for tool in tools] for _ in range(rounds)))
    costs = {tool: Cost(statistics.median(cost.held_up for cost in its),
                        statistics.median(cost.cpu for cost in its))
             for tool, its in zip(tools, runs)}
    tables.print_table(f"Sampling {DEPTH} frames at {RATE} Hz for {SECONDS} s", [
        ["tool", "target held up", "CPU time of the tool, ms"],
        *([tool.title, f"{costs[tool].held_up:.2%}", f"{1000 * costs[tool].cpu:.0f}"]
          if tool in costs else [tool.title, "not installed", ""] for tool in TOOLS),
    ])
    tables.print_figures("Sampling", targets(costs))
