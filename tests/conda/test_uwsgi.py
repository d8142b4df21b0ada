"""explain on uWSGI, whose workers are forked without CPython being told."""

import threading
import urllib.request

import pytest

from support.collector import Result, vmtally
from support.paths import BUILD

pytestmark = pytest.mark.bpf
PREFIX = BUILD / "conda/uwsgi"


@pytest.mark.parametrize("threads", [1, 2])
def test_the_applications_line_is_found(threads, script, spawn, tmp_path):
    app = script("""
        def application(environ, start_response):
            total = sum(range(500_000))
            start_response("200 OK", [])
            return [b"%d" % total]
    """)
    master = spawn(PREFIX / "bin/uwsgi", "--master", "--processes", 2, "--threads", threads,
                   "--http-socket", "127.0.0.1:0", "--wsgi-file", app, "--home", PREFIX,
                   "--disable-logging")
    port = next(line.split("127.0.0.1:")[1].split()[0]
                for line in iter(master.stderr.read, None) if "bound to TCP" in line)
    fetch, done = urllib.request.build_opener(urllib.request.ProxyHandler({})).open, []

    def load():
        while not done:
            fetch(f"http://127.0.0.1:{port}").read()
    fetch(f"http://127.0.0.1:{port}").read()
    client = threading.Thread(target=load)
    client.start()
    try:
        vmtally("explain", "-p", master.pid, "--children", "-d", 3, "-o", tmp_path / "found.json")
    finally:
        done.append(True)
        client.join()
    first = Result(tmp_path / "found.json")["findings"][0]
    assert (first["file"], first["line"]) == (str(app), 2) and first["share"] > 0.7
