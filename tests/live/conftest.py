"""Fixtures for the tests of trace, top, list, doctor, the scripts and the install."""

import shutil

import pytest
from support import paths


@pytest.fixture
def collector(tmp_path, python):
    """A copy of vmtally whose bundled interpreter is this test's own, so it slows no other."""
    folder = tmp_path / "bundle"
    folder.mkdir()
    (folder / "python").symlink_to(python.path.parents[1])
    return shutil.copy(paths.COLLECTOR, folder / "vmtally")


@pytest.fixture
def idle(spawn):
    """idle(python) starts an interpreter, and waits until it has nothing more to do."""
    def go(interpreter):
        child = spawn(interpreter, "-c", "from support.guest import pause; pause()")
        child.paused()
        return child
    return go
