"""The VM of `make REFCOUNTS=1` against the pystats build."""

import json

import pytest

from support.collector import stat, vmtally
from support.paths import BUILD, PROBED_INSTALL
from support.process import run
from vm.dumps import assert_same, parse_dump
from vm.references import on_pystats
from vm.test_pystats import JOBS, both_routes, dump_from_python

PYTHON = BUILD / "python-refcounts/bin/python3"
OWN_LINE = "Written by vmtally"


@both_routes
@pytest.mark.parametrize("job", JOBS)
def test_a_region_equals_pystats(tmp_path, job, dump_from):
    ours, theirs = dump_from(PYTHON, job, tmp_path / "dumps"), on_pystats(job, "cold")
    del ours[OWN_LINE]
    assert_same(ours, theirs)
    for change in "increfs", "decrefs":
        assert ours[f"Object interpreter {change}"] == theirs[f"Object interpreter {change}"] > 0
        # Each miss of the type cache, which depends on addresses, takes a name and drops another.
        slack = sum(dump[f"Object method cache {kind}misses"]
                    for dump in (ours, theirs) for kind in ("", "dunder "))
        assert ours[f"Object {change}"] == pytest.approx(theirs[f"Object {change}"], abs=slack)


def test_its_dump_is_read_whole_and_not_taken_for_that_of_a_pystats_build(tmp_path):
    dump = dump_from_python(PYTHON, JOBS[0], tmp_path / "dumps")
    result = json.loads(vmtally("report", tmp_path / "dumps", "-f", "json").stdout)
    assert result["counts"]["object.increfs"] == dump["Object increfs"]
    assert "pystats" not in result and result["warnings"] == []
    assert parse_dump(vmtally("report", tmp_path / "dumps", "-f", "pystats").stdout) == dump


@pytest.mark.bpf
def test_the_default_build_has_none_and_a_comparison_does_not_take_that_for_zero(tmp_path):
    results = [stat("-e", "objects", "--", python, "-c", "pass")
               for python in (PYTHON, PROBED_INSTALL / "bin/python3")]
    assert ["object.decrefs" in result.counts for result in results] == [True, False]
    for name, result in zip("ab", results):
        (tmp_path / name).write_text(json.dumps(result))
    changes = json.loads(vmtally("diff", "-f", "json", tmp_path / "a", tmp_path / "b").stdout)
    assert not [change for change in changes["changes"] if "refs" in change["counter"]]


def test_threads_forks_and_subinterpreters_run_while_it_counts():
    run(PYTHON, "-X", "vmtally=objects", "-m", "test", "test_fork1", "test_interpreters.test_api",
        "test_thread")
