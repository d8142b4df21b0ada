"""Regular expressions, JSON and string formatting over a web server's log."""

import collections
import json
import re
import textwrap

ENTRY = re.compile(r'(?P<user>\w+) \[(?P<time>[\d:]+)\] "(?P<verb>[A-Z]+) (?P<path>\S+)" (\d+)')
NUMBER = re.compile(r"\d+")
PAGES = ("/", "/cart/items", "/search?q=crème", "/orders", "/static/app.js")


def log_lines(count):
    return [
        f'user{line % 23} [{line // 60 % 24:02}:{line % 60:02}] '
        f'"{"POST" if line % 7 == 0 else "GET"} {PAGES[line % 5]}/{line % 11}" {line * 37 % 5000}'
        for line in range(count)
    ]


def summarize(lines):
    sizes = collections.Counter()
    entries = []
    for line in lines:
        match = ENTRY.match(line)
        entry = match.groupdict()
        entry["path"] = NUMBER.sub(lambda digits: "#" * len(digits[0]), entry["path"])
        sizes[entry["path"].partition("?")[0]] += int(match[5])
        entries.append(entry)
    return {"entries": entries, "largest": sizes.most_common(8)}


def run(scale):
    length = 0
    for _ in range(scale):
        summary = json.loads(json.dumps(summarize(log_lines(400))))
        prose = " ".join("%s fetched %s." % (each["user"].title(), each["path"])
                         for each in summary["entries"][:100])
        length += len(textwrap.fill(prose, 60)) + len(json.dumps(summary["largest"], indent=2))
    return length
