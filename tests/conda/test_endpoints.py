"""The middlewares in real frameworks under real servers, attached to while they run."""

import contextlib
import http.client
import re
import socket
from pathlib import Path

import pytest
import websocket

from support import stock
from support.collector import vmtally

pytestmark = pytest.mark.bpf

GUNICORN = "gunicorn --threads=2 --no-control-socket -b fd://{fd} endpoints:{name}()"
UVICORN = "uvicorn --factory --no-access-log --fd {fd} --loop {loop} endpoints:{name}"


@pytest.fixture(params=["patched", "stock"])
def serve(request, new_python, new_venv, spawn, cleanup):
    def start(command, **words):
        venv = new_venv(new_python() if request.param == "patched" else stock.find("3.13"))
        if request.param == "stock":
            vmtally("preload", venv)
        listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = spawn(venv, "-B", "-m", *command.format(fd=listener.fileno(), **words).split(),
                       env={"PYTHONPATH": Path(__file__).with_name("service")},
                       pass_fds=[listener.fileno()])
        return server.pid, listener.getsockname()[1]
    return start


def ask(port, path, method="GET"):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        client.request(method, path)
        response = client.getresponse()
        return response.status, response.read()


@pytest.mark.parametrize("name, command, loop, item", [
    ("flask", GUNICORN, None, "<item:item>"), ("django_wsgi", GUNICORN, None, "<item:item>"),
    ("django_asgi", UVICORN, "asyncio", "<item:item>"), ("starlette", UVICORN, "asyncio", "{item}"),
    ("fastapi", UVICORN, "uvloop", "{item}")], ids=lambda value: str(value).split()[0])
def test_each_request_is_in_the_region_of_its_route(serve, attach, name, command, loop, item):
    pid, port = serve(command, name=name, loop=loop)
    assert ask(port, "/stream")[0] == 200
    collector = attach("-p", pid, "--children", "-e", "regions,classes,time", "--rate", 997,
                       "--by", "region,function")
    ask(port, "/nothing", "BREW" if command == GUNICORN else "PUT")
    answers = [ask(port, f"/shop/items/{number}") for number in range(3)]
    statuses = [ask(port, path)[0] for path in ("/stream", "/fail", "/no/1", "/no/2")]
    worked = {f"GET /shop/items/{item}": 3, "GET /stream": 1}
    if name == "fastapi":
        with contextlib.closing(websocket.create_connection(
                f"ws://127.0.0.1:{port}/rooms/7", http_no_proxy=["127.0.0.1"])) as room:
            room.recv()
        worked["WEBSOCKET /rooms/{room}"] = 1
    ask(port, "/fail")  # by its answer, the others have ended
    result = collector.stop()

    assert "hook_changed" not in [one["code"] for one in result["problems"]]
    assert statuses == [200, 500, 404, 404]
    # The program's converter has run once for each request.
    assert re.findall(rb"\d", answers[-1][1]) == [b"3" if "<" in item else b"0"]
    assert result.rows("region.entries", "region") == {
        **worked, "GET /fail": 2, "GET [no route]": 2,
        f"{'OTHER' if command == GUNICORN else 'PUT'} [no route]": 1}
    made, sampled = ({region: count for (region, function), count
                      in result.rows(counter, "region", "function").items() if function == "work"}
                     for counter in ("class.created", "time.cpu_ns"))
    assert made == worked and sampled.keys() == worked.keys()
    assert result.rows("region.wall_ns", "region")["GET /stream"] > 140e6
