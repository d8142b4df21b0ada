"""Running CPython's own tests."""

from xml.etree import ElementTree

from support.collector import stat
from support.process import run

# With events on, these fail because they assert a specialization that the events undo.
# No test may be listed for any other reason.
ASSERT_A_SPECIALIZATION = {
    # Only FOR_ITER_GEN gives a STOP_ITERATION event.
    "test_monitoring.ExceptionMonitoringTest.test_implicit_stop_iteration",
    # Looks for CALL_ALLOC_AND_ENTER_INIT.
    "test_monitoring.ExceptionMonitoringTest.test_no_unwind_for_shim_frame",
}


def run_tests(python, folder, arguments, selection=None, **options):
    """Returns {test: "passed", "failed" or "skipped"}, and the result if SET is counted."""
    report = folder / "report.xml"
    command = python, "-m", "test", "--tempdir", folder, "--junit-xml", report, *arguments
    if selection is None:
        run(*command, status=None, **options)
        result = None
    else:
        result = stat("-e", selection, "--", *command, status=None, **options)
    outcomes = {}
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        outcomes[case.get("name", "").removeprefix("test.")] = (
            "failed" if tags & {"failure", "error"} else
            "skipped" if "skipped" in tags else "passed")
    return outcomes, result


def failures(outcomes):
    return {test for test, outcome in outcomes.items() if outcome == "failed"}
