"""The token that protects a lab, as Jupyter's does: given once, and then kept in a cookie."""

import secrets
from urllib.parse import urlencode

from markupsafe import Markup
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response

from softmax_core.digest import digest
from softmax_ui.server.cookies import cookie

COOKIE = "softmax_lab_access"
PARAMETER = "lab_token"  # not `token`, which a Jupyter in front of us would take for its own
FORM = Markup("""<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Softmax Lab</title>
<style>
  :root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }}
  form {{ display: grid; gap: 0.8rem; max-width: 24rem; margin: 15vh auto 0; padding: 0 1rem; }}
  h1, p {{ margin: 0; }}
  input, button {{ font: inherit; padding: 0.5rem; border: 1px solid gray; border-radius: 6px; }}
  button {{ color: white; background: #0072b2; border: 0; cursor: pointer; }}
</style>
<form>
  <h1>Softmax Lab</h1>
  <label for="token">{message}</label>
  <input id="token" name="{parameter}" type="password" required autofocus>
  <button>Open the lab</button>
  <p>The token is printed when the lab starts, or set as <code>SOFTMAX_LAB_TOKEN</code>.
  If this page comes back after the right one, your browser or the host is dropping cookies.</p>
  {link}
</form>""")
HIDDEN = Markup('<input type="hidden" name="{}" value="{}">')


def challenge(request: HTTPConnection, token: str) -> Response | None:
    """What to answer in place of the app, unless the request has shown the token before."""
    proof, query = digest(COOKIE, token), request.query_params
    link = [pair for pair in query.multi_items() if pair[0] != PARAMETER]
    headers = {"cache-control": "no-store"}
    if PARAMETER not in query:
        if _equal(request.cookies.get(COOKIE, ""), proof):
            return None
        message = "This lab needs its token."
    elif _equal(query[PARAMETER].strip(), token):
        # Back to the same page without the token, so that no copied link holds it.
        headers["set-cookie"] = cookie(COOKIE, proof, request)
        return RedirectResponse(f"?{urlencode(link)}", 303, headers)
    else:
        message = "That is not this lab's token. Try again."
    hidden = Markup().join(HIDDEN.format(*pair) for pair in link)
    return HTMLResponse(
        FORM.format(message=message, parameter=PARAMETER, link=hidden), 403, headers
    )


def _equal(given: str, wanted: str) -> bool:
    """In a time that does not tell how much of it was right."""
    return secrets.compare_digest(digest(given), digest(wanted))
