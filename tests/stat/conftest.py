"""Fixtures for the tests of targets and collection."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("watching")

import watching  # noqa: E402
from support import paths  # noqa: E402
from support.process import run  # noqa: E402


@pytest.fixture
def puppet(cleanup):
    """puppet(python) starts a watching.Puppet that ends with the test."""
    return lambda *words, **options: cleanup.enter_context(watching.Puppet(*words, **options))


@pytest.fixture
def box(cleanup):
    return watching.Box(cleanup)


@pytest.fixture(params=["static", "shared", "dlopen"])
def unknown_command(request, new_python, tmp_path):
    """The file with the probes, and a command from which it cannot be told."""
    python = new_python(paths.PROBED_INSTALL if request.param == "static" else paths.SHARED_INSTALL)
    if request.param != "dlopen":
        return python.probes, ("env", python)
    run("cc", "-o", tmp_path / "host", watching.PROGRAMS / "host.c", "-ldl")
    return python.probes, (tmp_path / "host", python.probes, python)


@pytest.fixture
def open_folder(cleanup):
    """A folder that any user can reach and write to, unlike pytest's own."""
    folder = Path(tempfile.mkdtemp())
    cleanup.callback(shutil.rmtree, folder)
    folder.chmod(0o1777)
    return folder


@pytest.fixture
def new_cgroup(cleanup):
    """new_cgroup(name) makes a cgroup, and gives its folder and its name as /proc shows it."""
    mounts = run("findmnt", "-n", "-t", "cgroup2", "-o", "TARGET", status=None).stdout.split()
    if not mounts or not os.access(mounts[0], os.W_OK):
        pytest.skip("there is no cgroup2 hierarchy that we may write to")
    top = Path(tempfile.mkdtemp(prefix="vmtally-test-", dir=mounts[0]))
    cleanup.callback(top.rmdir)

    def make(name):
        (top / name).mkdir()
        cleanup.callback((top / name).rmdir)
        return top / name, f"/{top.name}/{name}"
    return make
