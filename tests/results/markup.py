"""Reading HTML back."""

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
