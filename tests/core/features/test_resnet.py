import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import safetensors.torch
import torch
from torchvision.models import resnet18
from torchvision.transforms.functional import normalize

from softmax_core import Split, download
from softmax_core.errors import LabError
from softmax_core.features import resnet
from softmax_core.features.resnet import Features, fetch_weights, fit
from softmax_core.progress import finish

BLANK = Split(np.zeros((2, 1, 28, 28), np.uint8), np.zeros(2))
SMALL_FILE = safetensors.torch.save({"weight": torch.arange(50_000.0)})


def noise(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTMAX_LAB_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def features():
    torch.manual_seed(0)
    return Features()


@pytest.fixture
def hub(monkeypatch):
    """Stands in for Hugging Face. Each request takes the next (status, body, claimed length)."""
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(resnet, "URL", f"http://127.0.0.1:{server.server_port}/")
        yield replies
        server.shutdown()


def test_it_stays_frozen_inside_a_model_that_trains(features):
    images = noise(5, 3, 40, 60)
    alone = features(images[2:3])
    torch.nn.Sequential(features).train()
    together = features(images)
    assert together.shape == (5, 512)
    assert not together.requires_grad
    torch.testing.assert_close(together[2:3], alone, atol=1e-4, rtol=1e-4)
    assert features(images[:0]).shape == (0, 512)


def test_grey_is_three_equal_channels(features):
    grey = noise(1, 1, 28, 28)
    colour = grey.repeat(1, 3, 1, 1)
    torch.testing.assert_close(features(grey), features(colour), atol=1e-4, rtol=1e-4)


def test_standardised_features_survive_a_model_file(features):
    images = noise(3, 3, 32, 32) * torch.tensor([0.1, 0.5, 1]).view(3, 1, 1, 1)
    features.standardise_on(features.raw(images))
    restored = Features()
    restored.load_state_dict(safetensors.torch.load(safetensors.torch.save(features.state_dict())))
    values = restored(images)
    assert values.mean(0).abs().max() < 1e-3
    assert values.square().mean().item() == pytest.approx(1, abs=1e-3)


def test_identical_images_standardise_to_zero(features):
    features.standardise_on(torch.ones(2, 512))
    assert not features.standardise(torch.ones(1, 512)).any()


def test_weights_are_downloaded_once_and_again_if_cut_short(hub, home):
    hub += [(200, SMALL_FILE, len(SMALL_FILE))] * 2
    steps = []
    assert finish(fetch_weights(), steps.append)["weight"][-1] == 49_999
    assert steps[0].fraction < steps[1].fraction < steps[-1].fraction
    assert list(fetch_weights()) == []
    (kept,) = home.rglob("*.safetensors")
    kept.write_bytes(SMALL_FILE[:-1])
    finish(fetch_weights())
    assert kept.read_bytes() == SMALL_FILE


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((503, b"", 0), "answered 503"),
        ((200, b"<html>Sign in</html>", 20), "sent something else"),
        ((200, SMALL_FILE[:100_000], len(SMALL_FILE)), "broke off"),
    ],
)
def test_a_failed_download_offers_the_other_features_and_keeps_nothing(hub, home, reply, cause):
    hub.append(reply)
    with pytest.raises(LabError, match=f"{cause}.*pixels or patches"):
        finish(fit(BLANK))
    assert not list(home.iterdir())


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT", 0.05)
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as idle:
        monkeypatch.setattr(resnet, "URL", f"http://127.0.0.1:{idle.server_port}/")
        with pytest.raises(LabError, match=r"timed out.*offline"):
            finish(fit(BLANK))


def test_pretrained_features_agree_with_torchvision():
    try:
        features, _ = finish(fit(BLANK))
    except LabError as error:
        pytest.skip(str(error))
    reference, maps = resnet18().eval(), []
    reference.load_state_dict(finish(fetch_weights()))
    reference.layer4.register_forward_hook(lambda _, __, output: maps.append(output.detach()))
    images = noise(2, 3, 224, 224)
    reference(normalize(images, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    expected = maps[0].flatten(2).norm(dim=2) / 7
    torch.testing.assert_close(features.raw(images), expected, atol=1e-3, rtol=1e-3)
