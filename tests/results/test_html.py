"""The HTML page as it is written. tests/page has what a browser makes of it."""

import re

from markup import Page
from samples import VERSION1, function, made_up

from support.collector import vmtally


def html_of(*arguments):
    return vmtally("report", "-f", "html", *arguments).stdout


def test_it_refers_to_nothing_outside_itself():
    html = html_of(VERSION1)
    links = [value for _, attributes in Page(html).tags for name, value in attributes.items()
             if name in ("src", "href")]
    assert links and all(link.startswith("#") for link in links)
    assert not re.search(r"url\(|@import|https?:", html) and "default-src 'none'" in html


def at_line(path, line):
    key = {"file": str(path), "function": "f", "line": line}
    return made_up({"event.line": 7}, [(key, {"event.line": 7})])


def test_source_lines_stand_beside_their_counts(save):
    source = save(b"".join(b"    x = %d < 2\r\n" % line for line in range(1, 20)), "app.py")
    assert Page(html_of(save(at_line(source, 10)))).tables[str(source)] == [
        ["event.line", "line", "source", "function"],
        ["7 lines left out"],
        *(["7" if n == 10 else "", str(n), f"    x = {n} < 2", "f"] for n in range(8, 13)),
        ["7 lines left out"]]


def test_tabs_keep_their_indent(save):
    source = save("\ufeffif x:\n\tif y:\n    \t\té\t# z".encode(), "app.py")
    assert Page(html_of(save(at_line(source, 2)))).column(str(source), "source") == [
        "if x:", " " * 8 + "if y:", " " * 16 + "é" + " " * 7 + "# z"]


def test_a_file_that_has_become_shorter_says_so(save):
    assert "it ends before line 50" in html_of(save(at_line(save(b"x = 1\n", "app.py"), 50)))


def test_misses_beside_a_line_count_once_at_any_level(save):
    source = save(b"x.y\n", "app.py")
    counts = {"spec.LOAD_ATTR.miss": 9, "miss.LOAD_ATTR_SLOT": 4, "miss.LOAD_ATTR_MODULE": 5,
              "spec.LOAD_ATTR.miss_reason.another_type": 9}
    result = save(made_up(counts, [(function("f", file=str(source)), counts)]))
    for selection in ("all", "miss.*", "spec.*.miss_reason.*"):
        assert Page(html_of(result, "-e", selection)).column(str(source), "misses") == ["9"]


def test_a_reason_that_fails_the_gate_alone_is_not_folded_away(save):
    reason = "spec.LOAD_ATTR.miss_reason.another_type"
    base = {"spec.LOAD_ATTR.miss": 100, reason: 10, "miss.LOAD_ATTR_SLOT": 10, "spec.CALL.miss": 1}
    head = {"spec.LOAD_ATTR.miss": 101, reason: 50, "miss.LOAD_ATTR_SLOT": 50, "spec.CALL.miss": 2}
    page = Page(vmtally("diff", save(made_up(base)), save(made_up(head)), "--fail-over", "10",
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
        html = html_of(save(at_line(path, 1)))
        assert "private words" not in html and str(path) not in Page(html).tables
    assert "import this" in html_of(save(at_line(save(b"#!/bin/python3\nimport this\n", "run"), 2)))
