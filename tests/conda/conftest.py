"""Packages from conda-forge, which `make test-conda` installs under build/conda."""

import pytest

from support.paths import BUILD, TESTS
from support.process import run


@pytest.fixture
def new_venv(tmp_path_factory):
    """new_venv(python) returns a venv's interpreter that can import those packages."""
    def create(python):
        folder = tmp_path_factory.mktemp("venv")
        run(python, "-m", "venv", "--without-pip", folder)
        sites = {site.resolve() for site in BUILD.glob("conda/*/lib/python3.*/site-packages")}
        assert sites, "the packages are missing; run `make test-conda`"
        paths = "".join(f"{path}\n" for path in (*sorted(sites), TESTS))
        (folder / "lib/python3.13/site-packages/conda.pth").write_text(paths)
        return folder / "bin/python3"
    return create
