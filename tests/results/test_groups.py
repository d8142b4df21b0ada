"""Every group of counters shows everywhere: those of the table, and one that it lacks."""

import json
import re

import pytest
from markup import Packed
from samples import function, made_up, report, table

from support.collector import vmtally
from support.paths import ROOT

TABLE = (ROOT / "include/vmtally/groups.h").read_text()
PLAIN = re.findall(r'X\(\w+, (\w+), VMT_\w+,[^"]*"(\w+)",[\s\\]*"([^"]+)"\)', TABLE)
CROWD = {f"opcode.OP{number}": 1 for number in range(20)}


def counted(counts):
    key = function("f") | {"script": "a.py"}
    return made_up(counts | CROWD, [(key, counts)])


def test_the_table_is_understood():
    assert ("frame", "frames", "Calls and frames") in PLAIN and len(PLAIN) >= 2


@pytest.mark.parametrize("prefix, metric, title", PLAIN)
def test_a_plain_group_is_listed_and_has_its_table_and_metrics(prefix, metric, title, save):
    first = vmtally("list", "-e", f"{prefix}.*").stdout.split()[0]
    assert first in vmtally("list").stdout.split()

    path = save(made_up({f"{prefix}.waits": 7, f"{prefix}.wait_ns": 2_500_000_000}))
    text = vmtally("report", path).stdout
    assert table(text, title) == [
        ["7", f"{prefix}.waits"], ["2,500.000", "ms", f"{prefix}.wait_ns"]]
    lines = vmtally("report", path, "-f", "prometheus").stdout.splitlines()
    unit = "_bytes" if prefix == "memory" else ""
    assert f'vmtally_{metric}{unit}_total{{kind="waits"}} 7' in lines
    assert f'vmtally_{metric}_seconds_total{{kind="wait"}} 2.500000000' in lines


def test_an_unknown_group_shows_everywhere(save):
    base, head = (save(counted({"comet.sightings": count})) for count in (4, 6))
    text = vmtally("report", head).stdout
    assert table(text, "Other counters") == [["6", "comet.sightings"]]
    assert table(text, "By script")[0] == ["a.py", "6", "0"]
    assert table(text, "comet.sightings by script, function") == [
        ["6", "100.0%", "a.py", "f", "app.py:1"]]

    page = Packed(vmtally("report", head, "-f", "html").stdout)
    assert page.column("Other counters", "counter") == ["comet.sightings"]
    assert "comet.sightings,6" in vmtally("report", head, "-f", "csv").stdout
    assert re.search(r'^vmtally_other_total{name="comet.sightings",.*} 6$',
                     vmtally("report", head, "-f", "prometheus").stdout, re.M)
    assert report(head, "-e", "comet.*")["counts"] == {"comet.sightings": 6}
    assert table(vmtally("diff", base, head).stdout, "Changes") == [
        ["+2", "+50.0%", "4", "6", "comet.sightings"]]


def test_times_do_not_outweigh_counts(save):
    rows = [({"script": "slow.py"}, {"gc.0.collections": 1, "gc.0.pause_ns": 9000}),
            ({"script": "busy.py"}, {"gc.0.collections": 3, "gc.0.pause_ns": 1000})]
    path = save(made_up({"gc.0.collections": 4, "gc.0.pause_ns": 10_000}, rows))
    assert [row["key"] for row in report(path, "--top", 1)["rows"]] == [{"script": "busy.py"}]

    per = vmtally("diff", path, path, "--per", "gc", "-e", "gc.0.pause_ns", "-f", "json").stdout
    assert json.loads(per)["changes"][0]["base_rate"] == 10_000 / 4


def test_a_time_never_fails_the_gate(save):
    base, head = (save(made_up({"frame.wait_ns": count})) for count in (1, 9))
    text = vmtally("diff", base, head, "--fail-over", 0).stdout
    assert table(text, "Changes in nanoseconds") == [["+8", "+800.0%", "1", "9", "frame.wait_ns"]]
