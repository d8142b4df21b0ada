"""Driving Chromium and Firefox as a user does, over WebDriver BiDi, which both speak.

Neither can resolve a name, so they reach no network even of their own accord.
"""

import base64
import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess

import websocket

from support.process import TIMEOUT, Child, wait_until

CHROMIUM_OPTIONS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND", *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}

# WebDriver's codes for the keys that have no character.
TAB, ENTER, ESCAPE, LEFT, UP, RIGHT, DOWN = "\ue004\ue006\ue00c\ue012\ue013\ue014\ue015"


class Browser:
    """One tab. `dark` is the colour scheme that the user prefers."""

    def __init__(self, name, folder, dark=False):
        self._numbers = itertools.count()
        self.dark = dark
        self.errors = []
        with contextlib.ExitStack() as self._cleanup:
            address, capabilities = getattr(self, f"_start_{name}")(folder, dark)
            self._socket = websocket.create_connection(
                address, timeout=TIMEOUT, suppress_origin=True, http_no_proxy=["127.0.0.1"])
            self._cleanup.callback(self._socket.shutdown)
            self._call("session.new", capabilities={"alwaysMatch": capabilities})
            self._call("session.subscribe", events=["log.entryAdded"])
            self._tab = self._call("browsingContext.create", type="tab")["context"]
            self._cleanup = self._cleanup.pop_all()

    def _spawn(self, folder, announcement, *command):
        """Starts a server, and returns the port that it announces."""
        log = folder / "log"
        with log.open("w") as stream:
            self._cleanup.enter_context(Child(
                *command, env={"HOME": folder, "TMPDIR": folder},
                stdout=subprocess.PIPE, stderr=stream))
        return wait_until(lambda: re.search(announcement, log.read_text()), "it listens")[1]

    def _start_chromium(self, folder, dark):
        port = self._spawn(folder, r"successfully on port (\d+)\.",
                           "sh", "-c", "exec chromedriver --port=0 >&2")
        options = [*CHROMIUM_OPTIONS, f"--user-data-dir={folder / 'profile'}",
                   f"--blink-settings=preferredColorScheme={0 if dark else 1}"]
        return f"ws://127.0.0.1:{port}/session", {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": options}}

    def _start_firefox(self, folder, dark):
        settings = FIREFOX_SETTINGS | {
            "layout.css.prefers-color-scheme.content-override": 0 if dark else 1}
        (folder / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items()))
        port = self._spawn(folder, r"BiDi listening on ws://127.0.0.1:(\d+)\n", "firefox-esr",
                           "--headless", "--no-remote", "--profile", folder,
                           "--remote-debugging-port", "0")
        return f"ws://127.0.0.1:{port}/session", {}

    def close(self):
        self._cleanup.close()

    def _call(self, method, **parameters):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            if message.get("params", {}).get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert "error" not in message, message
        return message["result"]

    def resize(self, width, height=800):
        self._call("browsingContext.setViewport", context=self._tab,
                   viewport={"width": width, "height": height})

    def visit(self, address):
        self._call("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def back(self):
        self._call("browsingContext.traverseHistory", context=self._tab, delta=-1)
        wait_until(self._shows_a_page, "the browser has gone back")

    def _shows_a_page(self):
        """Going back does not wait, and between two pages no script can run."""
        with contextlib.suppress(AssertionError):
            return self.ask("document.querySelector('.ready') !== null")

    def screenshot(self):
        return base64.b64decode(
            self._call("browsingContext.captureScreenshot", context=self._tab)["data"])

    def ask(self, expression):
        """The value of a JavaScript expression, after the next frame has been drawn."""
        done = self._call(
            "script.evaluate", target={"context": self._tab}, awaitPromise=True, expression=(
                "new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)))"
                f".then(() => JSON.stringify(({expression}) ?? null))"))
        assert done["type"] == "success", done["exceptionDetails"]["text"]
        return json.loads(done["result"]["value"])

    def wait_for(self, expression):
        return wait_until(lambda: self.ask(expression), expression)

    def _perform(self, **source):
        self._call("input.performActions", context=self._tab, actions=[source])

    def type(self, keys):
        self._perform(type="key", id="keyboard", actions=[
            {"type": motion, "value": key} for key in keys for motion in ("keyDown", "keyUp")])

    def point(self, x, y, press=False, device="mouse"):
        presses = [{"type": motion, "button": 0} for motion in ("pointerDown", "pointerUp")]
        self._perform(type="pointer", id=device, parameters={"pointerType": device}, actions=[
            {"type": "pointerMove", "x": round(x), "y": round(y)}, *(presses if press else [])])

    def drag(self, start, end, y):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x in (start, end)]
        self._perform(type="pointer", id="mouse", actions=[
            moves[0], {"type": "pointerDown", "button": 0},
            moves[1], {"type": "pointerUp", "button": 0}])

    def click(self, element, device="mouse"):
        """Scrolls to the element that a JavaScript expression gives, and clicks what is there."""
        self.ask(f"({element}).scrollIntoView({{block: 'center'}})")
        box = self.ask(f"({element}).getClientRects()[0]")
        self.point(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, True, device)
