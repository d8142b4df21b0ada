"""What a user sees on the page, and does there."""

import json

from support.process import wait_until

SEEN = "((one) => one.checkVisibility())"


def css(selector):
    return f"document.querySelector({json.dumps(selector)})"


def every(selector, within="document"):
    return f"[...{within}.querySelectorAll({json.dumps(selector)})].filter({SEEN})"


def saying(selector, text, within="document"):
    return f"{every(selector, within)}.find((one) => one.textContent === {json.dumps(str(text))})"


def section(title):
    return f"{saying('h3', title)}.closest('details')"


class Reader:
    def __init__(self, browser):
        self.browser = browser
        self.ask, self.click, self.type = browser.ask, browser.click, browser.type

    def texts(self, selector):
        return self.ask(f"{every(selector)}.map((one) => one.textContent)")

    def rows(self, title):
        """The rows on show in a section, as the texts of the cells on show."""
        return self.ask(f"{every('tbody tr', section(title))}.map("
                        f"(row) => [...row.cells].filter({SEEN}).map((cell) => cell.textContent))")

    def in_window(self, element):
        """Whether its middle can be seen, without scrolling and with nothing in front."""
        return self.ask(f"""((one) => {{
            const box = one.getBoundingClientRect();
            return one.contains(
              document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }})({element})""")

    def filter(self, query):
        """Types a new filter, and returns what the page says of its matches."""
        self.ask("document.activeElement.blur()")
        self.type("/" + query)
        return wait_until(
            lambda: next((text for text in self.texts("#matches") if f"“{query}”" in text), None),
            "the page has been filtered")

    def too_wide(self):
        """Opens every section, and gives those with a table that passes the window's edge."""
        self.ask("document.querySelectorAll('main details').forEach((one) => one.open = true)")
        wait_until(lambda: not self.ask("document.querySelector('tbody:empty')?.tagName"),
                   "the tables are drawn")
        return self.ask(f"""{every('table')}.filter((table) =>
            table.getBoundingClientRect().right > document.documentElement.clientWidth
        ).map((table) => table.closest('details').querySelector('h3').textContent)""")
