"""`/healthz` and `/metrics`, which need no login."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from edge.plant.metrics import CONTENT_TYPE


async def health(request: Request) -> Response:
    status = request.app.state.console.poller.view.status
    state = status.state if status else "offline"
    return PlainTextResponse(f"{state}\n", 503 if state in ("fault", "offline") else 200)


async def metrics(request: Request) -> Response:
    return Response(request.app.state.console.metrics.text(), media_type=CONTENT_TYPE)


ROUTES = [Route("/healthz", health), Route("/metrics", metrics)]
