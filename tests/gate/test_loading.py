"""The collector gives pytest the plugin, wherever else it may or may not come from."""

import pytest
from suites import ENVIRONMENT, GATE, ONCE, PATH, TICKS, failing, ticks_by_test

from support import stock
from support.collector import stat
from support.privileges import UNPRIVILEGED


@pytest.fixture
def host():
    return stock.find("3.13")


@pytest.mark.parametrize("options", [[], ["-p", "xdist.plugin", "-n", "1"]], ids=["alone", "xdist"])
def test_the_plugin_need_not_be_installed(host, gate, script, tmp_path, options):
    def count(times, *more):
        script(TICKS + f"    def test_it(): ticks({times})", "test_it.py")
        return stat(*GATE, "--", host, "-m", "pytest", *ONCE, *options, *more, cwd=tmp_path,
                    env=ENVIRONMENT | {"PYTHONPATH": ":".join(map(str, PATH[1:]))},
                    under=UNPRIVILEGED)
    assert failing(gate(count(10), count(10000), status=3)) == {"test_it"}
    blocked = count(10, "-p", "no:vmtally")
    assert "head has no regions" in gate(blocked, blocked, status=1)["gate"]["text"]


@pytest.mark.parametrize("off, options", [("", []), ("1", []), ("1", ["-p", "vmtally"])])
def test_an_installed_plugin_is_loaded_once(host, script, tmp_path, off, options):
    (tmp_path / "vmtally-1.dist-info").mkdir()
    script("Name: vmtally", "vmtally-1.dist-info/METADATA")
    script("[pytest11]\nvmtally = pytest_vmtally", "vmtally-1.dist-info/entry_points.txt")
    script(TICKS + "    def test_it(): ticks(7)", "test_it.py")
    path = ":".join(map(str, [tmp_path, *PATH[:2]]))
    result = stat(*GATE, "--", host, "-m", "pytest", *ONCE, *options, cwd=tmp_path,
                  env={"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": off},
                  under=UNPRIVILEGED)
    assert ticks_by_test(result) == {"test_it": 7}
    assert "PytestAssertRewriteWarning" not in result.stdout + result.stderr
