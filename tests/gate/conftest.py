import json

import pytest
from suites import ENVIRONMENT, GATE, ONCE, PYTEST

from support import stock
from support.collector import stat, vmtally
from support.privileges import UNPRIVILEGED


@pytest.fixture(params=["patched", "3.13"])
def host(request, new_python):
    return new_python() if request.param == "patched" else stock.find(request.param)


@pytest.fixture
def count(host, script, tmp_path):
    """Counts a suite under Debian's pytest; in one run, to save time, unless `runs` is ()."""
    def go(source, *options, status=0, runs=ONCE):
        script(source, "test_it.py")
        result = stat(*GATE, "--", host, *PYTEST, *runs, *options, env=ENVIRONMENT, cwd=tmp_path,
                      under=UNPRIVILEGED, status=status)
        assert result["exact"], result["warnings"]
        return result
    return go


@pytest.fixture
def gate(tmp_path):
    def compare(base, head, status=0, percent=0):
        for name, result in ("base", base), ("head", head):
            (tmp_path / name).write_text(json.dumps(result))
        return json.loads(vmtally("diff", tmp_path / "base", tmp_path / "head", "--by", "region",
                                  "--fail-over", percent, "-f", "json", status=status).stdout)
    return compare
