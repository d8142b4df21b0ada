"""CPython's own tests of monitoring, tracing and profiling, detached and attached."""

from xml.etree import ElementTree

import pytest

from support.collector import stat
from support.process import run

MODULES = ("test_monitoring", "test_sys_settrace", "test_sys_setprofile")

# Tests that assert a specialization which the selected events undo. Nothing else may be here.
UNDONE = {
    "vm": set(),
    "events": set(),
    "all": set(),
}


def regrtest(python, report):
    return python, "-m", "test", "--tempdir", report.parent, "--junit-xml", report, *MODULES


def failures(report):
    cases = list(ElementTree.parse(report).iter("testcase"))
    assert len(cases) > 500
    return {case.get("name").removeprefix("test.") for case in cases
            if case.find("failure") is not None or case.find("error") is not None}


def test_detached(python, tmp_path):
    report = tmp_path / "report.xml"
    run(*regrtest(python, report))
    assert failures(report) == set()


@pytest.mark.bpf
@pytest.mark.parametrize("selection", UNDONE)
def test_attached(python, tmp_path, selection):
    report = tmp_path / "report.xml"
    result = stat("-e", selection, "--", *regrtest(python, report), status=None)
    assert failures(report) == UNDONE[selection], result.stdout
    assert result["exact"] and sum(result.counts.values()) > 1_000_000
