"""How the gate's tests run a suite."""

from pathlib import Path

import pytest

from support.paths import BUILD, ROOT

GATE = "-e", "py_start,line,jump,regions", "--by", "region,function"
PATH = (ROOT / "scripts", Path(pytest.__file__).parents[1],
        BUILD / "tools/usr/lib/python3/dist-packages")
ENVIRONMENT = {"PYTHONPATH": ":".join(map(str, PATH)), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
               "PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": ""}
PYTEST = "-m", "pytest", "-q", "-p", "pytest_vmtally", "-p", "no:cacheprovider"
ONCE, TWICE = ("-o", "vmtally_runs=1"), ("-o", "vmtally_runs=2")

TICKS = """
    import pytest
    def tick(): pass
    def ticks(times):
        for _ in range(times): tick()
"""


def ticks_by_test(result):
    rows = result.rows("event.py_start", "function", "region")
    return {region.partition("::")[2]: count for (function, region), count in rows.items()
            if function == "tick" and region.startswith("test_it.py")}


def failing(answer):
    """The regions that failed the gate."""
    return {row["key"]["region"].partition("::")[2] for row in answer["rows"] if row["fails"]}
