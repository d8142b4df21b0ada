"""Wall time, with the real collector attached."""

import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .modes import COLLECTOR, Command, Mode, run


def time_once(mode: Mode, workloads: Sequence[str], scale: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command: Command = [mode.private_python(folder),
                            *mode.driver_arguments("times", scale, workloads)]
        if mode.select:
            by = ["--by", mode.by] if mode.by else []
            output = Path(folder, "result.json")
            command = [COLLECTOR, "stat", "-e", mode.select, *by, "-o", output, "--", *command]
        seconds: dict[str, float] = json.loads(run(command))
    return seconds


def best_times(modes: Sequence[Mode], workloads: Sequence[str], scale: int,
               rounds: int) -> dict[str, dict[str, float]]:
    """The modes take turns, so that a busy spell spoils a round and not a mode."""
    best = {mode.name: dict.fromkeys(workloads, math.inf) for mode in modes}
    for _ in range(rounds):
        for mode in modes:
            for workload, seconds in time_once(mode, workloads, scale).items():
                best[mode.name][workload] = min(best[mode.name][workload], seconds)
    return best
