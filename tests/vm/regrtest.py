"""Running CPython's own tests."""

import re
from pathlib import Path
from xml.etree import ElementTree

from support.collector import stat
from support.process import run

EXCUSES = Path(__file__).with_name("assert_a_specialization.txt").read_text().splitlines()
ASSERT_A_SPECIALIZATION = {line for line in EXCUSES if line.startswith("test_")}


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
        # Some subtests have an object's address in their name.
        name = re.sub(r" at 0x\w+", "", case.get("name", "").removeprefix("test."))
        outcomes[name] = (
            "failed" if tags & {"failure", "error"} else
            "skipped" if "skipped" in tags else "passed")
    return outcomes, result


def failures(outcomes):
    return {test for test, outcome in outcomes.items() if outcome == "failed"}
