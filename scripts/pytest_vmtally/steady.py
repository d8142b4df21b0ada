"""Removes what would make a test's counts depend on the run, or on the tests before it."""

# Debian 12's pluggy has no types.
# mypy: allow-untyped-decorators

from __future__ import annotations

import gc
import os
import random
import sys
from collections.abc import Generator

import pytest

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


def fix_hash_seed(config: pytest.Config) -> None:
    """An interpreter chooses its seed as it starts, so this starts it again."""
    if os.getenv("PYTHONHASHSEED") or sys.flags.ignore_environment or not is_the_program(config):
        return
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]],
              {**os.environ, "PYTHONHASHSEED": "0"})


def empty_caches() -> None:
    for module, path in CACHES:
        found: object = sys.modules.get(module)
        for name in path.split("."):
            found = getattr(found, name, None)
        if callable(found):
            found()


class Steady:
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        random.seed(0)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, None]:
        random.seed(item.nodeid.encode(errors="backslashreplace"))
        if gc.isenabled():
            # What has outlived a test is set aside, or each collection would walk all of it.
            gc.collect()
            gc.freeze()
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, object, None]:
        empty_caches()
        if gc.isenabled():
            gc.collect()  # so that the next one, with its finalizers, comes at the same point
        yield

    def pytest_unconfigure(self) -> None:
        gc.unfreeze()
