"""A reverse proxy on loopback that forwards to the real API server, and fails on request."""

import asyncio
import contextlib
import ssl
import threading
import time
from typing import NamedTuple

import aiohttp
from aiohttp import web

from tenantbudget.sandbox.processes import free_port

_FORWARDED_HEADERS = ("Authorization", "Content-Type", "Accept")


class Call(NamedTuple):
    verb: str
    """watch, read or write."""
    path: str
    token: str

    def concerns(self, verb=None, resource=None):
        return verb in {None, self.verb} and resource in {None, *self.path.split("/")}


class Fault:
    """Acts on each call that it concerns. `hits` lists those, and `over` is set at its end."""

    def __init__(self, act, verb, resource):
        self.act, self.verb, self.resource = act, verb, resource
        self.hits = []
        self.began = time.monotonic()
        self.over = asyncio.Event()


class Proxy:
    def __init__(self, plane):
        self._plane = plane
        self._port = free_port()
        self.server = f"https://127.0.0.1:{self._port}"
        self.calls = []
        self._faults = []
        self._watches = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._run(self._session.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @contextlib.contextmanager
    def failing(self, act, verb=None, resource=None):
        """`act` is a function below. Of the faults that concern a call, the innermost acts."""
        fault = Fault(act, verb, resource)
        self._faults = [fault, *self._faults]
        try:
            yield fault
        finally:
            self._faults = [other for other in self._faults if other is not fault]
            self._loop.call_soon_threadsafe(fault.over.set)

    def drop_watches(self):
        """The open watches deliver nothing more, not even their end, as when a NAT forgets them."""
        self._watches.clear()

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self):
        folder = self._plane.folder
        trust = ssl.create_default_context(cafile=folder / "ca.crt")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust, limit=0), timeout=aiohttp.ClientTimeout()
        )
        identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        identity.load_cert_chain(folder / "server.crt", folder / "server.key")
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, ssl_context=identity).start()

    async def _handle(self, request):
        await request.read()
        reading = "watch" if "watch" in request.query else "read"
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        call = Call(reading if request.method == "GET" else "write", request.path, token)
        self.calls.append(call)
        for fault in self._faults:
            if call.concerns(fault.verb, fault.resource):
                fault.hits.append(call)
                return await fault.act(self, request, fault)
        return await self.forward(request)

    async def send(self, request, **query):
        headers = {
            key: request.headers[key] for key in _FORWARDED_HEADERS if key in request.headers
        }
        return await self._session.request(
            request.method,
            self._plane.server + request.path,
            params={**request.query, **query},
            headers=headers,
            data=await request.read() or None,
        )

    async def forward(self, request, **query):
        try:
            async with await self.send(request, **query) as answer:
                if "watch" in request.query and answer.ok:
                    return await self._stream(request, answer)
                body = await answer.read()
                return web.Response(
                    status=answer.status, body=body, content_type=answer.content_type
                )
        except aiohttp.ClientError:
            return _hang_up(request)

    async def _stream(self, request, answer):
        response = await _open_stream(request)
        self._watches.add(answer)
        async for chunk in answer.content.iter_any():
            if answer in self._watches:
                await response.write(chunk)
        if answer not in self._watches:
            await asyncio.Future()
        self._watches.discard(answer)
        return response


async def _open_stream(request):
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    await response.prepare(request)
    return response


def _hang_up(request):
    if request.transport:
        request.transport.abort()
    return web.Response()


def refuse(status):
    async def act(proxy, request, fault):
        headers = {"Retry-After": "1"} if status == 429 else {}
        return web.Response(status=status, text=f"the proxy says {status}", headers=headers)

    return act


async def let_through(proxy, request, fault):
    return await proxy.forward(request)


async def hold(proxy, request, fault):
    """Forwards the request once the fault is over, if the client still waits."""
    await fault.over.wait()
    return await proxy.forward(request)


async def lose_answer(proxy, request, fault):
    """The request has its effect, and then the connection breaks."""
    async with await proxy.send(request) as answer:
        await answer.read()
    return _hang_up(request)


async def swallow(proxy, request, fault):
    """A watch opens, and nothing ever comes."""
    await _open_stream(request)
    await asyncio.Future()


async def end_at_once(proxy, request, fault):
    return await _open_stream(request)


async def expire(proxy, request, fault):
    """Asks for a version from before the watch cache began, so the server itself answers 410."""
    return await proxy.forward(request, resourceVersion="1")
