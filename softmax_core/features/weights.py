"""A pretrained network's file: one that the user supplied, or else one from Hugging Face."""

import hashlib
import io
import threading
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from softmax_core.download import UNTRUSTED, certificate_advice, is_certificate_failure
from softmax_core.errors import LabError
from softmax_core.features import Weights, feature_kind
from softmax_core.files import cache_folder
from softmax_core.progress import Progress, Work

FILE = "model.safetensors"


def download_notice(features: str) -> str:
    """What training on these features will download first, or "" if nothing."""
    weights = feature_kind(features).weights
    if weights is None or _copies(weights):
        return ""
    return (
        f"The first run on {features} features downloads {weights.title} "
        f"({weights.size / 1e6:.0f} MB) from Hugging Face."
    )


def fetch_weights(features: str) -> Work[Path]:
    """The file, which has the pinned checksum wherever it came from."""
    weights = feature_kind(features).weights
    assert weights
    copies = _copies(weights)
    for path in copies:
        if _is_intact(path, weights):
            return path
    try:
        path = yield from _download(weights, again=bool(copies))
    except Exception as error:  # the hub, its HTTP client and its storage each have their own types
        cause = _cause(error)
    else:
        if _is_intact(path, weights):
            return path
        cause = "the server sent another file"

    supplied = _supplied_path(weights)
    wrong = " (the file that is there is damaged, or another one)" if supplied in copies else ""
    advice = certificate_advice("SSL_CERT_FILE") if UNTRUSTED in cause else "Try again online."
    raise LabError(
        f"The {features} features need {weights.title} ({weights.size / 1e6:.0f} MB) from Hugging "
        f"Face, but {cause}. {advice} Or choose the pixels or patches features, which "
        f"work offline. Or fetch https://huggingface.co/{weights.repository}/resolve/"
        f"{weights.revision}/{FILE} on another computer and save it as {supplied}{wrong}."
    )


def _supplied_path(weights: Weights) -> Path:
    return cache_folder() / "models" / f"{weights.repository.partition('/')[2]}.safetensors"


def _copies(weights: Weights) -> list[Path]:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(weights.repository, FILE, revision=weights.revision)
    paths = [_supplied_path(weights), *([Path(cached)] if isinstance(cached, str) else [])]
    return [path for path in paths if path.is_file()]


def _is_intact(path: Path, weights: Weights) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == weights.sha256
    except OSError:
        return False


def _download(weights: Weights, again: bool) -> Work[Path]:
    """In a thread, as the hub's call cannot pause. If we stop waiting, it still fills the cache."""
    import huggingface_hub as hub
    from tqdm import tqdm

    result: Future[str] = Future()
    bars: list[tqdm] = []

    class HiddenBar(tqdm):
        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())
            bars.append(self)

    def download() -> None:
        file: dict = {"repo_id": weights.repository, "filename": FILE, "revision": weights.revision}
        try:
            # Without a connection this fails at once, where the download would keep retrying.
            hub.get_hf_file_metadata(hub.hf_hub_url(**file))
            path = hub.hf_hub_download(**file, force_download=again, tqdm_class=HiddenBar)
            result.set_result(path)
        except Exception as error:
            result.set_exception(error)

    task = f"Downloading {weights.title} ({weights.size / 1e6:.0f} MB)"
    yield Progress(task, 0.0)
    threading.Thread(target=download, daemon=True).start()
    while not wait([result], timeout=0.05).done:
        yield Progress(task, min(max((bar.n for bar in bars), default=0) / weights.size, 1.0))
    path = Path(result.result())
    yield Progress(task, 1.0)
    return path


def _cause(error: Exception) -> str:
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if is_certificate_failure(error):
        return f"the server {UNTRUSTED}"
    if isinstance(error, HfHubHTTPError):
        return f"the server answered {error.response.status_code}"
    if isinstance(error, OSError) and error.strerror:
        return f"its cache cannot be written ({error.strerror}; HF_HOME moves it)"
    return "the connection failed"
