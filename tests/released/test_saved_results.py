"""Results that each release saved open whole."""

import json
from collections import Counter
from pathlib import Path

import pytest

from support.collector import vmtally

FIXTURES = Path(__file__).with_name("fixtures")


def reported(path):
    done = vmtally("report", path, "-f", "json")
    again = json.loads(done.stdout)
    assert done.stderr == "".join(f"vmtally: warning: {text}\n" for text in again["warnings"])
    return again


def in_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row["key"], sort_keys=True))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.json")),
                         ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_result_gives_back_every_member(path):
    saved, again = json.loads(path.read_bytes()), reported(path)
    assert all(frame.pop("kind") == "python" for frame in again.get("frames", []))
    assert in_order(again.pop("rows")) == in_order(saved.pop("rows"))
    assert {member: again[member] for member in saved} == saved


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_intervals_add_up(release):
    path = FIXTURES / release / "intervals.jsonl"
    intervals = [json.loads(line) for line in path.read_text().splitlines()]
    again = reported(path)
    assert +Counter(again["counts"]) == {"rare.set_class": 30}
    assert again["seconds"] == pytest.approx(sum(each["seconds"] for each in intervals))
    for member in "interpreters", "host", "selected", "command", "started", "exact":
        assert again[member] == intervals[0][member]
