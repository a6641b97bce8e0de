"""Middleware for every route: it refuses foreign requests, and names the visitor of the rest."""

import ipaddress
import os
import re
import secrets
from collections.abc import Callable

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softmax_ui.server.visitors import KEPT_SECONDS, Visitors

COOKIE = "softmax_lab_visitor"
# How a page learns whose workspace to use. We always write it, so a client's own is never read.
VISITOR_HEADER, OWNER = "x-softmax-lab-visitor", "owner"
SHARED_UPLOAD_MB = 50
PROXY_HEADERS = re.compile(r"forwarded|x-forwarded-.*|x-real-ip|via|cf-connecting-ip")
PRIVATE = (
    "This Softmax Lab is private, and answers only on its own machine, as localhost. To serve "
    "other people, each with a workspace of their own, start it with `softmax-lab --share`. "
    "Behind a proxy or on a hosted service, set SOFTMAX_LAB_SHARED=1."
)


def is_loopback(host: str | None) -> bool:
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_shared(scope: Scope) -> bool:
    """Decided by how the server was started. Nothing in a request can change it."""
    asked = os.environ.get("SOFTMAX_LAB_SHARED", "").lower() not in ("", "0", "false", "no", "off")
    # Another server, such as uvicorn, may have bound a socket that Streamlit knows nothing of.
    addresses = st.get_option("server.address"), (scope.get("server") or [None])[0]
    return asked or not all(map(is_loopback, addresses))


class Guard:
    def __init__(self, app: ASGIApp, visitors: Callable[[], Visitors]) -> None:
        self.app, self.visitors = app, visitors

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request, shared = HTTPConnection(scope), is_shared(scope)
        if refusal := _refusal(request, shared):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            return await PlainTextResponse(refusal, 403)(scope, receive, send)

        token = request.cookies.get(COOKIE, "")
        if not re.fullmatch(r"[\w-]{43}", token, re.ASCII):
            token = secrets.token_urlsafe(32)
        MutableHeaders(scope=scope)[VISITOR_HEADER] = token if shared else OWNER
        if not shared:
            return await self.app(scope, receive, send)
        if scope["type"] == "http":
            return await self.app(scope, receive, _with_cookie(send, token, request))
        self.visitors().connected(token, +1)
        try:
            return await self.app(scope, receive, send)
        finally:
            self.visitors().connected(token, -1)


def _refusal(request: HTTPConnection, shared: bool) -> str:
    headers = request.headers
    host = headers.get("host", "").lower()
    name = re.sub(r":\d+$", "", host).strip("[]")
    if not shared and (not is_loopback(name) or any(map(PROXY_HEADERS.fullmatch, headers))):
        return PRIVATE
    if request.scope["type"] == "websocket" and not _same_site(headers, host):
        return "Another site may not drive this app."
    if shared and request.scope.get("method") in ("PUT", "POST"):
        # A body sent in chunks can be of any size, whatever length it also claims.
        size = headers.get("content-length", "0")
        fits = size.isdecimal() and float(size) <= (SHARED_UPLOAD_MB + 1) * 2**20
        if not fits or "transfer-encoding" in headers:
            return f"A shared lab takes uploads of up to {SHARED_UPLOAD_MB} MB."
    return ""


def _same_site(headers: Headers, host: str) -> bool:
    origin = headers.get("origin", "").lower()
    ours = {host, headers.get("x-forwarded-host", host).lower()}
    listed = origin in st.get_option("server.corsAllowedOrigins")
    return not origin or origin.partition("://")[2] in ours or listed


def _with_cookie(send: Send, token: str, request: HTTPConnection) -> Send:
    """It goes out with each page, never with a file that a proxy might cache for everyone."""

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            is_page = headers.get("content-type", "").startswith("text/html")
            if is_page or (
                message["status"] == 304 and "text/html" in request.headers.get("accept", "")
            ):
                secure = "; Secure" if request.url.scheme == "https" else ""
                cookie = f"{COOKIE}={token}; Max-Age={KEPT_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
                headers.append("set-cookie", cookie + secure)
                headers["cache-control"] = "private, no-cache"
        await send(message)

    return sending
