"""A CPython on musl, as Alpine has, which can be sampled but cannot load the agent."""

import os

import pytest

# These run again here, on the fixtures below.
from sample.test_dump import test_a_deadlock, test_tasks_and_a_running_thread  # noqa: F401
from sample.test_places import test_threads_that_are_not_counted_have_their_names  # noqa: F401
from sample.test_splits import test_stock  # noqa: F401
from sample.test_tasks import test_tasks_by_their_chains_of_awaits  # noqa: F401
from sample.test_uncounted import (  # noqa: F401
    test_explain_finds_time_and_waits_and_says_why_it_counts_nothing,
    test_the_kernel_is_beneath_the_line_that_calls_it)
from sample.test_waits import test_each_reason, test_the_holder_of_the_gil  # noqa: F401
from support.collector import vmtally
from support.paths import TARBALL
from support.process import run

pytestmark = pytest.mark.bpf

# CPython's configure trusts gcc's own platform name, which is glibc's.
COMPILER = '#!/bin/sh\n[ "$1" = --print-multiarch ] || exec musl-gcc "$@"\n'


@pytest.fixture
def version():
    return "3.13"


@pytest.fixture
def minor():
    return 13


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("musl")
    compiler = folder / "cc"
    compiler.write_text(COMPILER)
    compiler.chmod(0o755)
    for command in (("tar", "xf", TARBALL, "--strip-components=1"),
                    ("./configure", f"CC={compiler}", "OPT=-O0", f"--prefix={folder}/prefix",
                     "--disable-test-modules", "--without-ensurepip", "--without-mimalloc",
                     "--with-pkg-config=no"),
                    ("make", f"-j{os.cpu_count()}", "install", "COMPILEALL_OPTS=-h")):
        run(*command, cwd=folder, timeout=3600)
    return folder / "prefix/bin/python3"


def test_preload_is_refused_and_programs_run_untouched(plain):
    assert "cannot load vmtally's agent" in vmtally("preload", plain, status=1).stderr
    command = plain, "-c", "import sys; print(sys.path)"
    alone, counted = run(*command), vmtally("stat", "--", *command, status=125)
    assert (alone.stderr, counted.stdout) == ("", alone.stdout)
    assert all(line.startswith("vmtally: ") for line in counted.stderr.splitlines())
