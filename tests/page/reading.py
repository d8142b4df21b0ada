"""What a user sees on the page, and does there."""

import json

from browser import ENTER, TAB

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


# WCAG's contrast between each element's text and all the backgrounds behind it.
LEAST_CONTRAST = f"""Math.min(...{every("main *, nav *")}
.filter((one) => one.textContent).map((one) => {{
  const parse = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const behind = (node) => {{
    const [r, g, b, alpha = 1] = parse(getComputedStyle(node).backgroundColor);
    return alpha === 1 ? [r, g, b] : behind(node.parentElement).map(
      (value, i) => value + ([r, g, b][i] - value) * alpha);
  }};
  const light = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) =>
    sum + weight * ((colour[i] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
  const ratio = light(parse(getComputedStyle(one).color)) / light(behind(one));
  return Math.max(ratio, 1 / ratio);
}}))"""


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

    def tab_to(self, element):
        """Reaches it in a few Tabs, and presses Enter."""
        for _ in range(5):
            self.type(TAB)
            if self.ask(f"document.activeElement === {element}"):
                return self.type(ENTER)
        raise AssertionError(f"five Tabs did not reach {element}")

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
        wait_until(lambda: not self.ask("document.querySelector('.chapter table:empty')?.tagName"),
                   "the tables are drawn")
        return self.ask(f"""{every('.chapter table')}.filter((table) =>
            table.getBoundingClientRect().right > document.documentElement.clientWidth
        ).map((table) => table.closest('details').querySelector('h3').textContent)""")
