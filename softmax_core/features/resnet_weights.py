"""The pretrained ResNet-18 weights: downloaded once from Hugging Face, then kept in our cache."""

from contextlib import suppress

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from softmax_core.download import download
from softmax_core.errors import LabError
from softmax_core.files import cache_folder, keep_in_cache, set_aside
from softmax_core.progress import Work

MODEL = "timm/resnet18.a1_in1k"
URL = f"https://huggingface.co/{MODEL}/resolve/main/model.safetensors"
MAX_BYTES = 50_000_000


def fetch_weights() -> Work[dict[str, Tensor]]:
    path = cache_folder() / "models" / "resnet18.a1_in1k.safetensors"
    with suppress(OSError):
        try:
            return safetensors.torch.load(path.read_bytes())
        except SafetensorError:
            set_aside(path)
    try:
        content = yield from download(URL, "Downloading ResNet-18", MAX_BYTES)
        weights = safetensors.torch.load(content)
    except (LabError, SafetensorError) as error:
        cause = error if isinstance(error, LabError) else "sent something else"
        raise LabError(
            f"The resnet18 features need one download ({MODEL}, 47 MB), but Hugging Face {cause}. "
            "Check the connection and try again, or use the pixels or patches features, which "
            "work offline."
        ) from None
    keep_in_cache(path, content)
    return weights
