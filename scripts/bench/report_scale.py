"""Times `vmtally report` over many results with pair tables.

usage: python3 -m scripts.bench.report_scale [--results N] [--dense]

Each input holds the counters of a real run of the standard library workload with
`-X vmtally=vm`. With --dense it holds every pair of two opcodes instead, which no
program comes near. Inputs are hard links to a few files, so the disk is not measured.

On a two-core AMD EPYC virtual machine, 2,000 results (218 MB) took 0.47 s of CPU time and
4 MB of memory, and with --dense (4.4 GB) 8.3 s and 22 MB.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from .modes import COLLECTOR, PROBED, run

DISTINCT_FILES = 8
LIST_OPCODES = "import vmtally; print(*(name for name in vmtally.opname if name.isidentifier()))"


class Cost(NamedTuple):
    input_mb: float
    wall: float
    cpu: float
    peak_mb: float


def real_result(folder: Path) -> Any:
    run([PROBED, "-X", "vmtally=vm", "-m", "workloads", "library"], VMTALLY_DIR=str(folder))
    return json.loads(next(folder.glob("*.json")).read_bytes())


def every_pair() -> dict[str, int]:
    opcodes = run([PROBED, "-c", LIST_OPCODES]).split()
    return {f"pair.{first}.{second}": 1000 for first in opcodes for second in opcodes}


def write_variants(result: Any, folder: Path) -> list[Path]:
    """Each lacks a different twentieth of the counters, as the results of real runs do."""
    chance = random.Random(0)
    paths = [folder / f"variant-{number}" for number in range(DISTINCT_FILES)]
    for path in paths:
        counts = {name: count * chance.randint(1, 1000)
                  for name, count in sorted(result["counts"].items()) if chance.random() > 0.05}
        path.write_text(json.dumps(result | {"counts": counts, "unattributed": {}}, indent=1))
    return paths


def measure(variants: list[Path], count: int, folder: Path) -> Cost:
    folder.mkdir()
    for number in range(count):
        os.link(variants[number % len(variants)], folder / f"{number}.json")
    megabytes = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    timed = subprocess.run(
        ["/usr/bin/time", "-f", "%e %U %S %M", COLLECTOR, "report", folder, "-f", "json"],
        capture_output=True, text=True, check=True)
    if json.loads(timed.stdout)["processes"] != count:
        raise SystemExit("report did not add up every input")
    wall, user, system, kilobytes = map(float, timed.stderr.split()[-4:])
    return Cost(megabytes, wall, user + system, kilobytes / 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times vmtally report over many results.")
    parser.add_argument("--results", type=int, default=2000, metavar="N")
    parser.add_argument("--dense", action="store_true", help="every possible pair in each input")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        result = real_result(scratch)
        if options.dense:
            result["counts"] |= every_pair()
        variants = write_variants(result, scratch)
        print(f"vmtally report over results of about {len(result['counts']):,} counters")
        print(" results  input MB  wall s   CPU s  peak MB")
        for share in (4, 2, 1):
            count = max(1, options.results // share)
            cost = measure(variants, count, scratch / f"share-{share}")
            print("{:8,} {:9,.0f} {:7.2f} {:7.2f} {:8.1f}".format(count, *cost), flush=True)


if __name__ == "__main__":
    main()
