"""The manual's pyperf commands, which tests/manual/ cannot run, typed as they are written."""

import json
import re

import pytest

from manual.reader import CHECKOUT, Reader, check_out, new_machine
from manual.test_commands import NOT_HERE, runs_here
from support.machine import AS_USER
from support.paths import BUILD, ROOT
from support.process import run

pytestmark = pytest.mark.bpf

[PYPERF] = [pattern for pattern, _, target in NOT_HERE if target == "test-conda"]


def offer_to_pip(machine, name, tag):
    """Packs an installed package as a wheel again."""
    [info] = {path.resolve() for path in BUILD.glob(f"conda/*/lib/python3.*/*/{name}-*.dist-info")}
    wheel = machine.path(f"/usr/share/python-wheels/{info.stem}-{tag}.whl")
    run("python3", "-m", "zipfile", "--create", wheel, info, info.with_name(name))


def test_the_page_on_suites(cleanup):
    machine = cleanup.enter_context(new_machine())
    check_out(machine)
    machine.run(*AS_USER, "./prepare.sh", folder=CHECKOUT)
    offer_to_pip(machine, "pyperf", "py3-none-any")
    offer_to_pip(machine, "psutil", "py3-none-any")
    reader = Reader(machine, cleanup, "suites")
    page = ROOT / "docs/suites.md"

    reader.follow(page, lambda command: "base.json" not in command and (
        runs_here(command) or re.search(PYPERF, command)))
    reader.shell.run("mv head.json base.json")
    reader.follow(page, lambda command: "head.json" in command)

    head = json.loads(machine.path(f"{reader.folder}/head.json").read_text())
    assert head["counts"]["rare.set_class"] == 2 * 3 * 8  # workers, values and loops
