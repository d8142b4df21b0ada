"""No circles of includes: between files, between modules, or between the collector's folders.
Nor of calls, within a folder of the code that runs in the target."""

import graphlib
import re
from collections import defaultdict

import pytest

from support.paths import ROOT

SEARCHED = ["include", "collector", "bpf", "probes"]


def includes():
    """Each (file, included file) of the project's own, as paths from the root."""
    sources = {path for folder in SEARCHED for path in (ROOT / folder).rglob("*.[ch]")}
    for source in sources:
        for name in re.findall(r'^\s*#\s*include ["<](.+)[">]', source.read_text(), re.M):
            folders = [source.parent, *(ROOT / folder for folder in SEARCHED)]
            found = [path for folder in folders if (path := (folder / name).resolve()) in sources]
            if found:
                yield source.relative_to(ROOT), found[0].relative_to(ROOT)


def module(path):
    """A header and its source file are one."""
    return str(path.with_suffix(""))


def folder(path):
    return "/".join(path.parent.parts[:2]) if path.parts[0] == "collector" else path.parts[0]


def circle(edges, unit):
    graph = defaultdict(set)
    for source, target in edges:
        if unit(source) != unit(target):
            graph[unit(source)].add(unit(target))
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize("unit", [str, module, folder])
def test_there_is_no_circle(unit):
    edges = list(includes())
    assert circle(edges, unit) is None

    source, target = next(edge for edge in edges if unit(edge[0]) != unit(edge[1]))
    assert circle([*edges, (target, source)], unit), "one include the other way must be noticed"


def calls(part):
    """Each (file, file that defines a function that it names) under one folder."""
    texts = {path.relative_to(ROOT): re.sub(r"//.*|/\*(?s:.*?)\*/|^extern [^;{]*;", "",
                                            path.read_text(), flags=re.M)
             for path in (ROOT / "probes" / part).rglob("*.[ch]")}
    definition = re.compile(r"^(?!__)((?:\w[^\n(){};]*\s\**)?)(\w+)\([^;{}]*\)\n\{", re.M)
    homes = {name: path for path, text in texts.items()
             for kind, name in definition.findall(text) if "static" not in kind}
    for path, text in texts.items():
        bodies = "".join(re.findall(r"^[ #].*", text, re.M))
        yield from ((path, homes[name]) for name in set(re.findall(r"\w+", bodies)) & set(homes))


@pytest.mark.parametrize("part", ["vm", "agent", "runtime", "python"])
def test_no_calls_go_in_a_circle(part):
    edges = list(calls(part))
    assert circle(edges, module) is None

    source, target = next(edge for edge in edges if module(edge[0]) != module(edge[1]))
    assert circle([*edges, (target, source)], module), "one call the other way must be noticed"
