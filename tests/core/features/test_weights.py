import hashlib
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from softmax_core.errors import LabError
from softmax_core.features import FEATURE_KINDS
from softmax_core.features.weights import download_notice, fetch_weights
from softmax_core.files import cache_folder
from softmax_core.progress import finish

CONTENT = bytes(range(256)) * 100
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Mirror(BaseHTTPRequestHandler):
    """Stands in for Hugging Face. It holds back half of the file until `server.go` is set."""

    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.content)))
        self.send_header("ETag", SHA256)
        self.send_header("X-Repo-Commit", self.path.split("/")[-2])
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content[: len(CONTENT) // 2])
        self.server.go.wait(10)
        self.wfile.write(self.server.content[len(CONTENT) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    for name in ("resnet18", "dinov2"):
        kind = FEATURE_KINDS[name]
        small = kind.weights._replace(sha256=SHA256, size=len(CONTENT))
        monkeypatch.setitem(FEATURE_KINDS, name, kind._replace(weights=small))
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.status, server.content, server.requests = 200, CONTENT, []
        server.go = threading.Event()
        server.go.set()
        url = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", len(CONTENT) // 2)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def refusal():
    with pytest.raises(LabError) as caught:
        finish(fetch_weights("dinov2"))
    return str(caught.value)


def test_the_download_is_announced_shown_pinned_and_done_once(hub, monkeypatch, capfd):
    assert "downloads DINOv2" in download_notice("dinov2") and not download_notice("patches")
    hub.go.clear()
    fractions = []

    def watch(progress):
        fractions.append(progress.fraction)
        if progress.fraction:
            hub.go.set()

    path = finish(fetch_weights("dinov2"), watch)
    assert path.read_bytes() == CONTENT and set(fractions) == {0, 0.5, 1}
    assert all(FEATURE_KINDS["dinov2"].weights.revision in url for _, url in hub.requests)
    assert capfd.readouterr() == ("", "")

    hub.requests.clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert finish(fetch_weights("dinov2")) == path
    assert not hub.requests and not download_notice("dinov2")


def test_a_download_that_is_left_still_ends_in_the_cache(hub):
    hub.go.clear()
    work = fetch_weights("dinov2")
    next(step for step in work if step.fraction)
    work.close()
    hub.go.set()
    deadline = time.monotonic() + 10
    while download_notice("dinov2") and time.monotonic() < deadline:
        time.sleep(0.01)
    assert list(fetch_weights("dinov2")) == []


def test_a_wrong_file_is_refused_and_replaced_at_the_next_try(hub):
    hub.content = CONTENT[::-1]
    assert "sent another file" in refusal()
    hub.content = CONTENT
    assert finish(fetch_weights("dinov2")).read_bytes() == CONTENT


def test_a_failure_names_its_cause_and_the_other_features(hub, monkeypatch):
    hub.status = 503
    assert re.search("answered 503.*pixels or patches", refusal())
    hub.shutdown()
    hub.server_close()
    assert "connection failed" in refusal()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE is set" in refusal()


def test_a_file_that_is_supplied_as_the_message_says_is_used(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    path = Path(re.search(r"save it as (.*)\.$", refusal())[1])
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT[:-1])
    assert "damaged" in refusal()
    path.write_bytes(CONTENT)
    assert finish(fetch_weights("dinov2")) == path


def test_a_resnet_in_our_own_cache_is_not_fetched_again(hub):
    path = cache_folder() / "models" / "resnet18.a1_in1k.safetensors"
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    assert finish(fetch_weights("resnet18")) == path
    assert not hub.requests and not download_notice("resnet18")
