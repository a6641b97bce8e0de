"""Our cookies, written so that they come back behind a path prefix and inside a frame."""

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import Message, Send

from softmax_ui.server import environment


def cookie(name: str, value: str, request: HTTPConnection) -> str:
    """With no Path, a browser takes the page's own folder, which a proxy may hide from us.

    So on a hub, where users differ only in their paths, it is sent to nobody else's server.
    """
    if request.headers.get("sec-fetch-dest") == "iframe":
        # Inside another site, only a partitioned cookie is kept: one for each site around us.
        reach = "SameSite=None; Secure; Partitioned"
    else:
        # Uvicorn believes only a proxy on loopback, which one outside our container is not.
        scheme = request.headers.get("x-forwarded-proto", request.url.scheme)
        reach = "SameSite=Lax" + "; Secure" * (scheme == "https")
    return f"{name}={value}; Max-Age={environment.kept_days() * environment.DAY}; HttpOnly; {reach}"


def with_cookie(send: Send, name: str, value: str, request: HTTPConnection) -> Send:
    """It goes out with each page, never with a file that a proxy might cache for everyone."""

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            is_page = headers.get("content-type", "").startswith("text/html")
            if is_page or (
                message["status"] == 304 and "text/html" in request.headers.get("accept", "")
            ):
                headers.append("set-cookie", cookie(name, value, request))
                headers["cache-control"] = "private, no-cache"
        await send(message)

    return sending
