"""Results to read: a kept one, made-up ones, and the names that trouble output formats."""

import json
from collections import Counter
from pathlib import Path

from support.collector import vmtally

VERSION1 = Path(__file__).with_name("version1.json")

TEXT_FORMATS = ["text", "json", "csv", "markdown", "html", "pystats", "prometheus", "folded"]
FORMATS = [*TEXT_FORMATS, "pprof"]

FRAME_FIELDS = "file", "function", "first_line", "line"

AWKWARD_NAMES = [
    "<script>document.title='run'</script><img src=x>",
    "</td></table></details>&amp;",
    "a|b\\|c `d` **e** _f_ [g](h) ![i](j) ~~k~~ $l$",
    "www.example.com https://example.com me@example.com",
    '=HYPERLINK("x","y")',
    "+1", "-1", "@SUM(A1)", " =1+1",
    'comma, "quote"; back\\slash',
    "{{tables}}",
    "größe_名前_\U0001f40d",
]

# What a name holds, and how every format but JSON spells it.
UNPRINTABLE_NAMES = {
    "\x1b[2J\x1b]0;title\x07": "\\x1b[2J\\x1b]0;title\\x07",
    "two\nlines\r\ttab": "two\\x0alines\\x0d\\x09tab",
    "\x9b31m\u202eturned": "\\u009b31m\\u202eturned",
}


def made_up(counts, rows=(), **members):
    """A result with these counts, and rows given as (key, counts)."""
    names = {"pid": "process", "tid": "thread", "first_line": "function", "file": None,
             "function": None}
    by = {names.get(field, field) for key, _ in rows for field in key} - {None}
    return {
        "format": "vmtally", "version": 1, "selected": ["all"], "seconds": 1.0, "processes": 1,
        "interpreters": [{"path": "/bin/python3", "version": "3.13.5", "build_id": "ab"}],
        "counts": counts, "by": sorted(by),
        "rows": [{"key": key, "counts": cells} for key, cells in rows],
    } | members


def at(path, function, line, **more):
    return {"file": str(path), "function": function, "line": line} | more


def counted(rows, rest=(), **members):
    """A result whose totals are those of its rows, and the `rest`."""
    totals = Counter(dict(rest))
    for _, counts in rows:
        totals.update(counts)
    return made_up(dict(totals), rows, **members)


def frame(name, line=None, file="app.py", first_line=1):
    return file, name, first_line, line or first_line + 1


def stacked(rows, rest=(), **members):
    """A result by stack. A row is (frames, counts), or (frames, counts, other fields of its key).

    The totals are those of the rows, and the `rest`.
    """
    frames, stacks, keyed, counts = {}, {}, [], Counter(dict(rest))
    for path, cells, *others in rows:
        stack = None
        for one in path:
            stack = stacks.setdefault((frames.setdefault(one, len(frames)), stack), len(stacks))
        keyed.append(({"stack": stack} | dict(*others), cells))
        counts.update(cells)
    return made_up(dict(counts), keyed, version=2, stacks=list(stacks),
                   frames=[dict(zip((*FRAME_FIELDS, "kind"), one))
                           for one in frames]) | members


def frames_of(result, stack):
    """The frames of one of a result's stacks, outermost first."""
    path = []
    while stack is not None:
        number, stack = result["stacks"][stack]
        path.append(tuple(result["frames"][number][field] for field in FRAME_FIELDS))
    return tuple(reversed(path))


def function(name, first_line=1, file="app.py"):
    return {"file": file, "function": name, "first_line": first_line}


def named(names):
    """A result with one row for each name, as its function's and its file's."""
    return made_up(
        {"event.py_start": len(names)},
        [(function(name, file=name), {"event.py_start": 1}) for name in names])


def report(*arguments, **options):
    return json.loads(vmtally("report", "-f", "json", *arguments, **options).stdout)


def refusal(*arguments, status=1, **options):
    """The one line with which vmtally refuses to do this."""
    done = vmtally(*arguments, status=status, **options)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


def table(text, title):
    """The lines of one table of a text result, below its header, as lists of words."""
    (block,) = [block for block in text.split("\n\n") if block.splitlines()[0] == title]
    return [line.split() for line in block.splitlines()[2:]]
