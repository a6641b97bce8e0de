"""The pretrained ResNet-18 weights: downloaded once from Hugging Face, then kept in our cache."""

import logging
from contextlib import suppress

import requests
import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from softmax_core.errors import LabError
from softmax_core.files import cache_folder, write_atomically
from softmax_core.progress import Progress, Work

MODEL = "timm/resnet18.a1_in1k"
URL = f"https://huggingface.co/{MODEL}/resolve/main/model.safetensors"
SIZE = 47_000_000  # in bytes, roughly
TIMEOUT = 10  # seconds of silence before the download is given up


def fetch_weights() -> Work[dict[str, Tensor]]:
    path = cache_folder() / "models" / "resnet18.a1_in1k.safetensors"
    with suppress(OSError, SafetensorError):  # missing or cut short, so fetch it
        return safetensors.torch.load(path.read_bytes())
    content = yield from _download()
    try:
        weights = safetensors.torch.load(content)
    except SafetensorError:
        raise _unavailable("sent something else") from None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:  # the weights are in memory and usable all the same
        logging.getLogger(__name__).warning("Could not keep %s for next time: %s", path, error)
    return weights


def _download() -> Work[bytes]:
    task = "Downloading ResNet-18"
    yield Progress(task, 0)
    received = bytearray()
    try:
        with requests.get(URL, stream=True, timeout=TIMEOUT) as response:
            if not response.ok:
                raise _unavailable(f"answered {response.status_code}")
            for chunk in response.iter_content(1 << 16):
                received += chunk
                if len(received) > 2 * SIZE:
                    raise _unavailable("sent something else")
                yield Progress(task, min(len(received) / SIZE, 1))
    except requests.RequestException:
        raise _unavailable("broke off" if received else "could not be reached") from None
    return bytes(received)


def _unavailable(cause: str) -> LabError:
    return LabError(
        f"The resnet18 features need one download ({MODEL}, {SIZE // 10**6} MB), but Hugging Face "
        f"{cause}. Check the connection and try again, or use the pixels or patches features, "
        "which work offline."
    )
