"""Which files call which, as their objects tell. Includes miss what a shared header declares."""

import graphlib
import re

import pytest

from support.paths import BUILD, ROOT
from support.process import run

COLLECTOR = ROOT / "collector"


@pytest.fixture(scope="module")
def calls():
    """{file: the files whose functions or data it uses}, as paths within collector/."""
    files = [str(path.relative_to(COLLECTOR).with_suffix("")) for path in COLLECTOR.rglob("*.c")]
    symbols = {file: run("nm", "-gP", BUILD / f"obj/collector/{file}.o").stdout for file in files}
    homes = {name: file for file in files
             for name in re.findall(r"^(\S+) [^U]", symbols[file], re.M)}
    return {file: {homes[name] for name in re.findall(r"^(\S+) U", symbols[file], re.M)
                   if name in homes} for file in files}


def within(files, *starts):
    return {file for file in files if file.startswith(starts)}


def test_there_is_no_circle(calls):
    files = within(calls, "explain/", "present/", "top/")
    graphlib.TopologicalSorter({file: calls[file] & files for file in files}).prepare()


def test_formats_only_draw(calls):
    analysis = within(calls, "explain/", "present/tables/", "model/view", "model/comparison",
                      "model/owner")
    assert calls["present/print"] & analysis
    assert [file for file in within(calls, "present/formats/") if calls[file] & analysis] == []
