"""Fixtures for the tests of trace, top, list, doctor, the scripts and the install."""

import shutil
import signal
from pathlib import Path

import pytest
from support import paths
from support.process import wait_until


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


@pytest.fixture
def suspend():
    """suspend(child) sends SIGSTOP, and waits until that has taken effect."""
    def go(child):
        child.signal(signal.SIGSTOP)
        status = Path(f"/proc/{child.pid}/status")
        wait_until(lambda: "(stopped)" in status.read_text(), "it stops")
    return go
