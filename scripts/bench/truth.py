"""How far `explain`'s answers are from what a plain run measures, and from a known leak."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import tables
from .modes import COLLECTOR, PROBED, ROOT, STOCK_314, run
from .programs import programs, spread

PROGRAMS = ROOT / "tests/stat/programs"
HOSTS = {"3.14": STOCK_314, "patched VM": PROBED}
# In the last two, what we slow most takes about half of the time, where a share moves most.
MIXES: dict[str, list[str]] = {
    "even": [], "allocation": ["allocation"] * 4, "exceptions": ["exceptions"] * 4}
SECONDS = "5"
RATE = "1000"  # so that chance moves a share by only 0.7 points


def findings(*words: str | Path) -> Any:
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        run([COLLECTOR, "explain", "-o", output.name, *words])
        return json.loads(Path(output.name).read_text())["findings"]


def percents(parts: Mapping[str, float]) -> dict[str, float]:
    return {name: 100 * amount / sum(parts.values()) for name, amount in parts.items()}


def share_error(python: Path, mix: Sequence[str]) -> float:
    """Of the worst part, in points. The plain run shares a CPU with ours."""
    command = ("taskset", "-c", str(max(os.sched_getaffinity(0))), str(python),
               str(PROGRAMS / "mixed.py"), SECONDS, *mix)
    with programs() as start:
        plain = start(*command)
        found = findings("--rate", RATE, "--", *command)
        spent = percents(json.loads(plain.read())["spent"])
    ours = percents({name: sum(each["share"] for each in found if each["basis"] == "cpu"
                               and each["function"] == name) for name in spent})
    return max(abs(ours[name] - spent[name]) for name in spent)


def leak_error(python: Path) -> float:
    """In percent. A leak that is not found is wrong by all of it."""
    with programs() as start:
        program = start(python, PROGRAMS / "leaks.py")
        program.read()
        program.tell()
        try:
            found = findings("-d", "10", "-p", str(program.process.pid))
        finally:
            program.process.kill()
    rates = [float(rate) for each in found if each["function"] == "leak"
             for rate in re.findall(r"by ~([\d.]+) MB a second", each["text"])]
    return 100 * abs(sum(rates) - 1)


def errors(rounds: int) -> Iterator[tuple[str, list[float], float]]:
    for host, python in HOSTS.items():
        for name, mix in MIXES.items():
            yield (f"a share, in points: {host}, {name}",
                   [share_error(python, mix) for _ in range(rounds)], 3)
        yield f"a leak of 1 MB a second, %: {host}", [leak_error(python) for _ in range(rounds)], 20


def report(rounds: int) -> None:
    tables.print_table("Errors of explain", [
        ["in", "median and range", "limit", "verdict on the worst"],
        *([title, spread(values, ".1f"), f"{limit:g}", tables.verdict(max(values), limit)]
          for title, values, limit in errors(rounds))])
