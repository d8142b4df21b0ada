"""Makes each test a region for `vmtally stat --by region`. docs/ci-gate.md describes it.

Unless regions are being counted, it imports nothing and takes part in no test.

PYTEST_DONT_REWRITE, or pytest warns that auto.py has imported it already.
"""

# Debian 12's pluggy has no types.
# mypy: allow-untyped-decorators

from __future__ import annotations

import os
import sys
from collections.abc import Generator

import pytest


def is_counted() -> bool:
    # In stock CPython the collector has loaded the agent by now, if there is a collector.
    if "vmtally" not in sys.modules and "vmtally" not in sys.builtin_module_names:
        return False
    if "VMTALLY_REGION" in os.environ:  # a pytest that a test runs is that test's work
        return False
    import vmtally
    return hasattr(vmtally, "regions_are_counted") and vmtally.regions_are_counted()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("vmtally_steady", type="bool", default=True,
                  help="while vmtally counts, remove the usual reasons for counts to differ")
    parser.addini("vmtally_runs", default="3",
                  help="how often vmtally runs the suite, to find the tests whose counts differ")


# Before pytest captures the output, or imports any of the project's code.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, None]:
    if is_counted() and early_config.getini("vmtally_steady"):
        from . import steady
        steady.start_runs(early_config)
        early_config.pluginmanager.register(steady.Steady(), "vmtally-steady")
    yield


# Before other plugins read their options.
@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "vmtally(fail_over): the percentage by which this test's counts may rise")
    if not is_counted():
        return
    from . import regions
    config.pluginmanager.register(regions.Regions(config), "vmtally-regions")
    if config.getini("vmtally_steady"):
        from . import others
        others.configure(config)
