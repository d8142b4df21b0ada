"""A pytest plugin that runs only one test in so many, evenly through every module."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--one-in", type=int, required=True)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items[:] = items[::config.getoption("one_in")]
