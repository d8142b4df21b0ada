"""The gate on a real project's tests: those of networkx's graph classes."""

import json
import re
import shutil

import pytest

from support.collector import vmtally
from support.paths import BUILD, ROOT
from support.privileges import UNPRIVILEGED
from support.process import run

EXTENSIONS = BUILD / "conda/extensions"


@pytest.fixture
def count(tmp_path):
    shutil.copytree(EXTENSIONS / "lib/python3.13/site-packages/networkx", tmp_path / "networkx")

    def go(name):
        vmtally("stat", "-e", "py_start,line,jump,regions", "--by", "region,function", "-o", name,
                "--", EXTENSIONS / "bin/python", "-m", "pytest", "-p", "pytest_vmtally",
                "networkx/classes", env={"PYTHONPATH": ROOT / "scripts"}, cwd=tmp_path,
                under=UNPRIVILEGED)
        return tmp_path / name
    return go


def gate(base, head, status):
    return json.loads(vmtally("diff", base, head, "--by", "region", "--fail-over", 0, "-f", "json",
                              status=status).stdout)


def test_runs_repeat_and_extra_work_is_named(count, tmp_path):
    base = count("base.json")
    same = gate(base, count("same.json"), status=0)
    assert len({row["key"]["region"] for row in json.loads(base.read_text())["rows"]}) > 500
    # A collection can fall in the same small test in every run of one side.
    assert not same["unpaired"] and {one["code"] for one in same["problems"]} <= {"cpu_time_rose"}

    source = tmp_path / "networkx/classes/function.py"
    line = "    G.frozen = True\n"
    source.write_text(source.read_text().replace(line, line * 2))
    culprits = gate(base, count("head.json"), status=3)["culprits"]
    assert {one["key"]["function"] for one in culprits} == {"freeze"}
    assert any(one["key"]["region"].endswith("::test_freeze") for one in culprits)


def test_the_manuals_workflow_is_sound(tmp_path):
    [workflow] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci-gate.md").read_text(), re.S)
    (tmp_path / "gate.yml").write_text(workflow)
    assert run(EXTENSIONS / "bin/actionlint", tmp_path / "gate.yml").stdout == ""
