"""A pytest plugin for shards.sh: the runs that share a --claims folder divide the tests."""

import itertools
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--claims", type=Path, required=True)


def claim(path):
    try:
        path.mkdir()
    except FileExistsError:
        return False
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    """Takes a module's tests together, so that its fixtures are made once."""
    if session.testsfailed or session.config.option.collectonly:
        return None  # pytest's own loop then runs nothing
    batches = (list(tests) for _, tests in itertools.groupby(session.items, lambda test: test.path))
    ours = (test for number, batch in enumerate(batches)
            if claim(session.config.option.claims / str(number)) for test in batch)
    for test, following in itertools.pairwise(itertools.chain(ours, [None])):
        session.config.hook.pytest_runtest_protocol(item=test, nextitem=following)
        if reason := session.shouldfail or session.shouldstop:
            raise session.Failed(reason)
    return True
