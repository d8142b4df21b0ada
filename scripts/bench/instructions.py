"""Machine instructions, counted by valgrind between two marks in a warmed-up process."""

import functools
import hashlib
import json
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .modes import BUILD, DRIVER, WORKLOADS, BenchError, Command, Mode, run

CACHE = BUILD / "bench"


@dataclass(frozen=True)
class Profile:
    functions: dict[str, int]  # instructions by C function
    answer: object  # what the workload returned

    @property
    def total(self) -> int:
        return sum(self.functions.values())


def read_cachegrind(path: Path) -> Counter[str]:
    functions: Counter[str] = Counter()
    function = ""
    for line in path.read_text().splitlines():
        if line.startswith("fn="):
            function = line.removeprefix("fn=")
        elif line[:1].isdigit():
            functions[function] += int(line.split()[1])
    return functions


def cachegrind(folder: str) -> Command:
    return ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=no",
            f"--cachegrind-out-file={folder}/%p"]


def instructions_between(folder: str, before: int, after: int) -> Counter[str]:
    functions = read_cachegrind(Path(folder, str(after)))
    functions.subtract(read_cachegrind(Path(folder, str(before))))
    return functions


def counting_options(mode: Mode) -> Command:
    """Probes cannot be attached under valgrind, so the interpreter switches itself on."""
    options = {"vmtally": mode.select, "vmtally_by": mode.by}
    return [f"-X{name}={value}" for name, value in options.items() if value]


def measure(mode: Mode, workload: str, scale: int) -> Profile:
    with tempfile.TemporaryDirectory() as folder:
        output = run(
            [*cachegrind(folder), mode.private_python(folder), *counting_options(mode),
             *mode.driver_arguments(scale, [workload])],
            VMTALLY_DIR=folder)
        results = (json.loads(path.read_text()) for path in Path(folder).glob("*.json"))
        if mode.select and not any(mode.may_be_idle or any(result["counts"].values())
                                   for result in results):
            raise BenchError(f"{mode.title} counted nothing in {workload}")
        marks = json.loads(output)[workload]
        functions = instructions_between(folder, marks["before"], marks["after"])
    return Profile({name: count for name, count in functions.items() if count}, marks["answer"])


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def cached(mode: Mode, workload: str, scale: int) -> Profile:
    """The counts repeat, so they are kept for as long as their inputs stay the same."""
    files = (mode.python, DRIVER, Path(__file__), WORKLOADS / f"{workload}.py")
    inputs = repr((mode, scale, [digest(path) for path in files]))
    path = CACHE / f"{hashlib.sha256(inputs.encode()).hexdigest()}.json"
    if path.exists():
        return Profile(**json.loads(path.read_text()))
    profile = measure(mode, workload, scale)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=CACHE, delete=False) as draft:
        json.dump(vars(profile), draft)
    Path(draft.name).replace(path)
    return profile
