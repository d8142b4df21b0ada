"""CPython's test suite on the probed build, beside the stock build. `make test-cpython`.

CPYTHON_TESTS names the modules to compare; the default is all that need no extra resource.

On 3.13.15 that is 45,442 tests, of which about 2,300 are skipped and 5 fail on stock too.
"""

import os
import shutil

import pytest

from support.collector import stat
from support.paths import BUILD, PROBED_INSTALL, STOCK_PYTHON
from vm.regrtest import ASSERT_A_SPECIALIZATION, run_tests

pytestmark = pytest.mark.bpf

HOURS = {"timeout": 6 * 3600}
# Many of its tests sleep.
SUITE = (f"-j{3 * os.cpu_count()}", "--timeout", "1800",
         *os.environ.get("CPYTHON_TESTS", "").split())
THIRTY = [f"test_{name}" for name in """
    abc array bisect builtin class collections contextlib copy coroutines dataclasses deque descr
    dict enum exceptions fork1 fractions funcattrs functools generators heapq json list operator
    property re set string super textwrap tuple weakset
""".split()]
EVERY_SET = "all,memory,time,waits,tasks"
LEAK_CHECKED = ("test_monitoring", "test_sys_settrace", "test_sys_setprofile", "test_threading",
                "test_thread", "test__interpreters", "test_interpreters")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A whole copy: some of these tests want the headers, or a library that is no symlink."""
    install = tmp_path_factory.mktemp("python") / "install"
    yield shutil.copytree(PROBED_INSTALL, install, symlinks=True) / "bin/python3"
    shutil.rmtree(install)


@pytest.fixture(scope="module")
def on_stock(tmp_path_factory):
    return run_tests(STOCK_PYTHON, tmp_path_factory.mktemp("stock"), SUITE, **HOURS)[0]


@pytest.mark.parametrize("selection", [None, "vm", EVERY_SET], ids=["detached", "vm", "every-set"])
def test_results_equal_stocks(python, tmp_path, on_stock, selection):
    def differences(ours):
        """A test that stock skips for want of probes or statistics may pass here."""
        return {test: ours.get(test) for test, outcome in on_stock.items()
                if ours.get(test) not in (outcome, "passed") and test not in excused}

    excused = ASSERT_A_SPECIALIZATION if selection == EVERY_SET else set()
    ours, _ = run_tests(python, tmp_path, SUITE, selection, **HOURS)
    # Some depend on timing, or on the descriptor that a worker is given. So they run again, alone.
    if again := sorted({test.split(".")[0] for test in differences(ours)}):
        print(f"  RESULT   {selection or 'detached'} ran {', '.join(again)} again")
        ours |= run_tests(python, tmp_path, again, selection, **HOURS)[0]
    assert on_stock and differences(ours) == {}


def test_thirty_modules_are_counted_exactly(python, tmp_path):
    result = stat("--by", "process", "--", python, "-m", "test", "--tempdir", tmp_path, "-j2",
                  *THIRTY, **HOURS)
    assert result["exact"], result["warnings"]
    assert len(result.rows("event.py_start", "pid")) > len(THIRTY) >= 30
    assert result.counts["rare.set_bases"] > 0


@pytest.mark.parametrize("selection", ["vm", "all"])
def test_the_debug_build_leaks_no_references(new_python, tmp_path, selection):
    """regrtest's exit status says whether anything failed or leaked."""
    excused = [f"--ignore=test.{test}" for test in ASSERT_A_SPECIALIZATION if selection == "all"]
    result = stat("-e", selection, "--", new_python(BUILD / "python-debug"), "-m", "test",
                  "--tempdir", tmp_path, "-j2", "-R3:3", *excused, *LEAK_CHECKED, **HOURS)
    assert result["exact"], result["warnings"]
