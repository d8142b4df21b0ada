"""CPython's own tests of monitoring, tracing and profiling, detached and attached."""

import pytest

from vm.regrtest import ASSERT_A_SPECIALIZATION, failures, run_tests

MODULES = ("test_monitoring", "test_sys_settrace", "test_sys_setprofile")


def test_detached(python, tmp_path):
    outcomes, _ = run_tests(python, tmp_path, MODULES)
    assert len(outcomes) > 500
    assert failures(outcomes) == set()


@pytest.mark.bpf
@pytest.mark.parametrize("selection, excused", [
    ("vm,exceptions", set()), ("events", ASSERT_A_SPECIALIZATION), ("all", ASSERT_A_SPECIALIZATION),
], ids=["vm", "events", "all"])
def test_attached(python, tmp_path, selection, excused):
    outcomes, result = run_tests(python, tmp_path, MODULES, selection)
    assert len(outcomes) > 500
    assert failures(outcomes) - excused == set(), result.stdout
    assert result["exact"] and result.counts["event.raise"] > 1000
