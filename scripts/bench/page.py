"""How large the HTML page of `explain` is, and how soon Chromium has drawn it."""

import http.client
import importlib
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from .collector import Figure
from .modes import COLLECTOR, ENVIRONMENT, EXTENSIONS, PROBED, ROOT, BenchError, Command, run

SHOP = ROOT / "tests/conda/service/shop.py"
CLIENTS = 8
OPENINGS = 5
DOCUTILS = """
import paired_target, time
work = paired_target.load("docutils")
while time.process_time() < 4:
    work()
"""
WHEN_READY = """document.body.classList.contains("ready") && performance.now()"""


def explain_docutils(page: Path) -> None:
    run([COLLECTOR, "explain", "-o", page, "--", PROBED, "-c", DOCUTILS],
        PYTHONPATH=str(Path(__file__).parent))


def ask_until(done: threading.Event, port: int) -> None:
    while not done.is_set():
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/")
            if connection.getresponse().status != 200:
                raise BenchError("the service failed a request")


def explain_service(page: Path) -> None:
    """Django under gunicorn, with every thread busy."""
    variables = {"PYTHONPATH": f"{SHOP.parent}:{EXTENSIONS}", "DATABASE": f"{page}.db"}
    command: Command = [PROBED, "-m", "gunicorn", "-w2", "--threads=4", "-b127.0.0.1:0",
                        "--no-control-socket", "shop:application"]
    done = threading.Event()
    run([PROBED, SHOP], **variables)
    with subprocess.Popen(command, env=ENVIRONMENT | variables, stderr=subprocess.PIPE,
                          text=True) as master, ThreadPoolExecutor(CLIENTS) as pool:
        try:
            assert master.stderr
            port = next(int(line.split("127.0.0.1:")[1].split()[0])
                        for line in master.stderr if "Listening at" in line)
            clients = [pool.submit(ask_until, done, port) for _ in range(CLIENTS)]
            run([COLLECTOR, "explain", "-p", str(master.pid), "--children", "-d", "60", "-o", page])
            done.set()
            for client in clients:
                client.result()
        finally:
            done.set()
            master.terminate()


def seconds_to_ready(page: Path) -> float:
    """From the start of the navigation to the first frame with the findings and the graph."""
    sys.path += [str(ROOT / "tests"), str(ROOT / "tests/page")]
    times = []
    with closing(importlib.import_module("browser").Browser("chromium", page.parent)) as browser:
        browser.resize(1280)
        for _ in range(OPENINGS):
            browser.visit("about:blank")
            browser.visit(page.as_uri())
            times.append(float(browser.wait_for(WHEN_READY)) / 1000)
    return statistics.median(times)


def figures() -> Iterator[Figure]:
    for title, explain, megabytes in (("4 s of docutils", explain_docutils, 1.5),
                                      ("a minute of a loaded service", explain_service, 5)):
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "page.html")
            explain(page)
            yield Figure(f"{title}: size, MB", page.stat().st_size / 1e6, megabytes)
            yield Figure(f"{title}: ready, s", seconds_to_ready(page), 1)
