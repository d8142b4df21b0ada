"""The same few endpoints in each framework. Each makes a class, which the tests count by region."""

import asyncio
import os
import sys
import time
import types

import vmtally

conversions = []


def work():
    type("Made", (), {})
    began = time.thread_time()
    while time.thread_time() - began < 0.03:
        sum(range(1000))
    return str(len(conversions))


def stream():
    time.sleep(0.11)
    yield work()


def flask():
    from flask import Blueprint, Flask
    from werkzeug.middleware.proxy_fix import ProxyFix
    from werkzeug.routing import BaseConverter

    class Item(BaseConverter):
        def to_python(self, value):
            conversions.append(value)

    app, shop = Flask(__name__), Blueprint("shop", __name__)
    app.url_map.converters["item"] = Item
    shop.add_url_rule("/items/<item:item>", "item", lambda item: work())
    app.register_blueprint(shop, url_prefix="/shop")
    app.add_url_rule("/stream", "stream", stream)
    app.add_url_rule("/fail", "fail", lambda: 1 / 0)
    app.wsgi_app = vmtally.WSGIMiddleware(ProxyFix(app.wsgi_app))
    return app


def set_up_django(streamed):
    from django.conf import settings
    from django.conf.urls.i18n import i18n_patterns
    from django.http import HttpResponse, StreamingHttpResponse
    from django.urls import converters, include, path, re_path, register_converter

    class Item(converters.StringConverter):
        def to_python(self, value):
            conversions.append(value)

    register_converter(Item, "item")
    settings.configure(ROOT_URLCONF="urls", ALLOWED_HOSTS=["*"], SECRET_KEY=os.urandom(8).hex())
    sys.modules["urls"] = urls = types.ModuleType("urls")
    urls.urlpatterns = [
        path("shop/", include([path("items/<item:item>", lambda _, item: HttpResponse(work()))])),
        *i18n_patterns(path("stream", lambda _: StreamingHttpResponse(streamed())),
                       prefix_default_language=False),
        re_path("^fail", lambda _: 1 / 0)]


def django_wsgi():
    from django.core.wsgi import get_wsgi_application
    set_up_django(stream)
    return vmtally.WSGIMiddleware(get_wsgi_application())


def django_asgi():
    from django.core.asgi import get_asgi_application

    async def streamed():
        await asyncio.sleep(0.11)
        yield work()
    set_up_django(streamed)
    return vmtally.ASGIMiddleware(get_asgi_application())


def starlette():
    from starlette.applications import Starlette
    from starlette.responses import Response, StreamingResponse
    from starlette.routing import Mount, Route

    return vmtally.ASGIMiddleware(Starlette(routes=[
        Mount("/shop", routes=[Route("/items/{item}", lambda _: Response(work()))]),
        Route("/stream", lambda _: StreamingResponse(stream())),
        Route("/fail", lambda _: 1 / 0)]))


def fastapi():
    from fastapi import APIRouter, FastAPI, WebSocket
    from fastapi.responses import StreamingResponse

    app, shop = FastAPI(), APIRouter()
    shop.get("/items/{item}")(lambda item: work())
    app.include_router(shop, prefix="/shop")
    app.get("/stream")(lambda: StreamingResponse(stream()))
    app.get("/fail")(lambda: 1 / 0)

    @app.websocket("/rooms/{room}")
    async def room(socket: WebSocket):
        await socket.accept()
        await socket.send_text(work())
        await socket.close()
    app.add_middleware(vmtally.ASGIMiddleware)
    return app
