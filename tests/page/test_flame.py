"""The flame graph, the differential one, and the panel beside them."""

import random

from browser import DOWN, ENTER, ESCAPE, LEFT, RIGHT, UP
from reading import css, saying
from results.samples import AWKWARD_NAMES, UNPRINTABLE_NAMES, made_up

ROW_HEIGHT = 20
CANVAS = css("#flame canvas")
STARTS = "event.py_start"


def stacked(rows, file="app.py", **members):
    """A result from {stack: counts}. A stack is "main parse:7", or a tuple of such frames."""
    frames, stacks, totals, listed = {}, {}, {}, []
    for names, counts in rows.items():
        stack = None
        for name in names.split() if isinstance(names, str) else names:
            stack = stacks.setdefault((frames.setdefault(name, len(frames)), stack), len(stacks))
        counts = counts if isinstance(counts, dict) else {STARTS: counts}
        listed.append(({"stack": stack}, counts))
        for counter, count in counts.items():
            totals[counter] = totals.get(counter, 0) + count

    def frame(name):
        function, _, line = name.rpartition(":") if name[-2:-1] == ":" else (name, "", "2")
        return {"file": str(file), "function": function, "first_line": 1, "line": int(line)}

    return made_up(totals, listed, version=2, frames=list(map(frame, frames)),
                   stacks=list(stacks), **members)


SHOP = {"main": 100, "main:3 parse": 200, "main:4 parse": 100, "main parse parse": 200,
        "main parse scan": 100, "main render": 50, "main render scan": 250}


def point(page, share, depth, **how):
    """Points at the box that lies at a share of the graph's width."""
    page.ask(CANVAS + ".scrollIntoView({block: 'nearest'})")
    box = page.ask(CANVAS + ".getBoundingClientRect()")
    x, y = box["x"] + share * box["width"], box["y"] + (depth + 0.5) * ROW_HEIGHT
    page.browser.point(x, y, **how)
    return details(page)


def details(page):
    return tuple(page.texts("#flame-name, #flame-figures"))


def listed(page, box):
    """A list of the panel, as pairs of a function and its share."""
    return list(zip(page.texts(f"#{box} a"), page.texts(f"#{box} .bar")))


def colour(page, share, depth):
    return page.ask(f"""((canvas) => [...canvas.getContext("2d").getImageData(
        {share} * canvas.width, {depth * ROW_HEIGHT + 16}, 1, 1).data])({CANVAS})""")


def choose(page, menu, keys):
    page.ask(css(menu) + ".focus()")
    page.type(keys)


def test_boxes_are_as_wide_as_their_totals_and_a_click_zooms(show):
    page = show("report", stacked(SHOP), width=800)
    assert page.in_window(CANVAS)
    assert point(page, 0.59, 2) == ("parse", "total 600 (60.0%) · self 300 (30.0%)")
    assert point(page, 0.61, 2) == ("render", "total 300 (30.0%) · self 50 (5.0%)")
    assert colour(page, 0.89, 2)[3] == 255 and colour(page, 0.91, 2)[3] == 0

    point(page, 0.7, 2, press=True)
    assert point(page, 0.82, 3) == ("scan", "total 250 (25.0%) · self 250 (25.0%)")
    assert colour(page, 0.82, 3)[3] == 255 and colour(page, 0.85, 3)[3] == 0
    page.click(saying("button", "Zoom out"))
    assert point(page, 0.1, 2, press=True, device="touch")[0] == "parse"
    assert point(page, 0.9, 2)[0] == "parse"


def test_the_keyboard_moves_zooms_and_searches(show):
    page = show("report", stacked(SHOP))
    page.click(css("#contents summary"))
    page.click(saying("nav span", "Functions and their callers"))
    for keys, name in ((DOWN * 2, "parse"), (RIGHT, "render"), (RIGHT, "render"), (DOWN, "scan"),
                       (LEFT + UP, "parse"), (RIGHT + ENTER, "render")):
        page.type(keys)
        assert details(page)[0] == name
    assert colour(page, 0.99, 2)[3] == 255
    page.type(ESCAPE)
    assert details(page) == ("all", "total 1,000 (100.0%)") and colour(page, 0.99, 2)[3] == 0

    plain = colour(page, 0.8, 3)
    page.type("sSCAN")
    assert listed(page, "matching") == [("scan", "35.0%")]
    assert colour(page, 0.8, 3) != plain == colour(page, 0.8, 2)
    for key, total in ((ENTER, 250), ("n", 100), ("n", 250)):
        page.type(key)
        assert details(page)[1].startswith(f"total {total} ")
    page.type("sparse")
    assert listed(page, "matching") == [("parse", "60.0%")]  # its recursion counts once
    page.type("x")
    assert page.texts("#panel-name") == ["No match"]


def test_a_search_gives_each_function_its_own_share(show):
    page = show("report", stacked({"main get": 100, "main get_all get": 200, "main target": 700}))
    page.type("sget")
    assert listed(page, "matching") == [("get", "30.0%")]
    page.ask("document.activeElement.blur()")
    page.type("sge")
    assert listed(page, "matching") == [("target", "70.0%"), ("get", "30.0%"), ("get_all", "20.0%")]
    assert page.texts("#panel-figures") == ["together 1,000 (100.0%)"]


def test_a_function_has_its_callers_and_callees_and_the_graph_turns_over(show, browser):
    page = show("report", stacked(SHOP))
    page.click(saying("#busiest a", "scan"))
    assert listed(page, "callers") == [("render", "25.0%"), ("parse", "10.0%")]
    page.click(saying("#callers a", "parse"))
    assert listed(page, "callees") == [("parse", "20.0%"), ("scan", "10.0%")]
    browser.back()
    browser.wait_for(css("#panel-name") + ".textContent === 'scan'")

    page.click(saying("button", "Bottom-up"))
    assert [point(page, *at) for at in ((0.49, 1), (0.51, 1), (0.74, 2), (0.76, 2))] == [
        ("parse", "total 500 (50.0%)"), ("scan", "total 350 (35.0%)"),
        ("render", "total 250 (25.0%)"), ("parse", "total 100 (10.0%)")]


def test_libraries_fold_into_the_call_that_enters_them(show):
    result = stacked({"main dumps encode default": 60, "main dumps encode escape": 40})
    for frame in result["frames"]:
        if frame["function"] in ("dumps", "encode", "escape"):
            frame["file"] = "/usr/lib/python3.13/json/encoder.py"
    page = show("report", result)
    assert point(page, 0.5, 3)[0] == "encode"
    page.click(saying("button", "Fold libraries"))
    assert point(page, 0.5, 2) == ("dumps", "total 100 (100.0%) · self 40 (40.0%)")
    assert point(page, 0.5, 3)[0] == "default"


def test_it_switches_between_cpu_waits_wall_time_and_memory(show):
    result = stacked({"main compute": {"time.cpu_ns": 3 * 10**9},
                      "main ask": {"wait.ns": 10**9, "wait.count": 1},
                      "main churn": {"memory.allocated_bytes": 9 * 10**6},
                      "main cache": {"memory.allocated_bytes": 10**6, "memory.live_bytes": 10**6}})
    for row in result["rows"]:
        row["key"]["detail"] = "socket 127.0.0.1:5432" if "wait.ns" in row["counts"] else ""
    page = show("report", result | {"by": ["stack", "detail"]})
    for label, name, total in (("CPU", "compute", "3.00 s (100.0%)"),
                               ("Waits", "ask", "1.00 s (100.0%)"),
                               ("Wall time", "compute", "3.00 s (75.0%)"),
                               ("Memory", "churn", "9.0 MB (90.0%)"),
                               ("Live memory", "cache", "1.0 MB (100.0%)")):
        page.click(saying("#measures button", label))
        seen = point(page, 0.5, 2)
        assert seen[0] == name and seen[1].replace("~", "").startswith(f"total {total}")
    page.click(saying("#measures button", "Waits"))
    assert point(page, 0.5, 3)[0] == "waiting for a socket"


def test_the_counter_can_be_chosen_and_estimates_are_marked(show):
    result = stacked({
        "main slow": {"time.cpu_ns": 3_000_000_000, "bytecode.executed": 10},
        "main busy": {"time.cpu_ns": 1_000_000_000, "bytecode.executed": 990,
                      "spec.CALL.miss": 4, "spec.LOAD_ATTR.miss": 6, "miss.LOAD_ATTR_SLOT": 6},
    }, estimated=["time.cpu_ns"], samples=5000)
    result["counts"]["time.cpu_ns"] += 1_000_000_000
    page = show("report", result)
    assert page.ask(f"[...{css('#flame-counter')}.options].map((one) => one.text)") == [
        "time (estimated)", "bytecodes", "misses"]
    assert point(page, 0.5, 2) == (
        "slow", "total ~3.00 s (~60.0%) · self ~3.00 s (~60.0%)")
    assert page.texts("#flame-note") == [
        "These figures are estimated from samples. "
        "Not drawn, for lack of a stack: ~1.00 s (20.0% of the total)."]

    point(page, 0.5, 2, press=True)
    choose(page, "#flame-counter", "m")  # `slow` has no misses, so the zoom widens
    assert point(page, 0.99, 2) == ("busy", "total 10 (100.0%) · self 10 (100.0%)")
    assert page.texts("#flame-note") == [""]


def test_a_box_links_to_its_source(show, script):
    page = show("report", stacked({"main:9": 1}, file=script("def main():\n" + "    pass\n" * 8)))
    point(page, 0.5, 1, press=True)
    page.click(saying("#panel .caption a", "program.py:1"))
    assert page.texts(".target .code") == ["def main():"] and page.in_window(css(".target"))


def test_names_stay_text(show):
    names = [*AWKWARD_NAMES, "<!--<script>", *UNPRINTABLE_NAMES]
    page = show("report", stacked({tuple(names): 1}, file="</script><img src=x>"))
    page.ask(CANVAS + ".focus()")
    for name in names:
        page.type(DOWN)
        assert details(page)[0] == UNPRINTABLE_NAMES.get(name, name)
    assert page.ask("[document.title, document.images.length, document.scripts.length]") == [
        "vmtally report", 0, 2]


def test_a_diff_shows_what_grew_shrank_came_and_went(show):
    base = stacked({"main grew": 100, "main same": 150, "main gone": 200}, file="/a/app.py")
    head = stacked({"main grew": 300, "main same": 150, "main came": 100}, file="/b/app.py")
    prefixes = ["--strip-prefix", "/a", "--strip-prefix", "/b"]
    page = show("diff", base, head, *prefixes)
    for share, name, figures, sign in (
            (0.39, "grew", "total 100 → 300 (+200.0%)", 1),
            (0.69, "same", "total 150 (unchanged)", 0),
            (0.89, "gone", "total 200 → 0 (-100.0%)", -1),
            (0.99, "came", "total 0 → 100 (new)", 1)):
        seen = point(page, share, 2)
        assert seen[0] == name and seen[1].startswith(figures)
        red, _, blue, _ = colour(page, share, 2)
        assert (red > blue + 40) - (blue > red + 40) == sign
    choose(page, "#flame-widths", "h")
    assert [point(page, share, 2)[0] for share in (0.53, 0.56, 0.83)] == ["grew", "same", "came"]

    page = show("diff", base, head | {"seconds": 4.0}, *prefixes, "--per", "second")
    assert details(page) == ("all", "total 450 → 137.5 (-69.4%)")


def test_a_diff_opens_on_the_counter_that_failed_the_gate(show):
    base, head = (stacked({"main": {"bytecode.executed": 1000, "spec.CALL.miss": misses}})
                  for misses in (10, 20))
    page = show("diff", base, head, "--fail-over", "10", status=3)
    assert details(page) == ("all", "total 10 → 20 (+100.0%)")


def test_100000_stacks_and_the_deepest_recursion(show):
    chance = random.Random(1)
    result = stacked({f"f{i}": 1 for i in range(300)} | {"needle": 1, "deep": 1})
    stacks = result["stacks"] = [[301, None]] + [[301, i] for i in range(65_535)]
    stacks.append([0, None])
    known = set()
    while len(known) < 100_000:
        stack = (chance.randrange(300), chance.randrange(65_536, len(stacks)))
        if stack not in known:
            known.add(stack)
            stacks.append(stack)
    stacks.append([300, len(stacks) - 1])
    result["rows"] = [{"key": {"stack": i}, "counts": {STARTS: 99_998 if i == 65_535 else 1}}
                      for i in range(65_535, len(stacks))]
    result["counts"][STARTS] = 200_000

    page = show("report", result, "--top", "5")
    assert details(page) == ("all", "total 200,000 (100.0%)")
    page.type("sneedle" + ENTER)
    assert details(page) == ("needle", "total 1 (<0.1%) · self 1 (<0.1%)")
    page.type(ESCAPE)
    page.ask(css("#flame-view") + ".scrollTop = 1e9")
    assert point(page, 0.75, 10)[1] == "total 99,998 (50.0%) · self 0 (0.0%)"


def test_a_colour_says_whose_code_it_is(show):
    files = ["app.py", "/usr/lib/python3.13/copy.py", "/venv/lib/python3.13/site-packages/a.py",
             "/venv/bin/gunicorn"]
    result = stacked({"a": 103, "b": 102, "c": 101, "d": 100})
    for frame, file in zip(result["frames"], files):
        frame["file"] = file
    page = show("report", result)
    own, library, package, launcher = (tuple(colour(page, 0.2 + i / 4, 1)) for i in range(4))
    assert len({own, library, package}) == 3 and launcher == package


def test_native_frames_have_a_colour_and_tasks_a_shape(show):
    result = stacked({"python": 102, "native": 101, "task": 100})
    for frame in result["frames"]:
        frame["kind"] = frame["function"]
    page = show("report", result)
    python, native, task = (colour(page, share, 1) for share in (0.2, 0.5, 0.8))
    assert python == task != native
    corner = 3 / page.ask(CANVAS + ".width")
    assert colour(page, corner, 1)[3] == 255 and colour(page, 1 - corner, 1)[3] < 255
    assert page.texts("#flame-legend span") == ["your code", "native code", "suspended task"]
