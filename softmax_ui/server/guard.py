"""Middleware for every route: it refuses foreign requests, and names the visitor of the rest."""

import ipaddress
import logging
import re
import secrets
from functools import lru_cache

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from softmax_ui.server import environment, login
from softmax_ui.server.cookies import with_cookie
from softmax_ui.server.visitors import GUEST

COOKIE = "softmax_lab_visitor"
# How a page learns whose workspace to use. We always write it, so a client's own is never read.
VISITOR_HEADER, OWNER = "x-softmax-lab-visitor", "owner"
SHARED_UPLOAD_MB = 50
PROXY_HEADERS = re.compile(r"forwarded|x-forwarded-.*|x-real-ip|via|cf-connecting-ip")
PRIVATE = (
    "This Softmax Lab is private, and answers only on its own machine, as localhost.\n\n"
    "To use it yourself through JupyterHub, Codespaces or another proxy, start it with "
    "`softmax-lab --token`, or set SOFTMAX_LAB_TOKEN.\n\n"
    "To serve other people, each with a workspace of their own, start it with "
    "`softmax-lab --share`. Behind a proxy or on a hosted service, set SOFTMAX_LAB_SHARED=1."
)


def is_loopback(host: str | None) -> bool:
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_shared(scope: Scope) -> bool:
    """Decided by how the server was started. Nothing in a request can change it."""
    # Another server, such as uvicorn, may have bound a socket that Streamlit knows nothing of.
    addresses = st.get_option("server.address"), (scope.get("server") or [None])[0]
    is_open = not (environment.access_token() or all(map(is_loopback, addresses)))
    return is_open or environment.sharing_is_asked()


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request, shared = HTTPConnection(scope), is_shared(scope)
        is_socket = scope["type"] == "websocket"
        if refusal := _refusal(request, shared):
            if is_socket:
                return await send({"type": "websocket.close", "code": 1008})
            return await refusal(scope, receive, send)

        visitor = _visitor(request) if shared else OWNER
        headers = MutableHeaders(scope=scope)
        headers[VISITOR_HEADER] = visitor
        if is_socket:
            # It is checked. Streamlit's own check would refuse a proxy that rewrites Host, and
            # would first ask the internet for this machine's address.
            del headers["origin"]
        elif shared:
            send = with_cookie(send, COOKIE, visitor, request)
        return await self.app(scope, receive, send)


def _visitor(request: HTTPConnection) -> str:
    """The page gives the cookie, so a WebSocket without it shows that cookies are dropped."""
    if re.fullmatch(r"[\w-]{43}", known := request.cookies.get(COOKIE, ""), re.ASCII):
        return known
    return GUEST * (request.scope["type"] == "websocket") + secrets.token_urlsafe(32)


def _refusal(request: HTTPConnection, shared: bool) -> Response | None:
    headers = request.headers
    if token := environment.access_token():
        if challenge := login.challenge(request, token):
            return challenge
    elif not shared and not _is_local(headers):
        return PlainTextResponse(PRIVATE, 403)
    if request.scope["type"] == "websocket" and not _same_origin(headers):
        _explain_once(headers["origin"], headers.get("host", ""))
        return Response(status_code=403)
    if shared and request.scope.get("method") in ("PUT", "POST"):
        # A body sent in chunks can be of any size, whatever length it also claims.
        size = headers.get("content-length", "0")
        fits = size.isdecimal() and float(size) <= (SHARED_UPLOAD_MB + 1) * 2**20
        if not fits or "transfer-encoding" in headers:
            limit = f"A shared lab takes uploads of up to {SHARED_UPLOAD_MB} MB."
            return PlainTextResponse(limit, 403)
    return None


def _is_local(headers: Headers) -> bool:
    name = re.sub(r":\d+$", "", headers.get("host", "").lower()).strip("[]")
    return is_loopback(name) and not any(map(PROXY_HEADERS.fullmatch, headers))


def _same_origin(headers: Headers) -> bool:
    """Another site's page may not drive this app. No page can set these headers on a socket."""
    origin = headers.get("origin", "").lower()
    ours = {headers.get(name, "").lower() for name in ("host", "x-forwarded-host")} - {""}
    listed = origin in st.get_option("server.corsAllowedOrigins")
    return not origin or origin.partition("://")[2] in ours or listed


@lru_cache(16)
def _explain_once(origin: str, host: str) -> None:
    """A browser shows nothing of why its socket was refused, and tries again and again."""
    logging.getLogger(__name__).warning(
        "Refused a page from %r, as the request was for %r. If that page is your proxy's, have "
        "the proxy pass on Host with its port, or list the page in server.corsAllowedOrigins.",
        origin,
        host,
    )
