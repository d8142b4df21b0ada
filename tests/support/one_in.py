"""A pytest plugin that runs only one in so many of each module's tests."""

import itertools

import pytest


def pytest_addoption(parser):
    parser.addoption("--one-in", type=int, required=True)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items[:] = [item for _, module in itertools.groupby(items, lambda item: item.path)
                for item in list(module)[::config.getoption("one_in")]]
