"""A region for each test, and notes for `vmtally diff` on how the tests were run."""

# Debian 12's pluggy has no types.
# mypy: allow-untyped-decorators

from __future__ import annotations

import functools
import importlib
import inspect
import os
import sys
import zlib
from collections.abc import Callable, Generator
from typing import Any

import pytest

import vmtally

ASIDE = "vmtally: "  # diff compares no region whose name starts so
NAME_LIMIT = 400  # bytes; a region's name is cut at about 500


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def region_name(nodeid: str) -> str:
    whole = nodeid.encode(errors="backslashreplace")
    if len(whole) <= NAME_LIMIT:
        return nodeid
    return f"{whole[:NAME_LIMIT].decode(errors='ignore')}...{digest(nodeid)}"


def inside(name: str, function: Callable[..., object]) -> Callable[..., object]:
    """The wrapper is all in C, so it adds nothing to the counts or to a traceback."""
    return functools.update_wrapper(functools.partial(vmtally.region(name).run, function), function)


def note(name: str, value: str) -> None:
    """A result has only the regions in which something was counted, hence the call."""
    vmtally.region(f"{ASIDE}{name}={value}").run(lambda: None)


def hash_seed() -> str:
    return ("" if sys.flags.ignore_environment else os.getenv("PYTHONHASHSEED")) or "random"


def is_plain(function: object) -> bool:
    """Whether calling it does all its work, and no other plugin has to know what kind it is."""
    return (inspect.isfunction(function) or inspect.ismethod(function)) and not (
        inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)
        or inspect.isasyncgenfunction(function))


class Regions:
    def __init__(self) -> None:
        self.seed = hash_seed()
        self.order: list[str] = []
        self.in_test = False

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, None]:
        self.order.append(item.nodeid)
        plain = isinstance(item, pytest.Function) and is_plain(item.obj)
        attribute = "obj" if plain else "runtest"
        # Only the first test that needs a module pays for importing it.
        machinery: Any = importlib.import_module("importlib._bootstrap")
        test, load = getattr(item, attribute), machinery._find_and_load
        setattr(item, attribute, inside(region_name(item.nodeid), test))
        machinery._find_and_load = inside(f"{ASIDE}imports", load)
        self.in_test = True
        try:
            yield
        finally:
            self.in_test = False
            machinery._find_and_load = load
            setattr(item, attribute, test)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self) -> Generator[None, object, None]:
        """For a fixture that a test asks for while it runs."""
        if self.in_test:
            with vmtally.region(f"{ASIDE}fixtures"):
                yield
        else:
            yield

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            note("failed", region_name(report.nodeid))

    pytest_collectreport = pytest_runtest_logreport

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if self.order:
            note("hash seed", self.seed)
            note("order", digest("\n".join(self.order)))
            note("pytest", pytest.__version__)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.seed == "random":
            terminalreporter.write_line(
                "vmtally: the hash seed is random, so these counts may not repeat; "
                "set PYTHONHASHSEED=0", yellow=True)
