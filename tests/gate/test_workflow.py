"""The steps of the manual's workflow, on the merge commit of a real repository."""

import re
import textwrap

import pytest
from suites import ENVIRONMENT, TICKS

from support import stock
from support.paths import COLLECTOR, ROOT
from support.privileges import UNPRIVILEGED
from support.process import run

[WORKFLOW] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci-gate.md").read_text(), re.S)
STEPS = [textwrap.dedent(step) for step in re.findall(r"run: \|\n((?: {10}.*\n)+)", WORKFLOW)]
SUITE = textwrap.dedent(TICKS) + "def test_one(): ticks(10)\n\n\ndef test_other(): ticks(20)\n"


def test_a_fork_needs_nothing_that_it_lacks():
    assert not re.search(r"\b(vars|secrets)\.", WORKFLOW)


@pytest.mark.parametrize("on_main, on_branch, status, verdict", [
    ("ticks(99)", "ticks(19)", 0, "passed at 1%: 2 tests compared"),
    ("1 / 0", "ticks(30)", 3, "failed at 1%: 1 test compared"),
], ids=["main has moved on", "main is red"])
def test_a_pull_request_answers_for_its_own_change(on_main, on_branch, status, verdict, tmp_path):
    origin, clone, tools = tmp_path / "origin", tmp_path / "clone", tmp_path / "bin"

    def git(*words, folder=origin):
        return run("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test", *words)

    def commit(source):
        (origin / "test_it.py").write_text(source)
        git("add", ".")
        git("commit", "-m", "change")

    run("git", "init", "-b", "main", origin)
    commit(SUITE)
    git("switch", "-c", "branch")
    commit(SUITE.replace("ticks(20)", on_branch))
    git("switch", "main")
    commit(SUITE.replace("ticks(10)", on_main))
    git("merge", "--no-edit", "branch")
    [depth] = re.findall(r"fetch-depth: (\d+)", WORKFLOW)
    git("clone", "--depth", depth, origin.as_uri(), clone)

    # There is no network here, so nothing to install or to comment on.
    tools.mkdir()
    for name, line in {"pip": "true", "gh": "false", "pytest": (
            f"exec {stock.find('3.13')} -m pytest -p pytest_vmtally -o vmtally_runs=1")}.items():
        (tools / name).write_text(f"#!/bin/sh\n{line}\n")
        (tools / name).chmod(0o755)
    env = ENVIRONMENT | {"PATH": f"{tools}:{COLLECTOR.parent}:/usr/bin", "RUNNER_TEMP": tmp_path,
                         "GITHUB_SHA": git("rev-parse", "HEAD", folder=clone).stdout.strip(),
                         "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    for step, expected in zip(STEPS, (0, status, 0), strict=True):
        run(*UNPRIVILEGED, "bash", "-e", "-c", step, env=env, cwd=clone, status=expected)
    assert verdict in (tmp_path / "summary").read_text().splitlines()[0]
