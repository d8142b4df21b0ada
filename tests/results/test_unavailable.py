"""Counters that were selected and could not be collected, by name or by glob."""

import json

import pytest
from samples import made_up, refusal, report, table

from support.collector import vmtally

COUNTS = {"pair.NOP.NOP": 5, "spec.CALL.hit": 3, "spec.CALL.miss": 2, "rare.set_class": 1}


@pytest.fixture
def lacking(save):
    return save(made_up({"rare.set_class": 1, "rare.set_bases": 0},
                        unavailable=["pair.*", "spec.*", "rare.set_b*", "gc.0.visits"]))


@pytest.mark.parametrize("selected, kept", [
    ("all", ["gc.0.visits", "pair.*", "rare.set_b*", "spec.*"]),
    ("pairs", ["pair.*"]),
    ("pair.LOAD_FAST.NOP", ["pair.*"]),
    ("deopt", ["spec.*"]),
    ("*.miss", ["spec.*"]),
    ("set_bases,gc", ["gc.0.visits", "rare.set_b*"]),
    ("set_class,opcodes", []),
])
def test_a_view_keeps_the_globs_that_it_overlaps(selected, kept, lacking):
    result = report(lacking, "-e", selected)
    assert (result["unavailable"], result["exact"]) == (kept, True)
    assert "rare.set_bases" not in result["counts"]


def test_a_sum_that_is_short_is_not_exact(lacking, save):
    whole = save(made_up(COUNTS))
    assert not report(lacking, whole)["exact"]
    assert not report(whole, lacking, "-e", "spec.CALL.miss")["exact"]
    assert report(lacking, whole, "-e", "set_class")["exact"]


def test_diff_does_not_take_them_for_zeros(lacking, save):
    done = vmtally("diff", lacking, save(made_up(COUNTS)), "-f", "json", "--fail-over", 0)
    result = json.loads(done.stdout)
    assert [change["counter"] for change in result["changes"]] == ["rare.set_class"]
    assert result["warnings"] == ["counters that are unavailable on one side are not compared"]


def test_a_table_shows_a_dash(save):
    text = vmtally("report", save(made_up({"spec.CALL.miss": 2}, unavailable=["spec.*.[dh]*"])))
    assert table(text.stdout, "Specialization")[0] == "CALL - - 2 - - 0 0".split()


def test_a_dump_does_not_turn_them_into_zeros(save):
    dump = vmtally("report", save(made_up({"opcode.NOP": 1}, unavailable=["pair.*", "spec.*"])),
                   "-f", "pystats").stdout
    assert report(save(dump.encode()))["selected"] == ["rare", "opcodes", "frames", "objects", "gc"]


def test_an_unknown_group_may_be_asked_for(save):
    path = save(made_up({}, unavailable=["comet.*"]))
    assert report(path, "-e", "comet.sightings")["unavailable"] == ["comet.*"]


def test_globs_have_a_limit(save):
    path = save(made_up({}, unavailable=[f"a{number}.*" for number in range(257)]))
    assert "limit of 256 globs" in refusal("report", path)
