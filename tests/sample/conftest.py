import pytest

from support import stock


@pytest.fixture(params=stock.VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def plain(version):
    """Each stock interpreter in turn, as it comes."""
    return stock.find(version).path
