"""Results that the release saved open whole."""

import json
from collections import Counter
from pathlib import Path

import pytest

from support.collector import vmtally

FIXTURES = Path(__file__).with_name("fixtures")


def reported(path):
    done = vmtally("report", path, "-f", "json")
    assert done.stderr == ""
    return json.loads(done.stdout)


def in_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row["key"], sort_keys=True))


@pytest.mark.parametrize("name", ["all", "regions", "command", "self-counted"])
def test_a_result_gives_back_every_member(name):
    saved = json.loads((FIXTURES / f"{name}.json").read_bytes())
    again = reported(FIXTURES / f"{name}.json")
    assert in_order(again.pop("rows")) == in_order(saved.pop("rows"))
    assert {member: again[member] for member in saved} == saved


def test_intervals_add_up():
    path = FIXTURES / "intervals.jsonl"
    intervals = [json.loads(line) for line in path.read_text().splitlines()]
    again = reported(path)
    assert +Counter(again["counts"]) == {"rare.set_class": 30}
    assert again["seconds"] == pytest.approx(sum(each["seconds"] for each in intervals))
    for member in "interpreters", "host", "selected", "command", "started", "exact":
        assert again[member] == intervals[0][member]
