"""Fixtures for all tests, and the rules on skipping."""

import contextlib
import os
import shutil
import signal
import tempfile
import textwrap
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "manual")

from support import bpftrace, collector, interpreter, paths, privileges, process  # noqa: E402


def pytest_configure():
    # Debian keeps some tools out of a user's PATH, and set-up unpacks others.
    os.environ["PATH"] += f":/usr/sbin:{paths.BUILD}/tools/usr/bin"
    # By default a sanitizer exits with 1, which would pass for an expected error.
    os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")
    os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")
    # A shell's background job ignores SIGINT, and nohup SIGHUP. Every program under test would
    # inherit that, whereas a handler is reset by exec.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("bpf") and (reason := privileges.why_no_bpf()):
        pytest.skip(reason)


def fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped_in_ci((yield).get_result())


@pytest.fixture
def cleanup():
    """An ExitStack that unwinds when the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def new_python(tmp_path_factory, cleanup):
    """new_python() makes one more private copy of the probed interpreter."""
    def copy(install=paths.PROBED_INSTALL):
        folder = tmp_path_factory.mktemp("python")
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return interpreter.copy_interpreter(install, folder)
    return copy


@pytest.fixture
def python(new_python):
    """This test's own copy of the probed interpreter."""
    return new_python()


@pytest.fixture
def shared_python(new_python):
    """This test's own copy of the interpreter whose probes are in libpython."""
    return new_python(paths.SHARED_INSTALL)


@pytest.fixture
def public_folder(cleanup):
    """A folder that any user can read, unlike pytest's own."""
    folder = Path(tempfile.mkdtemp())
    cleanup.callback(shutil.rmtree, folder)
    folder.chmod(0o755)
    return folder


@pytest.fixture
def script(tmp_path):
    """script(source) dedents a program, saves it and returns its path. Its first line is 1."""
    def save(source, name="program.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
        return path
    return save


@pytest.fixture
def spawn(cleanup):
    """spawn(*command) starts a support.process.Child that ends with the test."""
    return lambda *command, **options: cleanup.enter_context(process.Child(*command, **options))


@pytest.fixture
def attach(cleanup):
    """attach("-p", pid, ...) returns a support.collector.Attached that is already counting."""
    return lambda *words, **options: cleanup.enter_context(collector.Attached(*words, **options))


@pytest.fixture
def attach_bpftrace(cleanup):
    """attach_bpftrace(program, pid) returns a support.bpftrace.Tracer that is already tracing."""
    return lambda *words, **options: cleanup.enter_context(bpftrace.Tracer(*words, **options))
