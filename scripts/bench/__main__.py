"""Measures what counting costs. Run it as `make bench BENCH_OPTIONS=...`."""

import argparse
import os
import re
import runpy
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from . import (agent, collector, counting, explain, gate, instructions, large, page, sampling,
               tables, truth, waits)
from .modes import BASE, MODES, WORKLOADS, BenchError, Mode
from .paired import Way

PARTS = ("explain", "truth", "counting", "workloads", "large", "sampling", "waits", "collector",
         "agent", "gate", "page")


def add_list(parser: argparse.ArgumentParser, name: str, known: Sequence[str]) -> None:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"{min(unknown)!r} is not one of {', '.join(known)}")
        return text.split(",")
    parser.add_argument(f"-{name[0]}", f"--{name}", type=parse, default=known, metavar="A,B",
                        help=f"some of: {' '.join(known)}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts.bench", description=__doc__)
    add_list(parser, "parts", PARTS)
    add_list(parser, "modes", [mode.name for mode in MODES])
    add_list(parser, "workloads", runpy.run_path(str(WORKLOADS / "__init__.py"))["REPEATABLE"])
    parser.add_argument("--no-wall", action="store_true",
                        help="count instructions only, which needs no privileges")
    parser.add_argument("--profile", action="store_true",
                        help="show the C functions in which each mode differs from stock")
    parser.add_argument("--scale", type=positive, default=5, help="the size of each workload")
    parser.add_argument("--rounds", type=positive, default=5, help="timed processes a mode")
    parser.add_argument("--seconds", type=positive, default=4, help="of each paired run")
    parser.add_argument("--ways", default="", metavar="REGEX", help="only these paired runs")
    parser.add_argument("--pyperformance", nargs="+", metavar="FOLDER",
                        help="for the paired runs, these benchmarks instead of the workloads")
    options = parser.parse_args()
    options.programs = [*map(os.path.abspath, options.pyperformance or [])] or options.workloads
    options.programs = [*options.programs, "docutils"]
    return options


def chosen(ways: Sequence[Way], options: argparse.Namespace) -> list[Way]:
    return [way for way in ways if re.search(options.ways, way.name)]


def progress(text: str) -> None:
    print(f"  BENCH    {text}", file=sys.stderr)


def count_instructions(modes: Sequence[Mode], options: argparse.Namespace) -> tables.Costs:
    profiles = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mode in (BASE, *modes):
            progress(f"instructions: {mode.title}")
            profiles[mode.name] = list(pool.map(
                lambda name: instructions.cached(mode, name, options.scale), options.workloads))
    for mode in modes:
        pairs = list(zip(profiles[BASE.name], profiles[mode.name]))
        if any(base.answer != profile.answer for base, profile in pairs):
            raise BenchError(f"a workload gave another answer than on stock: {mode.title}")
        if options.profile:
            tables.print_profile(mode.name, pairs)
    if {"dispatch", "detached"} <= profiles.keys():
        tables.print_guards(list(zip(profiles["dispatch"], profiles["detached"])))
    return {mode: {name: profile.total for name, profile in zip(options.workloads, row)}
            for mode, row in profiles.items()}


def report_workloads(options: argparse.Namespace) -> None:
    modes = [mode for mode in MODES if mode.name in options.modes]
    measures = {"instructions": tables.ratios_to_stock(count_instructions(modes, options))}
    tables.print_workloads("Machine instructions against stock", measures["instructions"])
    tables.print_means(modes, measures)
    tables.print_targets(measures["instructions"])


def main() -> None:
    options = parse_options()
    if not options.no_wall:
        collector.require_privileges()
    # The tools end by SIGINT, which a shell has told its background jobs to ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if "explain" in options.parts and not options.no_wall:
        progress("explain")
        explain.report(chosen(explain.WAYS, options), options.programs, options.seconds,
                       options.rounds)
    if "truth" in options.parts and not options.no_wall:
        progress("the errors of explain")
        truth.report(options.rounds)
    if "counting" in options.parts and not options.no_wall:
        progress("counting")
        counting.report(chosen(counting.WAYS, options), options.programs, options.seconds)
    if "workloads" in options.parts:
        report_workloads(options)
    if "agent" in options.parts:
        progress("the agent")
        agent.report(options.workloads, options.scale)
    if "large" in options.parts:
        progress("large programs")
        large.report(options.rounds, timed=not options.no_wall)
    if "sampling" in options.parts and not options.no_wall:
        progress("sampling")
        sampling.report(options.rounds)
    if "waits" in options.parts and not options.no_wall:
        progress("waits")
        waits.report(options.rounds)
    if "gate" in options.parts and not options.no_wall:
        progress("the gate")
        gate.report()
    if "page" in options.parts and not options.no_wall:
        progress("the page")
        tables.print_figures("The page", page.figures())
    if "collector" in options.parts and not options.no_wall:
        tables.print_figures("The collector", collector.figures())


try:
    main()
except (BenchError, OSError) as error:
    sys.exit(f"bench: {error}")
