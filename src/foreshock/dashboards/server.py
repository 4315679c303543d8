"""The HTTP server: the desk page, its API, the metrics and the probes. Nothing here writes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from foreshock.alerts.wording import by_urgency
from foreshock.dashboards import api
from foreshock.dashboards.access import guard
from foreshock.dashboards.live import LiveDesk, LiveDesks
from foreshock.dashboards.metrics import Scrape
from foreshock.desk.web import Web
from foreshock.engine.runner import MonitorRunner
from foreshock.errors import DeskError

type Check = Callable[[], str | None]
"""Gives None if all is well, and otherwise the reason."""

_MOST_ROWS = 1000
_PAGE = Path(__file__).with_name("page")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
}


@asynccontextmanager
async def serve(
    live: LiveDesks, settings: Web, healthy: Check = lambda: None, ready: Check = lambda: None
) -> AsyncIterator[str]:
    """Yields the page's address. While ``ready`` objects, scores are not shown as current."""
    app = web.Application(middlewares=[guard(settings)])
    app.on_response_prepare.append(_add_headers)
    handlers = _Handlers(live, ready)
    app.add_routes(
        [
            web.get("/", _file(_PAGE / "index.html")),
            *(web.get(f"/page/{path.name}", _file(path)) for path in _PAGE.iterdir()),
            web.get("/api/v1/desks", handlers.desks),
            web.get("/api/v1/desks/{desk}", handlers.overview),
            web.get("/api/v1/desks/{desk}/alerts", handlers.alerts),
            web.get("/api/v1/desks/{desk}/monitors/{monitor}", handlers.scores),
            web.get("/api/v1/desks/{desk}/monitors/{monitor}/detail", handlers.detail),
            web.get("/metrics", handlers.metrics),
            web.get("/healthz", _probe(healthy)),
            web.get("/readyz", _probe(ready)),
        ]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise DeskError(
                f"cannot listen on {settings.host}:{settings.port} ({error.strerror}); "
                "choose another port with --port"
            ) from None
        host, port = runner.addresses[0][:2]
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()


class _Handlers:
    def __init__(self, live: LiveDesks, ready: Check) -> None:
        self._live = live
        self._ready = ready

    async def desks(self, _: web.Request) -> web.Response:
        return self._json({"desks": sorted(self._live.desks)})

    async def overview(self, request: web.Request) -> web.Response:
        return self._json(api.overview(self._desk(request)))

    async def alerts(self, request: web.Request) -> web.Response:
        return self._json({"alerts": api.encoded(by_urgency(self._desk(request).engine.firing()))})

    async def scores(self, request: web.Request) -> web.Response:
        return self._json(api.scores(self._runner(request), _MOST_ROWS))

    async def detail(self, request: web.Request) -> web.Response:
        runner = self._runner(request)
        key, metric = request.query.get("key", ""), request.query.get("metric")
        if key not in runner.board.table.row_of:
            raise _not_found(f"{runner.name} has no key {key!r}")
        if metric and metric not in runner.board.metrics:
            raise _not_found(f"{runner.name} has no metric {metric!r}")
        return self._json(
            api.detail(self._desk(request), runner, key, metric or runner.board.metrics[0])
        )

    async def metrics(self, _: web.Request) -> web.Response:
        scrape = Scrape(self._live, with_scores=self._ready() is None)
        text = await asyncio.to_thread(scrape.text)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    def _desk(self, request: web.Request) -> LiveDesk:
        name = request.match_info["desk"]
        if name not in self._live.desks:
            raise _not_found(f"this worker is not running a desk named {name!r}")
        return self._live.desks[name]

    def _runner(self, request: web.Request) -> MonitorRunner:
        runners, name = self._desk(request).engine.registry.runners, request.match_info["monitor"]
        if name not in runners:
            raise _not_found(f"this desk has no monitor named {name!r}")
        return runners[name]

    def _json(self, answer: api.Json) -> web.Response:
        # Monitors may put numpy's numbers in their explanations and notices.
        body = msgspec.json.encode(
            answer | {"problem": self._ready()}, enc_hook=lambda number: number.tolist()
        )
        return web.Response(body=body, content_type="application/json")


def _not_found(cause: str) -> web.HTTPNotFound:
    text = msgspec.json.encode({"error": cause}).decode()
    return web.HTTPNotFound(text=text, content_type="application/json")


def _file(path: Path) -> Handler:
    async def answer(_: web.Request) -> web.FileResponse:
        return web.FileResponse(path)

    return answer


def _probe(check: Check) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        problem = check()
        return web.Response(text=problem or "ok", status=503 if problem else 200)

    return answer


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
