"""Stock interpreters. `make stock-pythons` installs them under build/stock."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from support.collector import vmtally
from support.interpreter import Interpreter
from support.paths import AGENT, BUILD, STOCK_PYTHON
from support.process import run

VERSIONS = ("3.12", "3.13", "3.14", "3.15", "3.14t")  # that the agent fits
SAMPLED = ("3.9", "3.10", "3.11", "debian", *VERSIONS)
ATTACHABLE = ("3.14", "3.15", "3.14t")  # without having been prepared
DEBIAN = Path("/usr/bin/python3")  # static and stripped


def find(version):
    """The interpreter, or a skip. The reference build can stand in for its own version."""
    path = DEBIAN if version == "debian" else BUILD / "stock" / version / "bin/python3"
    if not path.exists() and version == "3.13":
        path = STOCK_PYTHON
    if not path.exists():
        pytest.skip(f"stock CPython {version} is left out: installing it takes micromamba")
    return Interpreter(path, AGENT, path)


def minor_of(version):
    if version == "debian":
        version = DEBIAN.resolve().name
    return int(version.rstrip("t").split(".")[1])


def too_old():
    """For the agent, CPython 3.11: the one that runs the tests on Debian 12, or conda-forge's."""
    if sys.version_info >= (3, 12):
        return find("3.11")
    return Interpreter(Path(sys.executable).resolve(), None)


def unreadable(folder):
    """A CPython 3.11 that says it is 3.11.0a1, whose structures would differ. It finds its library
    where the original does."""
    original, copy = find("3.11").path.resolve(), folder / "python-alpha"
    address = re.search(r"(\w+) R Py_Version", run("nm", "-D", original).stdout)[1]
    shutil.copy(original, copy)
    with open(copy, "r+b") as image:
        image.seek(int(address, 16))  # read-only data lies at its own offset
        image.write((0x030B00A1).to_bytes(4, "little"))
    return copy


def new_venv(python, folder, preload=False):
    run(python, "-m", "venv", "--without-pip", folder)
    if preload:
        vmtally("preload", folder / "bin/python")
    return Interpreter(folder / "bin/python", AGENT, python.reference)
