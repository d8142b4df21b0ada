"""The HTML page, in headless Chromium."""

import re

import pytest
from markup import Page
from samples import AWKWARD_NAMES, UNPRINTABLE_NAMES, VERSION1, made_up, named

from support.collector import vmtally
from support.process import run

# No name resolves, so the browser can reach no network even of its own accord.
CHROMIUM = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server",
            "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]

SORT_AND_FILTER = """
const section = (title) => [...document.querySelectorAll("details")].find(
  (one) => one.querySelector("summary").textContent.startsWith(title));
const click = (title, column) => section(title).querySelectorAll("th button")[column].click();
click("Opcodes", 0);
click("Opcodes", 0);
click("Opcode pairs", 3);

const shade = (cell) => getComputedStyle(cell).backgroundColor;
const cells = section("Heat map").querySelectorAll("td.heat");
document.body.dataset.shades = new Set([...cells].map(shade)).size;
document.body.dataset.bar = getComputedStyle(
  section("Specialization").querySelector("td.bar")).backgroundSize;

const box = document.getElementById("filter");
box.value = "PRUNE";
box.dispatchEvent(new Event("input"));
document.body.dataset.visible = document.querySelectorAll("tbody tr:not([hidden])").length;
"""


@pytest.fixture
def browse(tmp_path):
    def load(html, script=""):
        path = tmp_path / "page.html"
        path.write_text(html.replace("</body>", f"<script>{script}</script></body>"), "utf-8")
        profile = f"--user-data-dir={tmp_path / 'profile'}"
        return run(*CHROMIUM, profile, "--dump-dom", path.as_uri()).stdout

    return load


def html_of(*arguments):
    return vmtally("report", "-f", "html", *arguments).stdout


def test_it_draws_sorts_and_filters(browse):
    page = Page(browse(html_of(VERSION1), SORT_AND_FILTER))
    assert page.column("Opcodes (1,000 in all)", "count") == ["100", "300", "600"]
    assert page.column("Opcode pairs (1,000 in all)", "first") == [
        "LOAD_ATTR", "LOAD_ATTR_SLOT", "LOAD_FAST", "LOAD_FAST"]
    assert page.column("By script", "set_class") == ["0", "3", "0"]

    (body,) = [attributes for tag, attributes in page.tags if tag == "body"]
    assert body["data-shades"] == "5"  # four pairs, and 0
    assert body["data-bar"].startswith("65%")
    assert body["data-visible"] == "2"
    assert "LOAD_FAST, then LOAD_ATTR_SLOT: 300" in [cell.get("title") for _, cell in page.tags]


def test_names_stay_text(browse, save):
    names = AWKWARD_NAMES + list(UNPRINTABLE_NAMES)
    result = named(names) | {"command": names, "warnings": names}
    result["counts"]['pair.A."><img src=x>'] = 1
    dom = browse(html_of(save(result)))
    page = Page(dom)
    assert sorted(page.column("event.py_start by function", "function")) == sorted(
        AWKWARD_NAMES + list(UNPRINTABLE_NAMES.values()))
    tags = [tag for tag, _ in page.tags]
    assert "<title>vmtally report</title>" in dom and "img" not in tags
    assert tags.count("script") == 2  # the page's, and the empty one of this test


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
    assert Page(html_of(save(at_line(source, 10)))).tables[f"Source of {source}"] == [
        ["event.line", "line", "source"],
        *(["7" if line == 10 else "", str(line), f"    x = {line} < 2"] for line in range(8, 13))]


def test_only_python_source_is_read(save, tmp_path):
    secret = save(b"private words\n", "notes")
    (tmp_path / "link.py").symlink_to(secret)
    for path in (secret, tmp_path / "link.py", tmp_path / "absent.py", tmp_path):
        html = html_of(save(at_line(path, 1)))
        assert "private words" not in html and "Source of" not in html
    assert "import this" in html_of(save(at_line(save(b"#!/bin/python3\nimport this\n", "run"), 2)))
