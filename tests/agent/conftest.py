"""Here `python` is each stock version in turn, so tests of the patched VM run on the agent too."""

import pytest

from agent.driving import Guest
from support import stock


@pytest.fixture(scope="session", params=stock.VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="session")
def plain(version):
    """The interpreter as it comes."""
    return stock.find(version)


@pytest.fixture(scope="session")
def python(plain, tmp_path_factory):
    """A venv of it with the agent preloaded, which can do all that the patched VM's tests ask."""
    return stock.new_venv(plain, tmp_path_factory.mktemp("preloaded"), preload=True)


@pytest.fixture(params=stock.ATTACHABLE)
def unprepared(request):
    return stock.find(request.param)


@pytest.fixture(params=["3.12", "3.13", "3.14", "3.14t"])
def attachable(request, tmp_path_factory):
    """One for each way in: both kinds of queue, and the script with and without a GIL."""
    found = stock.find(request.param)
    if request.param in stock.ATTACHABLE:
        return found
    return stock.new_venv(found, tmp_path_factory.mktemp("preloaded"), preload=True)


@pytest.fixture
def guest(cleanup):
    """guest(python) starts a driving.Guest that ends with the test."""
    return lambda *words, **options: cleanup.enter_context(Guest(*words, **options))
