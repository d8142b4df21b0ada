"""WSGIMiddleware and ASGIMiddleware. This text is built into the module `vmtally`.

A region needs its name before the application has chosen a route. So while requests are counted,
each is also looked up here, in the application's own table of routes.
"""

import os
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

from vmtally import _regions_are_watched, region

Request = Any  # a WSGI environ or an ASGI scope
Router = Callable[[Request], str | None]

METHODS = frozenset("CONNECT DELETE GET HEAD OPTIONS PATCH POST PUT QUERY TRACE WEBSOCKET".split())
NAMES_LIMIT = 2000
WRAPPERS_LIMIT = 100


def match_starlette(routes: Iterable[Any], scope: Request) -> str | None:
    wrong_method = None
    for route in routes:
        match, inner_scope = route.matches(scope)
        path: str = getattr(route, "path", "")
        if match.name == "PARTIAL":
            wrong_method = wrong_method or path
        elif match.name == "FULL":
            if not hasattr(route, "routes"):
                return path
            if not route.routes:
                return path + "/{path}"
            rest = match_starlette(route.routes, {**scope, **inner_scope})
            return rest and path + rest
    return wrong_method


def match_django(entries: Iterable[Any], path: str) -> str | None:
    """Unlike Django's resolve(), this calls no converter, since one may query the database."""
    for entry in entries:
        pattern, includes = entry.pattern, hasattr(entry, "url_patterns")
        if hasattr(pattern, "language_prefix"):
            # The request's language is not active yet.
            from_path = sys.modules["django.utils.translation"].get_language_from_path
            text, rest = "", path.partition("/")[2] if from_path("/" + path) else path
        elif match := pattern.regex.search(path):
            text, rest = str(pattern).removeprefix("^"), path[match.end():]
        else:
            continue
        if not includes:
            return text
        if (inner := match_django(entry.url_patterns, rest)) is not None:
            return text + inner
    return None


def route_in_django(request: Request) -> str | None:
    if "wsgi.version" in request:
        path = request.get("PATH_INFO", "").encode("latin-1").decode(errors="replace")
    else:
        path = request["path"].removeprefix(request.get("root_path", ""))
    entries = sys.modules["django.urls"].get_resolver().url_patterns
    route = match_django(entries, path.removeprefix("/"))
    return None if route is None else "/" + route


def without_conversions(urls: Any) -> Any:
    """A Werkzeug map that runs none of the program's converters, which may query the database."""
    converters = {name: type(name, (kind,), {"to_python": lambda self, value: value})
                  for name, kind in urls.converters.items()
                  if not kind.to_python.__module__.startswith("werkzeug.")}
    if not converters:
        return urls
    return type(urls)([rule.empty() for rule in urls.iter_rules()],
                      converters={**urls.converters, **converters},
                      default_subdomain=urls.default_subdomain, host_matching=urls.host_matching,
                      strict_slashes=urls.strict_slashes, merge_slashes=urls.merge_slashes)


def router_of_flask(app: Any) -> Router:
    urls = without_conversions(app.url_map)
    no_route = sys.modules["werkzeug.exceptions"].HTTPException

    def route(environ: Request) -> str | None:
        try:
            adapter = app.create_url_adapter(app.request_class(environ, populate_request=False))
            adapter.map = urls
            return str(adapter.match(return_rule=True)[0].rule)
        except no_route:
            return None
    return route


def find_router(app: Any, is_asgi: bool) -> Router:
    """Looks through other middleware for the framework. Raises LookupError if there is none."""
    for _ in range(WRAPPERS_LIMIT):
        app = getattr(app, "__self__", app)
        if is_asgi and hasattr(app, "routes"):
            return lambda scope: match_starlette(app.routes, scope)
        if not is_asgi and hasattr(app, "create_url_adapter"):
            return router_of_flask(app)
        inner = [getattr(app, name, None) for name in ("app", "application", "__wrapped__")]
        if not (app := next(filter(callable, inner), None)):
            break
    if "django.core.handlers.base" in sys.modules:
        return route_in_django
    raise LookupError


class Middleware:
    def __init__(self, app: Any, *, route: Router | None = None) -> None:
        self.app = app
        self._route = route
        self._names: set[str] = set()

    def _name(self, method: object, request: Request, is_asgi: bool) -> str:
        method = method if isinstance(method, str) and method in METHODS else "OTHER"
        try:
            self._route = self._route or find_router(self.app, is_asgi)
            name = f"{method} {self._route(request) or '[no route]'}"
        except Exception:  # the request must not fail for this
            return f"{method} [unknown route]"
        if name not in self._names and len(self._names) >= NAMES_LIMIT:
            return f"{method} [more routes]"
        self._names.add(name)
        return name


def is_in_gate() -> bool:
    """The requests that a test makes must stay in the test's region."""
    return "VMTALLY_REGION" in os.environ


class Body:
    """A response whose region stays open until the server closes it."""

    def __init__(self, body: Iterable[bytes], entered: region) -> None:
        self._body = body
        self._entered = entered

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._body)

    def __next__(self) -> bytes:
        return next(self._body)  # type: ignore[call-overload,no-any-return]

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_body"), name)

    def close(self) -> None:
        try:
            if hasattr(self._body, "close"):
                self._body.close()
        finally:
            self._entered.__exit__(None, None, None)


def must_stay_unwrapped(body: object, environ: Request) -> bool:
    """A server takes Content-Length from a list, and sends its own kind of file with sendfile()."""
    wrapper = environ.get("wsgi.file_wrapper")
    return (hasattr(type(body), "__len__") or hasattr(type(body), "fileno")
            or isinstance(wrapper, type) and isinstance(body, wrapper))


class WSGIMiddleware(Middleware):
    """Makes each request a region, named by its method and route."""
    __module__ = "vmtally"

    def __call__(self, environ: Request, start_response: Any) -> Any:
        if not _regions_are_watched() or is_in_gate():
            return self.app(environ, start_response)
        # Under gevent, requests share a thread and each has a context.
        entered = region(self._name(environ.get("REQUEST_METHOD"), environ, False), per_task=True)
        entered.__enter__()
        body = None
        try:
            body = self.app(environ, start_response)
            if isinstance(body, Iterable) and not must_stay_unwrapped(body, environ):
                body = Body(body, entered)
            return body
        finally:
            if not (isinstance(body, Body) and body._entered is entered):
                entered.__exit__(None, None, None)


class ASGIMiddleware(Middleware):
    """Makes each request and each websocket a region, named by its method and route."""
    __module__ = "vmtally"

    async def __call__(self, scope: Request, receive: Any,
                       send: Callable[[Any], Awaitable[None]]) -> Any:
        if (not _regions_are_watched() or scope.get("type") not in ("http", "websocket")
                or is_in_gate()):
            return await self.app(scope, receive, send)
        entered = region(self._name(scope.get("method", "WEBSOCKET"), scope, True), per_task=True)

        # Background tasks run after the response, and the client does not wait for them.
        async def send_and_leave(message: Any) -> None:
            await send(message)
            if message.get("type") == "http.response.body" and not message.get("more_body"):
                entered.__exit__(None, None, None)

        with entered:
            return await self.app(scope, receive, send_and_leave)
