"""WSGIMiddleware and ASGIMiddleware around plain applications. tests/conda has the frameworks."""

import pytest

from support.collector import stat
from support.process import run

PRELUDE = """
    import asyncio, io, os, vmtally, wsgiref.util
    def figures():
        counts = vmtally.counts()
        left = sum(count for name, count in counts.items() if "er_1" in name)
        return counts.get("region.entries", 0), left
"""


def test_a_wsgi_request_lasts_until_its_body_is_closed(python, script):
    run(python, script(PRELUDE + """
    closed = []
    def stream():
        try: yield b"a"; yield b"b"
        finally: closed.append(True)
    def serve(body, **environ):
        return vmtally.WSGIMiddleware(lambda *_: body())(environ, None)
    plain = stream()
    assert serve(lambda: plain) is plain and figures() == (0, 0)

    vmtally.start("regions")
    body = serve(stream)
    assert next(iter(body)) == b"a" and figures() == (1, 0)
    body.close()
    assert closed and figures() == (1, 1)
    body.close()
    assert figures() == (1, 1)

    file = io.BytesIO()
    for number, whole in enumerate([[b"a"], file, wsgiref.util.FileWrapper(file), None], 2):
        assert serve(lambda: whole, **{"wsgi.file_wrapper": wsgiref.util.FileWrapper}) is whole
        assert figures() == (number, number)
    try: serve(lambda: 1 / 0)
    except ZeroDivisionError: assert figures() == (6, 6)
    else: assert False
    os.environ["VMTALLY_REGION"] = "a test of the gate"
    assert serve(lambda: plain) is plain and figures() == (6, 6)
    """))


def test_an_asgi_request_lasts_until_its_response_is_sent(python, script):
    run(python, script(PRELUDE + """
    sent, seen = [], []
    async def send(message): sent.append(message)
    async def respond(scope, receive, send):
        for more in True, False:
            await send({"type": "http.response.body", "more_body": more})
            seen.append(figures())
    async def wait(scope, receive, send): await asyncio.Event().wait()
    async def same(scope, receive, own_send): return own_send is send
    def serve(app, kind): return vmtally.ASGIMiddleware(app)({"type": kind}, None, send)
    async def main():
        assert await serve(same, "http")
        vmtally.start("regions")
        assert await serve(same, "lifespan") and figures() == (0, 0)
        await serve(respond, "http")
        assert seen == [(1, 0), (1, 1)] and figures() == (1, 1) and len(sent) == 2
        task = asyncio.create_task(serve(wait, "websocket"))
        await asyncio.sleep(0)
        assert figures() == (2, 1)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and figures() == (2, 2)
    asyncio.run(main())
    """))


@pytest.mark.bpf
def test_names_are_few_whatever_clients_send(python, script):
    result = stat("-e", "region.entries", "--by", "region", "--", python, script(PRELUDE + """
    app = vmtally.WSGIMiddleware(lambda *_: [], route=lambda environ: environ["PATH_INFO"])
    app({"REQUEST_METHOD": "GET"}, None)
    app({"REQUEST_METHOD": "BREW", "PATH_INFO": None}, None)
    for number in [*range(2100), 0]:
        app({"REQUEST_METHOD": "GET", "PATH_INFO": f"/{number}"}, None)
    vmtally.WSGIMiddleware(lambda *_: [])({"REQUEST_METHOD": "PUT", "PATH_INFO": "/1"}, None)
    """))
    assert result.rows("region.entries", "region") == {
        **{f"GET /{number}": 1 for number in range(1999)}, "GET /0": 2, "GET [more routes]": 101,
        "GET [unknown route]": 1, "OTHER [no route]": 1, "PUT [unknown route]": 1}
