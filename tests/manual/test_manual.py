"""The reference pages against the catalogue, and the manual's links."""

import re

import pytest

from support.paths import ROOT

CATALOGUE = (ROOT / "include/vmtally/catalogue.h").read_text().replace("\\\n", "")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def declared(macro):
    """The first lower-case word of each entry in one of the catalogue's lists."""
    body = re.search(rf"#define {macro}\(X\)(.*)", CATALOGUE)[1]
    names = re.findall(r'\bX\((?:[A-Z_]+, )?"?([a-z][a-z0-9_]*)', body)
    assert names
    return set(names)


def quoted(page, pattern):
    return set(re.findall(f"`{pattern}`", (ROOT / "docs" / page).read_text()))


def first_column(page, heading):
    table = (ROOT / "docs" / page).read_text().partition(f"\n| {heading} |")[2].partition("\n\n")[0]
    cells = re.findall(r"^\| (.*?) \|", table, re.MULTILINE)
    return set(re.findall(r"`(\w+)`", " ".join(cells)))


@pytest.mark.parametrize("prefix, macros", [
    ("event", ["VMT_EVENTS"]),
    ("rare", ["VMT_RARE_EVENTS"]),
    ("frame", ["VMT_FRAME_COUNTERS"]),
    ("object", ["VMT_OBJECT_COUNTERS", "VMT_REFERENCE_COUNTERS"]),
    ("gil", ["VMT_GIL_COUNTERS"]),
    ("alloc", ["VMT_ALLOC_COUNTERS"]),
    ("import", ["VMT_IMPORT_COUNTERS"]),
    ("class", ["VMT_CLASS_COUNTERS"]),
    ("instance", ["VMT_INSTANCE_COUNTERS"]),
    ("region", ["VMT_REGION_COUNTERS"]),
    ("gc.0", ["VMT_GC_COUNTERS", "VMT_GC_BUCKETS"]),
])
def test_counters(prefix, macros):
    assert quoted("counters.md", rf"{prefix}\.(\w+)") == set().union(*map(declared, macros))


def test_sets():
    assert first_column("counters.md", "set") == declared("VMT_SETS")


def test_miss_reasons():
    assert first_column("counters.md", "miss reason") == declared("VMT_MISS_REASONS")


def test_probes():
    lists = ("VMT_EVENTS", "VMT_ORIGIN", "VMT_RARE_EVENTS", "VMT_VM_PROBES")
    assert first_column("probes.md", "probe") == set().union(*map(declared, lists))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [(page.parent / path if path else page, anchor) for page in PAGES
             for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text())]
    assert links
    assert [file for file, _ in links if not file.exists()] == []
    assert [(file, name) for file, name in links if name and name not in anchors(file)] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in PAGES[1:]}
