"""What the collector has pytest load: it registers the plugin, unless something else has.

Under two names, the plugin itself would be an error.
"""

# Debian 12's pluggy has no types.
# mypy: allow-untyped-decorators

from __future__ import annotations

import sys
from collections.abc import Generator

import pytest


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, None]:
    plugin, plugins = sys.modules["pytest_vmtally"], early_config.pluginmanager
    if plugins.is_registered(plugin) or not plugins.register(plugin, "pytest_vmtally"):
        yield
    else:
        yield from plugin.pytest_load_initial_conftests(early_config)
