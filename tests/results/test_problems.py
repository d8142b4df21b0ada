"""Each warning has a code."""

import json
import re

from support.collector import vmtally
from support.paths import ROOT


def reported(tmp_path, *options, **members):
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps({"format": "vmtally", "version": 1,
                                 "counts": {"event.call": 1}, **members}))
    return json.loads(vmtally("report", "-f", "json", *options, saved).stdout)


def test_a_warning_of_ours_has_its_code(tmp_path):
    result = reported(tmp_path, "--by", "line")
    assert result["problems"] == [{"code": "no_match", "text": text} for text in result["warnings"]]
    assert len(result["problems"]) == 1


def test_saved_codes_are_kept_and_any_other_warning_is_other(tmp_path):
    result = reported(tmp_path, warnings=["a", "b", "c"],
                      problems=[{"text": "b", "code": "left_out"}, {"code": "new", "text": "c"}])
    assert result["warnings"] == ["a", "b", "c"]
    assert [each["code"] for each in result["problems"]] == ["other", "left_out", "other"]


def test_the_manual_lists_every_code():
    header = (ROOT / "include/vmtally/problems.h").read_text()
    codes = re.findall(r"^    X\([A-Z_]+, (\w+)\)", header, re.M)
    section = (ROOT / "docs/results.md").read_text().partition(" Problems\n")[2].partition("\n#")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^- (.*?):", section, re.M)))
    assert codes and sorted(listed) == sorted(codes)
