"""Removes what would make a test's counts depend on the run, or on the tests before it."""

# Debian 12's pluggy has no types.
# mypy: allow-untyped-decorators

from __future__ import annotations

import functools
import gc
import operator
import os
import random
import sys
from collections.abc import Generator
from typing import Any

import pytest

import vmtally

from .names import ASIDE, name_of

# Caches of the standard library that only save time: a module, and what empties its cache.
CACHES = (
    ("re", "purge"),
    ("fnmatch", "_compile_pattern.cache_clear"),
    ("urllib.parse", "clear_cache"),
)


def is_the_program(config: pytest.Config) -> bool:
    """False under pytest.main(), whose caller must not be run a second time."""
    program = os.path.normpath(sys.argv[0])
    return list(config.invocation_params.args) == sys.argv[1:] and (
        os.path.basename(program) in ("pytest", "py.test", "pytest-3")
        or program.endswith("/pytest/__main__.py"))


def start_runs(config: pytest.Config) -> None:
    """Hands this process over to runs.py. An interpreter chooses its hash seed as it starts."""
    runs, options = str(config.getini("vmtally_runs")), config.known_args_namespace
    if not runs.isdecimal() or not int(runs):
        raise pytest.UsageError(f"vmtally_runs takes a whole number from 1 up, not {runs!r}")
    if "VMTALLY_REGION_PREFIX" in os.environ or not is_the_program(config):
        return
    if options.collectonly or options.help or options.version:
        return
    sys.stdout.flush()
    sys.stderr.flush()
    script = os.path.join(os.path.dirname(__file__), "runs.py")
    os.execve(sys.executable, [sys.executable, script, runs, *sys.orig_argv[1:]],
              {**os.environ, "PYTHONHASHSEED": os.getenv("PYTHONHASHSEED") or "0"})


def empty_caches() -> None:
    for module, path in CACHES:
        found: object = sys.modules.get(module)
        for name in path.split("."):
            found = getattr(found, name, None)
        if callable(found):
            found()


class Collections:
    """Keeps the finalizers that a collection runs out of the test that it happens to interrupt.

    The callback gets the attribute "start" or "stop". Python code would itself be counted.
    """

    region = vmtally.region(f"{ASIDE}garbage")
    enter = region.__enter__
    start = property(operator.methodcaller("enter"))
    stop = property(region.__exit__)  # type: ignore[arg-type]


class Steady:
    def __init__(self) -> None:
        self.seed = random.seed
        self.suite_seeds = False
        self.in_test = False
        self.on_collection: Any = functools.partial(getattr, Collections())
        if not vmtally.gc_is_counted():
            gc.callbacks.append(self.on_collection)
        random.seed = self.notice_seed
        self.seed(0)

    def notice_seed(self, a: Any = None, version: int = 2) -> None:
        """Tests may rely on a seed that their module has set, so it is not replaced."""
        self.suite_seeds |= a is not None and not self.in_test
        self.seed(a, version)

    def reseed(self, name: str) -> None:
        if not self.suite_seeds:
            self.seed(name)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self.reseed(name_of(collector))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, None]:
        self.in_test = True
        self.reseed(name_of(item))
        empty_caches()
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, None]:
        in_test, self.in_test = self.in_test, self.in_test and fixturedef.scope == "function"
        yield
        self.in_test = in_test

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, None]:
        empty_caches()
        if vmtally.gc_is_counted() and gc.isenabled():
            gc.collect()  # slow, but the collections that follow are then the test's own
        yield

    def pytest_unconfigure(self) -> None:
        random.seed = self.seed
        if self.on_collection in gc.callbacks:
            gc.callbacks.remove(self.on_collection)
