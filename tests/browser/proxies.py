"""Real proxies in front of the app, all on loopback."""

import os
import re
import shutil
import sys
from contextlib import contextmanager

from tests.browser.driver import free_port, running_server
from tests.support import ROOT, need

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
MANUAL = (ROOT / "docs/hosting.md").read_text(encoding="utf-8")
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx(folder, app, inside="", beside=""):
    """The manual's own `location`, which strips /lab/, with more lines in it or beside it."""
    need(NGINX, "nginx")
    port, (location, *_) = free_port(), re.findall(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)
    location = location.replace("http://127.0.0.1:8501", app.url).replace("}", inside + "}")
    paths = "".join(f"{name}_temp_path {folder}/{name};" for name in TEMPORARY)
    server = f"server {{ listen 127.0.0.1:{port}; {location} {beside} }}"
    (config := folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; {paths} {server} }}"
    )
    with running_server([NGINX, "-e", "stderr", "-c", config], port, folder / "nginx.log") as proxy:
        yield f"{proxy.url}/lab"


@contextmanager
def jupyter(folder, app):
    """As on a hub: under the user's own path, and behind a token of Jupyter's."""
    port, base = free_port(), "/user/ada"
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--ip=127.0.0.1"]
    command += [f"--port={port}", f"--ServerApp.base_url={base}", "--IdentityProvider.token=hub"]
    places = {f"JUPYTER_{name}_DIR": str(folder) for name in ("CONFIG", "DATA", "RUNTIME")}
    with running_server(command, port, folder / "jupyter.log", folder, **places) as proxy:
        yield f"{proxy.url}{base}/proxy/{app.url.rpartition(':')[2]}"
