import itertools
import json

import pytest
from browser import Browser
from reading import Reader

from support.collector import vmtally


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    """Chromium prefers the light theme and Firefox the dark one, so that both are seen."""
    name = request.param
    started = Browser(name, tmp_path_factory.mktemp(name), dark=name == "firefox")
    yield started
    started.close()


@pytest.fixture
def show(browser, tmp_path):
    """show("report", result, ...) opens the page of a command. A dict stands for its file."""
    paths = (tmp_path / f"file-{number}" for number in itertools.count())

    def save(result):
        path = next(paths).with_suffix(".json")
        path.write_text(json.dumps(result))
        return path

    def open_page(*words, width=1280, status=0):
        path = next(paths).with_suffix(".html")
        command, *rest = (save(word) if isinstance(word, dict) else word for word in words)
        vmtally(command, "-o", path, *rest, status=status)
        browser.resize(width)
        browser.visit(path.as_uri())
        browser.wait_for("document.querySelector('.ready, #matches + .failed') !== null")
        return Reader(browser)

    browser.errors.clear()
    yield open_page
    assert browser.errors == []
