"""What `-e time,waits,tasks` and `dump` cost, beside py-spy and CPython 3.15's sampling profiler.

A watched program and a plain copy of it take turns in short spells, so both meet the same noise.
They do not run at once: the kernel charges the cost of a switch to the thread that runs next.
"""

import json
import signal
import statistics
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from . import tables
from .collector import Figure, seconds_for
from .modes import BUILD, COLLECTOR, CONDA, ROOT, BenchError, Command, run
from .programs import Program, Usage, attached, cpu_seconds, programs, spread
from .sampling import LATEST, NOTHING, RATE, Tool, is_installed, py_spy

SWITCHER = Path(__file__).with_name("switching_target.py")
SERVICE = ROOT / "tests/conda/service"
PACKAGES = BUILD / "conda/service"  # from `make test-conda`
SWITCH_US = 10
SPELLS = 60
SERVICE_SPELLS, SERVICE_SPELL_SECONDS = 30, 0.1
LATENCY_SECONDS = 8
THREADS = 100


def vmtally(pid: str) -> Command:
    return [COLLECTOR, "stat", "-e", "time,waits,tasks", "--by", "thread,stack,detail",
            "-o", "out.json", "-p", pid]


CONTROL = Tool(NOTHING.title, CONDA, None)
OURS = Tool("`-e time,waits,tasks`", CONDA, vmtally)
SPY = Tool("py-spy --idle", CONDA, py_spy("--idle"))
OF_SERVICE = CONTROL, OURS, SPY  # its packages have no builds for 3.15
OF_SWITCHER = (
    *OF_SERVICE, Tool("py-spy --idle --nonblocking", CONDA, py_spy("--idle", "--nonblocking")),
    Tool("profiling.sampling, on 3.15", LATEST, lambda pid: [
        LATEST, "-m", "profiling.sampling", "attach", "--all-threads", "-r", RATE, "--collapsed",
        "-o", "out", pid]))


@dataclass(frozen=True)
class Cost:
    wall: float  # of the watched program's work, over the plain one's
    cpu: float   # likewise
    tool: Usage
    p99: float | None = None  # of a service's latency, likewise


def watching(tool: Tool, pid: int, seen: str) -> AbstractContextManager[Usage]:
    return attached(tool.command and tool.command(str(pid)), seen)


def spell(switcher: Program) -> list[float]:
    return [float(word) for word in switcher.ask().split()]


def switch_us(switcher: Program) -> float:
    """The CPU time of a switch in the quieter spells."""
    return statistics.quantiles((spell(switcher)[1] for _ in range(SPELLS)), n=10)[0]


def steps_for_rate(python: Path) -> int:
    many = 1000
    with programs() as start:
        bare, busy = (switch_us(start(python, SWITCHER, str(steps), "0"))
                      for steps in (0, many))
    return max(round(many * (SWITCH_US - bare) / (busy - bare)), 0)


def measure_switcher(tool: Tool, steps: int) -> Cost:
    with programs() as start:
        watched, plain = (start(tool.python, SWITCHER, str(steps), "0") for _ in range(2))
        spell(watched), spell(plain)
        with watching(tool, watched.process.pid, "answer") as usage:
            pairs = [(spell(watched), spell(plain)) for _ in range(SPELLS)]
            wall, cpu = (sum(ours[i] for ours, _ in pairs) / sum(its[i] for _, its in pairs)
                         for i in (0, 1))
            return Cost(wall, cpu, usage)


def take_turns(loads: Sequence[Program]) -> None:
    try:
        for running, resting in [loads, loads[::-1]] * SERVICE_SPELLS:
            resting.process.send_signal(signal.SIGSTOP)
            running.process.send_signal(signal.SIGCONT)
            time.sleep(SERVICE_SPELL_SECONDS)
    finally:
        for load in loads:
            load.process.send_signal(signal.SIGCONT)


def measure_service(tool: Tool, copies: Sequence[tuple[int, Program]], with_latency: bool) -> Cost:
    """Each copy is a PID and its load. The first is watched."""
    def marks(figure: str) -> list[tuple[float, float]]:
        for _, load in copies:
            load.tell()
        return [(json.loads(load.read())[figure], cpu_seconds(pid)) for pid, load in copies]

    with watching(tool, copies[0][0], "orders") as usage:
        before = marks("requests")
        take_turns([load for _, load in copies])
        (ours, our_cpu), (its, its_cpu) = (
            (requests, cpu - old) for (requests, cpu), (_, old) in zip(marks("requests"), before))
        cost = Cost(its / ours, our_cpu / ours / (its_cpu / its), usage)
        if not with_latency:
            return cost
        # A load that is stopped has no true latency, so now both run at once.
        time.sleep(LATENCY_SECONDS)
        (ours, _), (its, _) = marks("p99")
        return replace(cost, p99=ours / its)


def service_costs(tools: Sequence[Tool], rounds: int,
                  with_latency: bool = False) -> dict[Tool, list[Cost]]:
    python = PACKAGES / "3.13/bin/python3"
    if not (PACKAGES / "installed").exists():
        return {}
    with programs() as start:
        server = start(python, SERVICE / "serve.py", PACKAGES / "postgresql",
                       "missing_index,query_in_loop,gil_hog", "2")
        # These paths never sleep, so a slower service answers fewer requests.
        copies = [(copy["pid"], start(python, SERVICE / "load.py", str(copy["port"]),
                                      "/search", "/orders", "/customer"))
                  for copy in json.loads(server.read())]
        for _, load in copies:
            load.read()
        return {tool: [measure_service(tool, copies[::-1] if turn % 2 else copies, with_latency)
                       for turn in range(rounds)] for tool in filter(is_installed, tools)}


def bystander_us(rounds: int) -> list[float]:
    """All processes pay this at once, so it is the same one with and without a collector."""
    with programs() as start:
        target, bystander = (start(CONDA, SWITCHER, "0", "0") for _ in range(2))
        added = []
        spell(target)
        for _ in range(rounds):
            before = switch_us(bystander)
            with watching(OURS, target.process.pid, "answer"):
                during = switch_us(bystander)
            added.append(during - (before + switch_us(bystander)) / 2)
        return added


def dump_ms(rounds: int) -> list[float]:
    with programs() as start:
        target = start(CONDA, SWITCHER, "0", str(THREADS - 2))
        spell(target)
        command: Command = [COLLECTOR, "dump", "-f", "json", str(target.process.pid)]
        if len(json.loads(run(command))["processes"][0]["threads"]) != THREADS:
            raise BenchError("dump left threads out")
        return [1000 * seconds_for(command) for _ in range(rounds)]


def describe(costs: Sequence[Cost]) -> list[str]:
    p99 = [cost.p99 - 1 for cost in costs if cost.p99]
    return [spread([cost.wall - 1 for cost in costs], "+.1%"),
            spread([cost.cpu - 1 for cost in costs], "+.1%"), spread(p99, "+.1%") if p99 else "",
            spread([cost.tool.share for cost in costs], ".1%")]


def print_costs(title: str, tools: Sequence[Tool], costs: dict[Tool, list[Cost]]) -> None:
    tables.print_table(f"{title}: the median and the range of the rounds", [
        ["tool", "wall time", "CPU time", "p99", "the tool's share of a CPU"],
        *([tool.title, *(describe(costs[tool]) if tool in costs else ["not installed", "", "", ""])]
          for tool in tools)])


def report(rounds: int) -> None:
    if not CONDA.exists():
        print("\nWaits are left out: they need `make stock-pythons`.")
        return
    service = service_costs(OF_SERVICE, rounds)
    print_costs("A request to a FastAPI service", OF_SERVICE, service)
    tools = list(filter(is_installed, OF_SWITCHER))
    steps = {python: steps_for_rate(python) for python in {tool.python for tool in tools}}
    switcher = {tool: [measure_switcher(tool, steps[tool.python]) for _ in range(rounds)]
                for tool in tools}
    print_costs(f"A program that switches {10**6 // SWITCH_US:,} times a second", OF_SWITCHER,
                switcher)
    figures = [
        ("throughput that the service loses, %", 2,
         [100 * (1 - 1 / cost.wall) for cost in service.get(OURS, [])]),
        ("added to the program that switches, %", 5,
         [100 * (cost.cpu - 1) for cost in switcher[OURS]]),
        ("added to a switch of a process that is no target, µs", 0.2, bystander_us(rounds)),
        (f"`dump` of {THREADS} threads, ms", 100, dump_ms(rounds))]
    tables.print_figures("Waits", [
        Figure(f"{title} ({min(each):.2f} to {max(each):.2f})", statistics.median(each), limit)
        for title, limit, each in figures if each])
