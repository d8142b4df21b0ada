"""Makes other plugins do the same in every run. A seed that the user has given stays."""

# Debian 12's pluggy has no types.
# mypy: allow-untyped-decorators

from __future__ import annotations

import math
import os
import sys
from collections.abc import Generator
from typing import Any

import pytest


def configure(config: pytest.Config) -> None:
    if config.getoption("randomly_seed", None) == "default":
        config.option.randomly_seed = 0
    if config.getoption("hypothesis_seed", "") is None:
        config.option.hypothesis_seed = "0"  # which also turns off its database of examples
    if os.getenv("VMTALLY_REGION_PREFIX"):
        config.option.xmlpath = None  # the report is that of the run which the user saw
    config.pluginmanager.register(sys.modules[__name__], "vmtally-others")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> object:
    from .workers import UNITS, FixedScheduling
    return FixedScheduling(config, log) if config.getvalue("dist") in UNITS else None


def pytest_collection_finish() -> None:
    """Hypothesis draws constants from the project's source, so any edit would change its data."""
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if hasattr(providers, "_get_local_constants") and hasattr(providers, "_local_constants"):
        providers._get_local_constants = lambda: providers._local_constants


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup() -> Generator[None, Any, None]:
    """A benchmark whose one iteration seems to take for ever gets its least number of rounds."""
    outcome = yield
    fixture = None if outcome.excinfo else outcome.get_result()
    if type(fixture).__module__ == "pytest_benchmark.fixture":
        setattr(fixture, "_calibrate_timer", lambda runner: (math.inf, 1, range(1)))
