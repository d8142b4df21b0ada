"""The HTML page as it is written. tests/page has what a browser makes of it."""

import os
import re

from markup import Packed
from samples import VERSION1, made_up

from support.collector import vmtally


def html_of(*arguments):
    return vmtally("report", "-f", "html", *arguments).stdout


def test_it_refers_to_nothing_outside_itself():
    html = html_of(VERSION1)
    assert not [tag for tag, attributes in Packed(html).tags if {"src", "href"} & set(attributes)]
    assert not re.search(r"url\(|@import|https?:", html) and "default-src 'none'" in html


def test_without_scripts_it_has_the_tables_as_text():
    assert re.search(r"<noscript>.*\n +600 .* LOAD_FAST.*</noscript>", html_of(VERSION1), re.S)


def at_line(path, line, **members):
    key = {"file": str(path), "function": "f", "line": line}
    return made_up({"event.line": 7}, [(key, {"event.line": 7})], **members)


def test_a_counted_line_comes_with_its_neighbours(save):
    source = save(b"".join(b"    x = %d < 2\r\n" % line for line in range(1, 20)), "app.py")
    assert Packed(html_of(save(at_line(source, 10)))).tables[str(source)] == [
        ["line", "source", "function"], *([str(n), f"    x = {n} < 2", "f"] for n in range(8, 13))]


def test_tabs_keep_their_indent(save):
    source = save("\ufeffif x:\n\tif y:\n    \t\té\t# z".encode(), "app.py")
    assert Packed(html_of(save(at_line(source, 2)))).column(str(source), "source") == [
        "if x:", " " * 8 + "if y:", " " * 16 + "é" + " " * 7 + "# z"]


def test_without_a_checksum_a_file_that_is_shorter_or_newer_is_left_out(save):
    source = save(b"x = 1\n", "app.py")
    for line, written, is_listed in (1, 999_999_999, True), (50, 0, False), (1, 10**9 + 1, False):
        os.utime(source, (written, written))
        page = Packed(html_of(save(at_line(source, line, started="2001-09-09T01:46:40Z"))))
        assert (str(source) in page.tables) == is_listed
        assert page.changed_files == ([] if is_listed else [str(source)])


def test_a_reason_that_fails_the_gate_alone_is_not_folded_away(save):
    reason = "spec.LOAD_ATTR.miss_reason.another_type"
    base = {"spec.LOAD_ATTR.miss": 100, reason: 10, "miss.LOAD_ATTR_SLOT": 10, "spec.CALL.miss": 1}
    head = {"spec.LOAD_ATTR.miss": 101, reason: 50, "miss.LOAD_ATTR_SLOT": 50, "spec.CALL.miss": 2}
    page = Packed(vmtally("diff", save(made_up(base)), save(made_up(head)), "--fail-over", "10",
                          "-f", "html", status=3).stdout)
    assert {title: page.column(title, "counter")
            for title, rows in page.tables.items() if rows} == {
        "Worse by more than 10%": [reason, "spec.CALL.miss"],
        "Changes": ["spec.LOAD_ATTR.miss"],
        "Forms and reasons of the changes": ["miss.LOAD_ATTR_SLOT"]}


def test_only_python_source_is_read(save, tmp_path):
    secret = save(b"private words\n", "notes")
    (tmp_path / "link.py").symlink_to(secret)
    for path in (secret, tmp_path / "link.py", tmp_path / "absent.py", tmp_path):
        page = Packed(html_of(save(at_line(path, 1))))
        assert "private words" not in page.text and str(path) not in page.tables
    script = save(b"#!/bin/python3\nimport this\n", "run")
    assert "import this" in Packed(html_of(save(at_line(script, 2)))).text
