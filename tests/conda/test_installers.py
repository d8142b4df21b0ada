"""Real launchers and installers, which decide how the agent gets in."""

import json

import pytest

from gate.test_wheel import built  # noqa: F401
from support.collector import Result, stat
from support.paths import BUILD
from support.process import run

pytestmark = pytest.mark.bpf
TOOLS = BUILD / "conda/launchers/bin"
BY_FUNCTION = "-e", "py_start", "--by", "region,function"


def test_opentelemetry_instrument(script):
    command = TOOLS / "opentelemetry-instrument", TOOLS / "python", script("""
        import json, sys
        def tick(): pass
        tick(), tick()
        print(json.dumps([sys.modules["sitecustomize"].__file__, sys.path]))
    """)
    result = stat("-e", "py_start", "--by", "function", "--", *command)
    assert result["exact"], result["warnings"]
    calls = result.rows("event.py_start", "function")
    assert (calls["tick"], calls["_load_instrumentors"]) == (2, 1)
    assert json.loads(result.stdout) == json.loads(run(*command).stdout)


@pytest.mark.parametrize("mode", ["symlink", "hardlink", "copy"])
def test_uv(built, mode, script, tmp_path):  # noqa: F811
    uv = TOOLS / "uv", "--offline", "--no-config", "--cache-dir", tmp_path / "cache"
    venv, output = tmp_path / "venv", tmp_path / "out.json"
    collector, python = venv / "bin/vmtally", venv / "bin/python"
    run(*uv, "venv", "--system-site-packages", "--python", TOOLS / "python", venv)
    run(*uv, "pip", "install", "--python", python, "--link-mode", mode, built)
    assert collector.is_symlink() == (mode == "symlink")

    def ticks(*words):
        run(collector, "stat", "-o", output, *BY_FUNCTION, *words, cwd=tmp_path)
        result = Result(output)
        assert result["exact"], result["warnings"]
        return {region: count for (name, region), count
                in result.rows("event.py_start", "function", "region").items() if name == "tick"}

    program = script("""
        import vmtally
        def tick(): pass
        def test_job(): tick(), tick()
        with vmtally.region("import"): tick()
    """, "test_app.py")
    for lane in (), ("--no-bpf",):
        assert ticks(*lane, "--", python, "-m", "pytest", program)["test_app.py::test_job"] == 2
    run(collector, "preload", python)
    assert ticks("--", python, "-I", program) == {"import": 1}
    run(collector, "preload", "--remove", python)
    assert run(python, "-c", "import sys; print('vmtally' in sys.modules)").stdout == "False\n"
