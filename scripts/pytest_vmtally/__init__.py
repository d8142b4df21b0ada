"""Makes each test a region for `vmtally stat --by region`. docs/ci-gate.md describes it.

Unless regions are being counted, it imports nothing and takes part in no test.
"""

# Debian 12's pluggy has no types.
# mypy: allow-untyped-decorators

from __future__ import annotations

import sys
from collections.abc import Generator

import pytest


def is_counted() -> bool:
    # In stock CPython the collector has loaded the agent by now, if there is a collector.
    if "vmtally" not in sys.modules and "vmtally" not in sys.builtin_module_names:
        return False
    import vmtally
    return hasattr(vmtally, "regions_are_counted") and vmtally.regions_are_counted()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("vmtally_steady", type="bool", default=True,
                  help="while vmtally counts, fix the seeds and reset caches before each test")


# Before pytest captures the output, or imports any of the project's code.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, None]:
    if is_counted() and early_config.getini("vmtally_steady"):
        from . import steady
        steady.fix_hash_seed(early_config)
    yield


def pytest_configure(config: pytest.Config) -> None:
    if not is_counted():
        return
    from . import regions, steady
    config.pluginmanager.register(regions.Regions(), "vmtally-regions")
    if config.getini("vmtally_steady"):
        config.pluginmanager.register(steady.Steady(), "vmtally-steady")
        if config.getoption("dist", "no") != "no":
            from . import workers
            config.pluginmanager.register(workers, "vmtally-workers")
