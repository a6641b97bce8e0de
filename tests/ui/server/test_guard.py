"""The guard, called as an ASGI app. No socket is opened."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from http.cookies import SimpleCookie
from types import SimpleNamespace

import pytest
from starlette.datastructures import Headers
from starlette.responses import Response

from softmax_ui.server import guard
from softmax_ui.server.guard import COOKIE, OWNER, SHARED_UPLOAD_MB, VISITOR_HEADER, Guard
from softmax_ui.server.visitors import GUEST

TOKEN = "t" * 43
ROOM = "192.0.2.7"  # an address that is reserved for examples


@pytest.fixture(autouse=True)
def options(monkeypatch):
    options = {"server.address": "127.0.0.1", "server.corsAllowedOrigins": []}
    monkeypatch.setattr(guard.st, "get_option", options.__getitem__)
    return options


@pytest.fixture
def shared(options):
    options["server.address"] = "0.0.0.0"


def ask(headers=(), reply="text/html", **scope):
    """`visitor` in the result is who the app was told had come, or None if it was not reached."""
    seen, sent = SimpleNamespace(visitor=None), []

    async def app(scope, receive, send):
        (seen.visitor,) = Headers(scope=scope).getlist(VISITOR_HEADER)
        if scope["type"] == "http":
            await Response(media_type=reply)(scope, receive, send)

    async def send(message):
        sent.append(message)

    pairs = {"host": "localhost:8501", **dict(headers)}.items()
    usual = {"type": "http", "method": "GET", "path": "/", "query_string": b""}
    usual["server"] = "127.0.0.1", 8501
    scope = usual | scope | {"headers": [(k.lower().encode(), v.encode()) for k, v in pairs]}
    # In a thread of its own, as the browser tests leave an event loop running in this one.
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, Guard(app)(scope, None, send)).result()
    first = sent[0] if sent else {}
    seen.status = first.get("status", first.get("code"))
    seen.headers = Headers(raw=first.get("headers", []))
    seen.text = b"".join(message.get("body", b"") for message in sent).decode()
    return seen


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:8501", "[::1]:8501"])
def test_a_private_server_gives_local_names_the_owners_workspace(host):
    answer = ask({"host": host})
    assert (answer.status, answer.visitor) == (200, OWNER) and "set-cookie" not in answer.headers


@pytest.mark.parametrize(
    "headers",
    [
        *({"host": host} for host in ("example.org", ROOM, "", "localhost.example.org:8501")),
        *({name: ROOM} for name in ("forwarded", "x-forwarded-for", "x-real-ip", "via")),
    ],
    ids=str,
)
def test_a_private_server_refuses_foreign_hosts_and_proxies_and_names_the_setting(headers):
    page, socket = ask(headers), ask(headers, type="websocket")
    assert (page.status, page.visitor) == (403, None) and "SOFTMAX_LAB_SHARED=1" in page.text
    assert (socket.status, socket.visitor) == (1008, None)


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0"])
@pytest.mark.parametrize(
    ("origin", "allowed"),
    [
        ("http://localhost:8501", True),
        ("https://listed.example", True),
        ("http://localhost:9000", False),
        ("http://example.org", False),
        ("null", False),
    ],
)
def test_another_site_may_not_drive_the_app(options, address, origin, allowed):
    options |= {"server.address": address, "server.corsAllowedOrigins": ["https://listed.example"]}
    assert (ask({"origin": origin}, type="websocket").visitor is not None) == allowed


def test_behind_a_proxy_the_forwarded_host_is_our_own(monkeypatch):
    monkeypatch.setenv("SOFTMAX_LAB_SHARED", "1")
    headers = {"origin": "https://lab.example", "x-forwarded-host": "lab.example"}
    assert ask(headers | {"cookie": f"{COOKIE}={TOKEN}"}, type="websocket").visitor == TOKEN


@pytest.mark.parametrize(
    ("address", "variable", "socket", "is_owner"),
    [
        ("localhost", "0", ("::1", 1), True),
        ("127.0.0.1", "", ("::ffff:127.0.0.1", 1), True),
        ("127.0.0.1", "1", ("127.0.0.1", 1), False),
        ("0.0.0.0", "0", ("127.0.0.1", 1), False),
        (None, "", ("127.0.0.1", 1), False),
        ("127.0.0.1", "", (ROOM, 1), False),
        ("127.0.0.1", "", None, False),
    ],
)
def test_how_it_was_started_decides_whether_it_is_shared(
    options, monkeypatch, address, variable, socket, is_owner
):
    options["server.address"] = address
    monkeypatch.setenv("SOFTMAX_LAB_SHARED", variable)
    answer = ask(server=socket)
    assert answer.status == 200 and (answer.visitor == OWNER) == is_owner


def test_a_forged_header_is_overwritten(shared):
    forged = {VISITOR_HEADER: OWNER, VISITOR_HEADER.upper(): OWNER}  # sent twice
    assert ask(forged | {"cookie": f"{COOKIE}={TOKEN}"}).visitor == TOKEN


@pytest.mark.parametrize("cookie", ["", OWNER, "../" + "t" * 40, TOKEN + "t"])
def test_a_cookie_that_is_not_ours_gets_a_new_secret(shared, cookie):
    first, second = (ask({"cookie": f"{COOKIE}={cookie}"}).visitor for _ in range(2))
    assert len({first, second, cookie}) == 3 and len(first) == 43


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_brings_a_visitor_back_and_is_hidden_from_scripts(shared, scheme):
    answer = ask({"host": ROOM}, scheme=scheme)
    cookie = SimpleCookie(answer.headers["set-cookie"])[COOKIE]
    assert cookie["httponly"] and cookie["samesite"] == "Lax" and not cookie["path"]
    assert int(cookie["max-age"]) == 180 * 24 * 3600
    assert bool(cookie["secure"]) == (scheme == "https")
    assert "private" in answer.headers["cache-control"]
    assert ask({"cookie": f"{COOKIE}={cookie.value}"}).visitor == answer.visitor


def test_the_cookie_is_secure_behind_an_https_proxy_at_any_address(shared):
    assert "; Secure" in ask({"x-forwarded-proto": "https"}).headers["set-cookie"]


def test_a_file_that_a_proxy_may_cache_carries_no_cookie(shared):
    assert "set-cookie" not in ask(reply="text/javascript").headers


def test_a_socket_without_the_cookie_is_a_guests_and_no_cookie_can_name_one(shared):
    guest = ask(type="websocket").visitor
    assert guest.startswith(GUEST) and guest != ask(type="websocket").visitor
    assert ask({"cookie": f"{COOKIE}={guest}"}, type="websocket").visitor != guest


def logged_in(monkeypatch, token="right"):
    monkeypatch.setenv("SOFTMAX_LAB_TOKEN", token)
    answer = ask(query_string=f"lr=0.7&lab_token={token}".encode())
    assert (answer.status, answer.headers["location"], answer.visitor) == (303, "?lr=0.7", None)
    assert token not in answer.headers["set-cookie"] and "HttpOnly" in answer.headers["set-cookie"]
    return {"cookie": answer.headers["set-cookie"].partition(";")[0]}


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0"])
@pytest.mark.parametrize("kind", ["http", "websocket"])
def test_only_the_token_opens_the_owners_workspace(options, monkeypatch, address, kind):
    options["server.address"] = address
    stale, cookie = logged_in(monkeypatch, "earlier"), logged_in(monkeypatch)
    proxied = {"host": "hub.example", "x-forwarded-for": ROOM}
    assert ask(cookie | proxied, type=kind).visitor == OWNER
    for headers in ({}, proxied, stale, {"cookie": "softmax_lab_access=\xe9"}):
        assert ask(headers, type=kind).visitor is None
    for query in (b"lab_token=", b"lab_token=wrong", b"lab_token=%C3%A9"):
        assert ask(type=kind, query_string=query).status in (403, 1008)
    assert ask(cookie | {"origin": "https://example.org"}, type="websocket").visitor is None


def test_on_a_shared_server_the_token_only_lets_visitors_in(monkeypatch):
    monkeypatch.setenv("SOFTMAX_LAB_SHARED", "1")
    cookie = logged_in(monkeypatch)
    assert ask().visitor is None and len(ask(cookie).visitor) == 43


def test_a_link_stays_text_on_the_page_that_asks_for_the_token(monkeypatch):
    monkeypatch.setenv("SOFTMAX_LAB_TOKEN", "right")
    page = ask(query_string=b'"><i>=%22%3E%3Cscript%3E').text
    assert "<i>" not in page and "<script>" not in page and "&lt;script&gt;" in page


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"content-length": str(SHARED_UPLOAD_MB * 2**20)}, 200),
        ({"content-length": str((SHARED_UPLOAD_MB + 2) * 2**20)}, 403),
        ({"content-length": "0" * 20 + "999999999"}, 403),
        ({"content-length": "9" * 5000}, 403),
        ({"transfer-encoding": "chunked"}, 403),
        ({"transfer-encoding": "chunked", "content-length": "1"}, 403),
    ],
)
def test_only_a_shared_server_bounds_uploads(options, headers, status):
    assert ask(headers, method="PUT").status == 200
    options["server.address"] = "0.0.0.0"
    assert ask(headers, method="PUT").status == status
