"""Regions for each test and its fixtures, and notes for `vmtally diff` on how they were run.

    NODE                                the test function
    NODE (fixtures)                     its fixtures, setUp and tearDown
    SCOPE::NAME (fixtures)              a shared fixture, the first time that it is made
    SCOPE::NAME for N tests (fixtures)  that fixture's processes, compared only if N is the same
    vmtally: ...                        imports, pytest's own fixtures and finalizers; not compared
"""

# Debian 12's pluggy has no types.
# mypy: allow-untyped-decorators

from __future__ import annotations

import functools
import importlib
import inspect
import os
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pytest

import vmtally

from .names import ASIDE, FIXTURES, digest, name_of, region_name, tell_apart


def inside(region: vmtally.region, function: Callable[..., object]) -> Callable[..., object]:
    """The wrapper is all in C, so it adds nothing to the counts or to a traceback."""
    return functools.update_wrapper(functools.partial(region.run, function), function)


def inside_function(region: vmtally.region, function: Any) -> Callable[..., object]:
    """For hypothesis, which reads the code object of what it calls."""
    return functools.wraps(function)(lambda *args, **kwargs: region.run(function, *args, **kwargs))


def note(name: str, value: object, label: str = "") -> None:
    """A result has only the regions in which something was counted, hence the call."""
    vmtally.region(f"{label}{ASIDE}{name}={value}").run(lambda: None)


def hash_seed() -> str:
    return ("" if sys.flags.ignore_environment else os.getenv("PYTHONHASHSEED")) or "random"


def is_plain(function: object) -> bool:
    """Whether calling it does all its work, and no other plugin has to know what kind it is."""
    return (inspect.isfunction(function) or inspect.ismethod(function)) and not (
        inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)
        or inspect.isasyncgenfunction(function))


def find_body(item: pytest.Item) -> tuple[object, str]:
    """The attribute whose call is the test's own work, and its owner."""
    function = getattr(item, "obj", None) if isinstance(item, pytest.Function) else None
    hypothesis = getattr(function, "hypothesis", None)
    if is_plain(getattr(hypothesis, "inner_test", None)):
        return hypothesis, "inner_test"
    return item, "obj" if is_plain(function) else "runtest"


def threshold(item: pytest.Item) -> float | None:
    marker = item.get_closest_marker("vmtally")
    if marker is None:
        return None
    percent = marker.kwargs.get("fail_over")
    if marker.args or len(marker.kwargs) != 1 or not (
            isinstance(percent, (int, float)) and percent >= 0):
        raise pytest.UsageError(f"{item.nodeid}: the marker takes a percentage from 0 up, as in "
                                "pytest.mark.vmtally(fail_over=10)")
    return float(percent)


@contextmanager
def replaced(owner: object, attribute: str, value: object) -> Iterator[None]:
    before = getattr(owner, attribute)
    setattr(owner, attribute, value)
    try:
        yield
    finally:
        setattr(owner, attribute, before)


class Regions:
    def __init__(self, config: pytest.Config) -> None:
        self.seed = hash_seed()
        self.worker = getattr(config, "workerinput", {}).get("workerid", "")
        self.order: list[str] = []
        self.seen: Counter[str] = Counter()
        self.tries: Counter[str] = Counter()
        self.item: pytest.Item | None = None
        self.label = ""  # of this try, if the test is being run again
        self.forks_join: str | None = None
        self.imports = vmtally.region(f"{ASIDE}imports")
        os.register_at_fork(after_in_child=self.after_fork)
        # The first shared region, which keeps the threads of pytest-xdist out of the others.
        vmtally.region(f"{ASIDE}start", shared=True).run(int)

    def after_fork(self) -> None:
        if self.forks_join:
            vmtally.region(self.forks_join, shared=True).__enter__()

    @contextmanager
    def surroundings(self, name: str) -> Iterator[None]:
        """New processes join that region. Imports do not: only the first to need one pays."""
        machinery: Any = importlib.import_module("importlib._bootstrap")
        load = inspect.unwrap(machinery._find_and_load)
        before = os.environb.get(b"VMTALLY_REGION")
        os.environb[b"VMTALLY_REGION"] = name.encode()
        try:
            with replaced(machinery, "_find_and_load", inside(self.imports, load)):
                yield
        finally:
            os.environb.pop(b"VMTALLY_REGION", None)
            if before is not None:
                os.environb[b"VMTALLY_REGION"] = before

    @contextmanager
    def counted(self, name: str, processes: str | None = None) -> Iterator[None]:
        with self.surroundings(processes or name), replaced(self, "forks_join", processes):
            with vmtally.region(name, shared=True):
                yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if not self.worker:
            note("began", os.getpid())
        # These list the folders of all earlier tests and runs.
        folders = getattr(session.config, "_tmp_path_factory", None)
        for name in ("mktemp", "getbasetemp") if folders else ():
            setattr(folders, name, inside(vmtally.region(f"{ASIDE}pytest"), getattr(folders, name)))

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        tell_apart(item, self.seen)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            if (percent := threshold(item)) is not None:
                note("fail over", f"{percent} {name_of(item)}")
                note("fail over", f"{percent} {name_of(item)}{FIXTURES}")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, None]:
        name = name_of(item)
        self.item = item
        self.tries[name] += 1
        self.label = f"{ASIDE}try {self.tries[name]}: " if self.tries[name] > 1 else ""
        if not self.label:
            self.order.append(name)
        yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, None]:
        name = self.label + name_of(item)
        owner, attribute = find_body(item)
        wrap = inside if owner is item else inside_function
        body = wrap(vmtally.region(name, shared=True), getattr(owner, attribute))
        # Around the body are setUp() and tearDown(), or the drawing of hypothesis's examples.
        has_more = owner is not item or (attribute == "obj" and hasattr(item, "_testcase"))
        with self.surroundings(name), replaced(owner, attribute, body), ExitStack() as stack:
            if has_more:
                stack.enter_context(vmtally.region(name + FIXTURES, shared=True))
            yield

    def fixture_regions(self, fixture: Any, request: Any) -> tuple[str, str | None]:
        """The names for a fixture's own work, and for its processes if they outlast a test."""
        is_pytests = not fixture.baseid and str(
            getattr(fixture.func, "__module__", "")).startswith("_pytest.")
        if is_pytests or not self.item:
            return f"{ASIDE}pytest", None
        if fixture.scope == "function":
            return self.label + name_of(self.item) + FIXTURES, None
        index = f"[{request.param_index}]" if hasattr(request, "param") else ""
        worker = f" in {self.worker}" if self.worker else ""
        name = region_name(f"{request.node.nodeid}::{fixture.argname}{index}{worker}")
        self.tries[name] += 1
        if self.tries[name] > 1:  # how often it is made depends on the tests and their order
            return f"{ASIDE}pytest", None
        # A server does more for more tests, so it is compared only between runs of as many.
        return name + FIXTURES, f"{name} for {len(request.session.items)} tests{FIXTURES}"

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        names = self.fixture_regions(fixturedef, request)
        teardown = ExitStack()
        # Finalizers run in reverse, so these two enclose the fixture's own.
        fixturedef.addfinalizer(teardown.close)
        with self.counted(*names):
            outcome = yield
        fixturedef.addfinalizer(lambda: teardown.enter_context(self.counted(*names)))
        if outcome.excinfo and names[1]:
            note("void", names[0])

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_skipped_subtest = report.skipped and hasattr(report, "context")
        if self.item and not report.passed and not is_skipped_subtest:
            note("void", name_of(self.item), self.label)
            note("void", name_of(self.item) + FIXTURES, self.label)
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            note("failed", region_name(report.nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self.order:
            note("hash seed", self.seed)
            note("order", digest("\n".join(self.order)))
            note("pytest", pytest.__version__)
        if exitstatus in (0, 1, 5) and not session.shouldfail and not session.shouldstop:
            note("ended", os.getpid())

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.seed == "random":
            terminalreporter.write_line(
                "vmtally: the hash seed is random, so these counts may not repeat; "
                "set PYTHONHASHSEED=0", yellow=True)
