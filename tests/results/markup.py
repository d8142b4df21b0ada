"""Reading HTML back."""

import base64
import json
import re
import zlib
from html.parser import HTMLParser


class Page(HTMLParser):
    """`tables` maps each section's title to its rows of cells; a cell is its text."""

    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.tables = {}
        self._rows = None
        self._text = ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag in ("summary", "td", "th"):
            self._text = ""
        elif tag == "tr":
            self._rows.append([])

    def handle_data(self, data):
        self._text += data

    def handle_endtag(self, tag):
        if tag == "summary":
            self._rows = self.tables[self._text] = []
        elif tag in ("td", "th"):
            self._rows[-1].append(self._text)

    def column(self, title, name):
        header, *rows = self.tables[title]
        return [row[header.index(name)] for row in rows]


class Packed(Page):
    """vmtally's page, whose tables are packed for its scripts to draw. `text` has every cell."""

    def __init__(self, html):
        super().__init__(html)
        packed = re.search(r'<script id="data"[^>]*>(.*?)</script>', html)[1]
        self.data = json.loads(zlib.decompress(base64.b64decode(packed)))
        texts = self.data["texts"]
        self.text = "\n".join(texts)
        self.changed_files = [texts[cell] for cell in self.data["changedFiles"]]
        for table in self.data["tables"]:
            columns = [[column["name"], *(texts[cell] for cell in column["cells"])]
                       for column in table["columns"]]
            self.tables.setdefault(table["title"], []).extend(map(list, zip(*columns)))
