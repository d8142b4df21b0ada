"""Real runs, followed in Chromium from the first finding to its line, its callers and its time."""

import json
import re
from pathlib import Path

import pytest
from browser import ENTER, ESCAPE, RIGHT, Browser
from reading import LEAST_CONTRAST, css, every, saying

from support import stock
from support.collector import Result, stat, vmtally
from support.timeline import functions

pytestmark = pytest.mark.bpf

KITCHEN = Path(__file__).with_name("kitchen.py")
SLOW_NUMBER, SLOW_LINE = next(
    pair for pair in enumerate(KITCHEN.read_text().splitlines(), 1) if "<b>slow" in pair[1])


@pytest.fixture(scope="module", params=["light", "dark"])
def browser(request, tmp_path_factory):
    started = Browser("chromium", tmp_path_factory.mktemp("chromium"), request.param == "dark")
    yield started
    started.close()


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    path = tmp_path_factory.mktemp("kitchen") / "result.json"
    done = vmtally("explain", "-o", path, "--", stock.find("3.14").path, KITCHEN)
    return Result(path, done.stdout)


def number(text):
    return float(re.search(r"[\d.]+", text)[0])


def seconds(text):
    return number(text) / (1000 if " ms" in text else 1)


def shares(page, box):
    """A list of the panel, as {function: percent}."""
    return dict(zip(page.texts(f"#{box} a"), map(number, page.texts(f"#{box} .bar"))))


def chosen_span(page):
    (status,) = page.texts("#timeline-status")
    return [float(time) for time in re.findall(r"([\d.]+) s", status)]


def stocktake_span(result):
    """In seconds of the timeline, by the program's own clock."""
    return [time - result["timeline"]["start_us"] / 1e6 for time in json.loads(result.stdout)]


@pytest.mark.parametrize("width", [1280, 400])
@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_from_the_first_finding_to_its_line_callers_and_time(show, explained, width, device):
    page = show("explain", dict(explained), width=width)
    use = page.click if device == "mouse" else page.tab_to
    assert page.in_window(css(".wall .parts")) and page.in_window(css(".findings a"))
    assert page.ask("document.documentElement.scrollWidth <= innerWidth")

    use(css(".findings a"))
    assert page.texts("#panel-name") == ["knead"] and page.in_window(css("#panel .target"))
    assert page.texts("#panel .target :is(.line, .code)") == [str(SLOW_NUMBER), SLOW_LINE]
    callers = shares(page, "callers")
    assert list(callers)[0] == "bread" and set(callers) == {"bread", "pizza", "stocktake"}
    assert callers["bread"] / sum(callers.values()) == pytest.approx(0.6, abs=0.15)
    assert page.ask(LEAST_CONTRAST) >= 4.5

    use(saying("#callers a", "stocktake"))
    assert page.texts("#panel .target .code") == ["    knead(0.3)"]
    use(css("#panel .peak"))
    assert page.in_window(css("#timeline canvas"))
    (begin, end), (first, last) = chosen_span(page), stocktake_span(explained)
    step = explained["seconds"] / 100  # in which the page looks for a peak
    assert first - 2 * step <= begin < end <= last + 2 * step
    assert number(page.texts("#panel-figures")[0].partition("(")[2]) > 50

    if device == "mouse":
        page.click(saying("button", "Whole run"))
    else:
        page.type(ESCAPE)
    assert chosen_span(page) == []
    assert page.ask("document.querySelectorAll('main b, main i').length") == 0


def test_a_finding_the_graph_and_the_source_have_one_total_and_one_share(show, explained):
    rows = [row for row in explained["rows"] if row["key"].get("detail") != "[counting]"]
    counting = explained.rows("time.cpu_ns", "detail").get("[counting]", 0)
    whole = explained.counts["time.cpu_ns"] - counting
    kneading = sum(row["counts"].get("time.cpu_ns", 0) for row in rows
                   if "knead" in functions(explained, row["key"].get("stack")))

    page = show("explain", dict(explained))
    assert seconds(page.texts("#flame-figures")[0]) == pytest.approx(whole / 1e9, abs=0.0051)
    page.click(css(".findings a"))
    in_graph = sum(shares(page, "callers").values())
    assert in_graph == pytest.approx(100 * kneading / whole, abs=0.2)
    assert number(page.texts("#panel .target .bar")[0]) == pytest.approx(
        number(page.texts(".findings .cost small")[0]), abs=0.11)


def test_a_drag_or_the_keys_narrow_the_graph_to_a_span(show, explained):
    page = show("explain", dict(explained))
    first, last = stocktake_span(explained)
    length = explained["timeline"]["length_us"] / 1e6
    page.ask(css("#timeline") + ".scrollIntoView({block: 'center'})")
    box = page.ask(css("#timeline canvas") + ".getBoundingClientRect()")
    left, room = box["x"] + 210, box["width"] - 218
    page.browser.drag(*(left + room * (first + part * (last - first)) / length
                        for part in (0.2, 0.8)), box["y"] + 5)
    own = shares(page, "own")
    assert own["stocktake"] > 95 and "bread" not in own

    before = chosen_span(page)
    page.type(RIGHT * 2)
    assert chosen_span(page)[0] == pytest.approx(2 * before[1] - before[0], abs=0.03)
    assert "stocktake" not in shares(page, "own")
    page.type(ENTER + ESCAPE)
    assert shares(page, "own")["stocktake"] < 40


@pytest.fixture(scope="module")
def by_region():
    return stat("-e", "time,waits,regions", "--native", "--by", "thread,stack,detail,region",
                "--", stock.find("3.14").path, KITCHEN)


def test_endpoints_follow_the_findings_and_waits_and_c_frames_are_in_the_graph(show, by_region):
    page = show("report", dict(by_region))
    assert page.texts("main h3")[:3] == [
        "Wall time of all threads and tasks", "Findings, costliest first", "Wall time of regions"]
    assert [row[0] for row in page.rows("Wall time of regions")] == ["GET /bread", "GET /pizza"]
    assert "native code" in page.texts("#flame-legend span")
    page.click(saying("#measures button", "Waits"))
    page.click(css("#flame-search"))
    page.type("sleeping")
    assert seconds(page.texts("#matching .number")[0]) >= 0.045


def test_a_leak_opens_on_the_memory_that_its_line_holds(show, script):
    program = script("import time\nkept = []\ndef leak():\n    kept.append(bytes(1_000_000))\n"
                     "for _ in range(60):\n    leak()\n    time.sleep(0.05)\n")
    page = show("explain", "--", stock.find("3.14").path, program)
    page.click(f"{saying('.kind', 'memory_growth')}.nextSibling")
    assert page.texts("#measures [aria-pressed=true]") == ["Live memory"]
    assert page.texts("#panel .target .line") == ["4"]
    assert number(page.texts("#panel .target .bar")[1]) == pytest.approx(60, rel=0.3)  # MB


def test_a_file_that_was_edited_since_is_left_out(show, script):
    program = script("for n in range(5_000_000):\n    n * n\n")
    result = dict(stat("-e", "time", "--by", "stack", "--", stock.find("3.14").path, program))
    assert "    n * n" in show("report", result).texts(".code")

    program.write_text("for n in range(5_000_000):\n    n + n\n")
    page = show("report", result)
    page.click(css(".findings a"))
    assert page.ask(f"{every('.code')}.filter((one) => one.textContent.includes('n + n'))") == []
    assert "may not be the one that ran" in page.texts("#panel .note")[0]


def test_source_is_read_through_the_root_of_the_process(show, script):
    outer = script("for n in range(5_000_000):\n    n + n\n", "host/app.py")
    inner = script("for n in range(5_000_000):\n    n * n\n", "container/app.py")
    page = show("explain", "--", "unshare", "--mount", "sh", "-c",
                'mount --bind "$0" "$1" && exec "$2" "$1/app.py"',
                inner.parent, outer.parent, stock.find("3.14").path)
    code = page.texts(".code")
    assert "    n * n" in code and "    n + n" not in code
