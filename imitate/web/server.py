"""A server for one page, which only the holder of its link can reach, from this machine.

Everything lives under /TOKEN/, so pages use relative addresses and need no cookie. A cookie would
also be sent to every other port of this host.
"""

import asyncio
import secrets
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from imitate.core.loopback import LOOPBACK, listen

STATIC = Path(__file__).with_name("static")
LOCAL_NAMES = {LOOPBACK, "localhost", "[::1]"}
LARGEST_MESSAGE = 4096
SEAT_TAKEN = 4000
"""The code with which a WebSocket is closed when another client has the seat."""
PING_SECONDS = 5.0
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@contextmanager
def serving(page: str, routes: Iterable[web.RouteDef], port: int = 0) -> Iterator[str]:
    """Serve the file `page` of static/, and `routes` beside it, from a thread. Yields the link.

    Port 0 takes any that is free.
    """
    token = secrets.token_urlsafe(16)

    async def index(_: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / page)

    site = web.Application()
    site.add_routes([web.get("/", index), web.static("/static", STATIC), *routes])
    root = web.Application(middlewares=[_guard(token)], client_max_size=LARGEST_MESSAGE)
    root.add_subapp(f"/{token}", site)
    root.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(root, access_log=None, shutdown_timeout=0.5)

    with ExitStack() as held:
        listener = held.enter_context(listen(port, "Give another --port, or leave it out."))
        loop = held.enter_context(_background_loop())
        asyncio.run_coroutine_threadsafe(runner.setup(), loop).result()
        held.callback(lambda: asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result())
        asyncio.run_coroutine_threadsafe(web.SockSite(runner, listener).start(), loop).result()
        yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"


def one_seat(path: str, talk: Callable[[web.WebSocketResponse], Awaitable[None]]) -> web.RouteDef:
    """A WebSocket that `talk` holds with one client at a time."""
    seat = asyncio.Lock()

    async def connect(request: web.Request) -> web.WebSocketResponse:
        client = web.WebSocketResponse(
            max_msg_size=LARGEST_MESSAGE, heartbeat=PING_SECONDS, compress=False
        )
        await client.prepare(request)
        if seat.locked():
            await client.close(code=SEAT_TAKEN)
        else:
            async with seat:
                await talk(client)
        return client

    return web.get(path, connect)


def _guard(token: str) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another name means DNS rebinding. Any port will do, since a tunnel may change it.
        host = request.headers.get(hdrs.HOST, "")
        if not {host, host.rpartition(":")[0]} & LOCAL_NAMES:
            raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
        origin = request.headers.get(hdrs.ORIGIN)
        only_reads = request.method == hdrs.METH_GET and hdrs.UPGRADE not in request.headers
        if origin != f"http://{host}" and not (origin is None and only_reads):
            raise web.HTTPForbidden(text="Only this server's own page may ask for that.")
        given = request.raw_path.removeprefix("/").partition("/")[0]
        if not (given.isascii() and secrets.compare_digest(given, token)):
            raise web.HTTPForbidden(text="Open the whole link that the command printed.")
        if request.path == f"/{token}":
            raise web.HTTPFound(f"/{token}/")
        return await handler(request)

    return guard


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


@contextmanager
def _background_loop() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="web", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
