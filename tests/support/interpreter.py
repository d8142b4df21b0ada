"""Private copies of an interpreter.

A probe belongs to a file, so tests that shared one would count each other's processes.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from support.paths import STOCK_PYTHON

EXECUTABLE = "bin/python3.13"
LIBRARY = "lib/libpython3.13.so.1.0"
STDLIB = "lib/python3.13"


@dataclass(frozen=True)
class Interpreter(os.PathLike):
    """Stands for its executable wherever a path or a word of a command is wanted."""

    path: Path
    probes: Path  # the file that holds the probes: the executable, libpython or the agent
    reference: Path = STOCK_PYTHON  # the same version, with nothing of ours in it

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__


def copy_interpreter(install, destination):
    """Copies the files that can hold probes, and links to the standard library."""
    assert (install / EXECUTABLE).exists(), f"{install} has not been built; run `make test`"
    for folder in ("bin", "lib"):
        (destination / folder).mkdir(parents=True)
    (destination / STDLIB).symlink_to(install / STDLIB)
    (destination / "bin/python3").symlink_to(Path(EXECUTABLE).name)
    files = [name for name in (EXECUTABLE, LIBRARY) if (install / name).exists()]
    for name in files:
        shutil.copy(install / name, destination / name)
    return Interpreter(destination / "bin/python3", destination / files[-1])
