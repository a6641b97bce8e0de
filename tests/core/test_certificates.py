"""Downloads from a server on loopback that has signed its own certificate."""

import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import close_session, constants

from softmax_core import LabError, load_dataset
from softmax_core.data.builtin import fetch
from softmax_core.data.builtin.sources import Source
from softmax_core.features.weights import fetch_weights
from softmax_core.progress import finish
from tests.support import need


class Teapot(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(418)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """Every download goes to the server that has it."""
    need(shutil.which("openssl"), "openssl")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Teapot) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        url = f"https://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(Source, "mirrors", lambda _: [url])
        monkeypatch.setattr(fetch, "SYSTEM_FOLDER", tmp_path)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield tmp_path / "certificate.pem"
        server.shutdown()
        close_session()


@pytest.mark.parametrize(
    ("download", "variable"),
    [
        (lambda: load_dataset("kmnist"), "REQUESTS_CA_BUNDLE"),
        (lambda: finish(fetch_weights("dinov2")), "SSL_CERT_FILE"),
    ],
)
def test_it_is_named_and_the_advice_works(certificate, monkeypatch, download, variable):
    with pytest.raises(LabError, match=f"certificate that could not be verified.*{variable}"):
        download()
    monkeypatch.setenv(variable, str(certificate))
    close_session()  # the hub's client reads the variable once
    with pytest.raises(LabError, match="answered 418"):
        download()
