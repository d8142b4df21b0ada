"""Stock interpreters, for the agent. `make stock-pythons` installs them under build/stock."""

import sys
from pathlib import Path

import pytest

from support.collector import vmtally
from support.interpreter import Interpreter
from support.paths import AGENT, BUILD, STOCK_PYTHON
from support.process import run

VERSIONS = ("3.12", "3.13", "3.14", "3.15", "3.14t")
ATTACHABLE = ("3.14", "3.15", "3.14t")  # without having been prepared


def find(version):
    """The interpreter, or a skip. The reference build can stand in for its own version."""
    path = BUILD / "stock" / version / "bin/python3"
    if not path.exists() and version == "3.13":
        path = STOCK_PYTHON
    if not path.exists():
        pytest.skip(f"stock CPython {version} is left out: installing it takes micromamba")
    return Interpreter(path, AGENT, path)


def too_old():
    """CPython 3.11: the one that runs the tests on Debian 12, and otherwise conda-forge's."""
    if sys.version_info >= (3, 12):
        return find("3.11")
    return Interpreter(Path(sys.executable).resolve(), None)


def new_venv(python, folder, preload=False):
    run(python, "-m", "venv", "--without-pip", folder)
    if preload:
        vmtally("preload", folder / "bin/python")
    return Interpreter(folder / "bin/python", AGENT, python.reference)
