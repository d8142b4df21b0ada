import pytest

from support import stock


@pytest.fixture(params=stock.SAMPLED)
def version(request):
    return request.param


@pytest.fixture
def minor(version):
    return stock.minor_of(version)


@pytest.fixture
def plain(version):
    """Each stock interpreter in turn, as it comes."""
    return stock.find(version).path
