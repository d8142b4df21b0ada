"""The script behind `make test-heavy`."""

import re

from support.paths import TESTS
from support.process import run

MAKEFILE = r"""
bad: ; @printf '== 1 failed, 7 passed in 61.20s (0:01:01) ==\r\n'; exit 1
good: ; @echo '  RESULT   one 5 runs'; echo 'noise'; echo '3 passed in 0.10s'
"""


def test_it_goes_on_after_a_failure_and_ends_with_a_line_for_each_part(tmp_path):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    done = run(TESTS / "support/parts.sh", "logs", "bad unknown good", "make", cwd=tmp_path,
               env={"MAKEFLAGS": ""}, status=1)
    assert re.findall(r"(\w+) +(\w+) +\d+ min \d+ s  (.*)", done.stdout) == [
        ("FAILED", "bad", "1 failed, 7 passed"), ("FAILED", "unknown", ""),
        ("passed", "good", "one 5 runs; 3 passed")]
    assert "noise" in (tmp_path / "logs/good.log").read_text()
