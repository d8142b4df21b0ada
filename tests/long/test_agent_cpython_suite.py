"""The parts of CPython's own tests that bear on the agent, beside the same interpreter alone.

conda-forge's builds come without those tests, so this uses the stock reference build.
"""

from xml.etree import ElementTree

import pytest

from support.paths import AGENT, STOCK_PYTHON
from vm.regrtest import failures, run_tests

MODULES = "test_monitoring", "test_sys_settrace", "test_gc", "test_threading"


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    outcomes, _ = run_tests(STOCK_PYTHON, tmp_path_factory.mktemp("alone"), MODULES, timeout=1800)
    assert len(outcomes) > 700
    return outcomes


def test_a_dormant_agent_changes_nothing(alone, tmp_path):
    outcomes, _ = run_tests(STOCK_PYTHON, tmp_path, MODULES, timeout=1800,
                            env={"PYTHONPATH": AGENT.parent})
    assert outcomes == alone


@pytest.mark.bpf
def test_a_counting_agent_fails_only_tests_that_want_no_other_tool(alone, tmp_path):
    """test_monitoring's base class begins by asserting that no tool id has any events."""
    outcomes, result = run_tests(STOCK_PYTHON, tmp_path, MODULES, "events,exceptions,rare,gc",
                                 timeout=1800)
    assert result.counts["event.line"] > 1_000_000
    assert outcomes.keys() >= alone.keys()
    want_no_tool = {
        case.get("name").removeprefix("test.")
        for case in ElementTree.parse(tmp_path / "report.xml").iter("testcase")
        for failure in case.iter("failure") if "sys.monitoring.get_events(tool), 0" in failure.text}
    assert failures(outcomes) - failures(alone) == want_no_tool


@pytest.mark.bpf
def test_those_pass_while_it_counts_without_a_tool(alone, tmp_path):
    outcomes, result = run_tests(STOCK_PYTHON, tmp_path, MODULES[:1], "rare,gc")
    assert result.counts["rare.func_modification"] and len(outcomes) > 74
    assert outcomes.items() <= alone.items()
