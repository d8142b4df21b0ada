"""Each format, as its real reader sees it."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter

import pytest
from markup import Page
from samples import (AWKWARD_NAMES, FORMATS, TEXT_FORMATS, UNPRINTABLE_NAMES, VERSION1, made_up,
                     named, report)

from support.collector import vmtally
from support.process import run

NAMES = AWKWARD_NAMES + list(UNPRINTABLE_NAMES)
SHOWN_NAMES = AWKWARD_NAMES + list(UNPRINTABLE_NAMES.values())


def formatted(path, form, *view):
    return vmtally("report", path, "-f", form, *view).stdout


def rendered(markdown):
    extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
    return Page(run("cmark-gfm", "--unsafe", *extensions, input=markdown).stdout)


def series(text):
    """The series of a page that promtool accepts, each of which must be there once."""
    run("promtool", "check", "metrics", input=text)
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(lines)) == len(lines)
    return {name: float(value) for name, value in lines}


@pytest.fixture
def hostile(save):
    """A result with every awkward name in every place that takes text."""
    everything = " ".join(NAMES)
    result = named(NAMES) | {
        "command": NAMES, "warnings": NAMES, "host": everything, "labels": {everything: everything}}
    result["counts"] |= {prefix + name: 1 for name in NAMES
                         for prefix in ("", "rare.", "opcode.", "pair.A.", "spec.A.", "gc.0.")}
    return save(result)


@pytest.mark.parametrize("form", TEXT_FORMATS)
def test_no_control_character_reaches_any_output(form, hostile, save):
    runs = [vmtally("report", hostile, "-f", form)]
    if form in FORMATS[:5]:
        runs.append(vmtally("diff", save(named(["f"])), hostile, "-f", form))
    for done in runs:
        output = (done.stdout + done.stderr).replace("\n", "")
        assert not [c for c in output if unicodedata.category(c) in ("Cc", "Cf", "Cs")]


@pytest.mark.parametrize("form", [form for form in TEXT_FORMATS if form != "folded"])
def test_an_empty_run_prints(form, save):
    assert formatted(save({"format": "vmtally", "version": 1, "counts": {}}), form)


@pytest.mark.parametrize("name, start", [
    ("a.json", '{"format"'), ("a.CSV", "script,"), ("a.md", "## "), ("a.html", "<!DOCTYPE"),
    ("a.prom", "# HELP"), ("a.pystats", "opcode["), ("a.txt", "command:"), ("a", "command:")])
def test_the_extension_picks_the_format(name, start, tmp_path):
    assert vmtally("report", VERSION1, "-o", tmp_path / name).stdout == ""
    assert (tmp_path / name).read_text("utf-8").startswith(start)
    vmtally("report", VERSION1, "-o", tmp_path / name, "-f", "json")
    assert json.loads((tmp_path / name).read_bytes())["processes"] == 2


def test_json_keeps_names_as_they_are(hostile):
    assert sorted(row["key"]["function"] for row in report(hostile)["rows"]) == sorted(NAMES)


def test_text_aligns_wide_characters_in_any_locale(save):
    text = vmtally("report", save(named(["名前", "abcd"])), env={"LC_ALL": "C"}).stdout
    assert "名前      名前:1\n" in text and "abcd      abcd:1\n" in text


def test_markdown_renders_names_as_text(hostile):
    page = rendered(formatted(hostile, "markdown"))
    assert sorted(page.column("event.py_start by function", "function")) == sorted(
        name.strip() for name in SHOWN_NAMES)
    assert {tag for tag, _ in page.tags} == {
        "h2", "ul", "li", "blockquote", "p", "strong", "details", "summary", "table", "thead",
        "tbody", "tr", "th", "td"}
    assert page.tags.count(("strong", {})) == len(NAMES)


def test_markdown_folds_and_fits_a_pull_request_comment(dumps):
    markdown = formatted(dumps, "markdown")
    page = rendered(markdown)
    assert ("details", {"open": None}) in page.tags and ("details", {}) in page.tags
    assert "LOAD_ATTR" in page.column("Specialization", "family")
    assert "| LOAD_FAST |" in markdown and len(markdown) < 65536


def test_csv_keeps_formulas_as_text(hostile):
    lines = list(csv.DictReader(io.StringIO(formatted(hostile, "csv"))))
    assert sorted(line["function"] for line in lines if line["function"]) == sorted(
        "'" + name if name.lstrip()[0] in "=+-@" else name for name in SHOWN_NAMES)
    assert not [cell for line in lines for cell in line.values() if re.match(r"\s*[-=+@]", cell)]


def test_csv_lines_add_up_to_the_totals():
    sums = Counter()
    for line in csv.DictReader(io.StringIO(formatted(VERSION1, "csv"))):
        sums[line["counter"]] += int(line["count"])
    assert dict(sums) == json.loads(VERSION1.read_bytes())["counts"]


def test_prometheus_names_and_units(save):
    result = json.loads(VERSION1.read_bytes()) | {"by": [], "rows": [], "labels": {}}
    values = series(formatted(save(result), "prometheus"))
    assert values.items() >= {
        'vmtally_events_total{event="py_start"}': 401,
        'vmtally_rare_events_total{event="set_bases"}': 0,
        'vmtally_specialization_total{family="LOAD_ATTR",outcome="miss"}': 40,
        'vmtally_gc_pause_seconds_total{generation="0"}': 0.0015,
        'vmtally_gc_pause_length_seconds_bucket{generation="0",le="0.001"}': 2,
        'vmtally_gc_pause_length_seconds_bucket{generation="0",le="+Inf"}': 3,
        "vmtally_exact": 1,
    }.items()
    assert not [name for name in values if "pair" in name]


@pytest.mark.parametrize("view, kept", [([], 200), (["--top", 5], 5)])
def test_prometheus_bounds_its_label_sets(view, kept, save):
    values = series(formatted(save(named([f"f{n}" for n in range(300)])), "prometheus", *view))
    events = [value for name, value in values.items() if name.startswith("vmtally_events")]
    assert (len(events), sum(events)) == (kept + 1, 300)


def test_prometheus_labels_are_legal_and_distinct(hostile, dumps, save):
    alike = [({"detail": detail}, {"event.call": 1}) for detail in ("", "\x1b", "\\x1b")]
    labels = {"event": "a", "a-b": "b", "a.b": "c", "9": "d", "__name__": "e", "detail": "f"}
    values = series(formatted(save(made_up({"event.call": 4}, alike, labels=labels)), "prometheus"))
    assert [value for name, value in values.items() if "events" in name] == [2, 2]
    assert series(formatted(hostile, "prometheus")) and series(formatted(dumps, "prometheus"))


@pytest.mark.parametrize("command, named", [("report", FORMATS), ("diff", FORMATS[:5])])
def test_help_and_refusals_name_the_formats_that_work(command, named):
    help_ = vmtally(command, "--help").stdout
    refused = vmtally(command, VERSION1, VERSION1, "-f", "yaml", status=2).stderr
    for text in (re.search(r"--format=FORMAT(.*?)\n +-", help_, re.S)[1], refused):
        assert [word for word in re.findall(r"\w+", text) if word in FORMATS] == named
