"""Finding, downloading, verifying and repairing the built-in data, against a local mock mirror."""

import gzip
import hashlib
import re
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torchvision import datasets

from scripts.cut_sample import cut_sample
from softmax_core import LabError, download, load_dataset
from softmax_core.data.builtin import fetch
from softmax_core.data.builtin.idx import format_idx, parse_idx
from softmax_core.data.builtin.mnist import SAMPLE_FOLDER
from softmax_core.data.builtin.sources import FILE_NAMES, SOURCES, Source
from softmax_core.files import cache_folder
from softmax_ui.server.builtin_data import BuiltinData
from tests.support import ROOT

REAL_MIRRORS = Source.mirrors
IMAGES = np.random.default_rng(0).integers(0, 256, (200, 28, 28))
FILES = {
    name: format_idx(IMAGES if "images" in name else np.arange(200) % 10) for name in FILE_NAMES
}
PACKED = {name: gzip.compress(content, mtime=0) for name, content in FILES.items()}


class Mirror(BaseHTTPRequestHandler):
    """The first part of the path says how it behaves."""

    def do_GET(self):
        _, manner, file = self.path.split("/")
        self.server.asked.append(self.path)
        body = PACKED[file.removesuffix(".gz")]
        if manner == "silent":
            self.server.closing.wait(30)
        elif manner == "missing":
            self.send_error(404)
        else:
            body = b"<html>Sign in to the Wi-Fi</html>" if manner == "wrong" else body
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if manner == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """Every built-in set becomes the small one above, held only by the mirrors in `manners`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.asked, server.manners, server.closing = [], ["good"], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    base = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(Source, "mirrors", lambda _: [f"{base}/{m}/" for m in server.manners])
    monkeypatch.setattr(fetch, "SYSTEM_FOLDER", tmp_path / "system")
    for name, source in SOURCES.items():
        sums = [hashlib.sha256(content).hexdigest() for content in FILES.values()]
        if source.checksums[0].startswith("md5:"):
            sums = ["md5:" + hashlib.md5(content).hexdigest() for content in PACKED.values()]
        monkeypatch.setitem(SOURCES, name, replace(source, checksums=tuple(sums)))
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def put(folder, files, ending=""):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / (name + ending)).write_bytes(content)


@pytest.mark.parametrize("name", list(SOURCES))
def test_a_download_shows_progress_and_happens_once(mirror, name):
    seen = []
    np.testing.assert_array_equal(
        load_dataset(name, on_progress=seen.append).test.inputs[:, 0], IMAGES
    )
    assert any(0 < each.fraction < 1 for each in seen) and seen[-1].fraction == 1
    assert load_dataset(name).classes == SOURCES[name].classes
    assert len(mirror.asked) == 4


@pytest.mark.parametrize(
    ("manner", "cause"),
    [("missing", "404"), ("wrong", "wrong content"), ("cut", "127.0.0.1"), ("silent", "timed out")],
)
def test_a_bad_mirror_leaves_nothing_behind_and_the_next_is_tried(
    mirror, monkeypatch, manner, cause
):
    mirror.manners = [manner]
    with (
        monkeypatch.context() as patch,
        pytest.raises(LabError, match=f"{cause}.*SOFTMAX_LAB_DATA"),
    ):
        patch.setattr(download, "TIMEOUT", 0.2 if manner == "silent" else 30)
        load_dataset("fashion-mnist")  # and never the sample in its place
    assert not [path for path in cache_folder().rglob("*") if path.is_file()]
    mirror.manners = ["missing" if manner == "silent" else manner, "good"]
    assert len(load_dataset("fashion-mnist").train) == 200


def test_files_that_are_supplied_as_the_message_says_are_used(mirror):
    mirror.manners = ["missing"]
    with pytest.raises(LabError) as caught:
        load_dataset("kmnist")
    names, folder = re.search(
        r"files \((.*)\) from https.* in (.*) or in", str(caught.value)
    ).groups()
    put(Path(folder), {name: PACKED[name.removesuffix(".gz")] for name in names.split(", ")})
    assert len(load_dataset("kmnist").train) == 200


def test_a_damaged_cache_is_set_aside_and_only_that_file_fetched_again(mirror):
    load_dataset("mnist")
    path = cache_folder() / "datasets/mnist/train-images-idx3-ubyte.gz"
    path.write_bytes(path.read_bytes()[:999])
    load_dataset("mnist")
    assert len(mirror.asked) == 5 and path.read_bytes() == PACKED["train-images-idx3-ubyte"]
    assert [each.stat().st_size for each in path.parent.glob("*.damaged-*")] == [999]


@pytest.mark.parametrize("place", ["extra", "extra/mnist", "system/mnist", "data/MNIST/raw"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_copy_on_the_machine_is_used(mirror, monkeypatch, tmp_path, place, packed):
    recompressed = {name: gzip.compress(content, 1) for name, content in FILES.items()}
    put(tmp_path / place, recompressed if packed else FILES, ".gz" if packed else "")
    monkeypatch.setenv("SOFTMAX_LAB_DATA", str(tmp_path / "extra"))
    monkeypatch.setattr(fetch, "TORCHVISION_ROOTS", (str(tmp_path / "data"),))
    assert len(load_dataset("mnist").train) == 200 and not mirror.asked


def test_another_set_under_the_same_names_is_neither_used_nor_touched(
    mirror, monkeypatch, tmp_path
):
    other = {name: content[:-1] + bytes([content[-1] ^ 1]) for name, content in FILES.items()}
    put(tmp_path / "extra", other)
    monkeypatch.setenv("SOFTMAX_LAB_DATA", str(tmp_path / "extra"))
    np.testing.assert_array_equal(load_dataset("mnist").train.inputs[:, 0], IMAGES)
    assert {path.name: path.read_bytes() for path in (tmp_path / "extra").iterdir()} == other


def test_a_cache_that_cannot_be_written_does_not_lose_the_download(mirror, tmp_path):
    (tmp_path / "home").write_text("a file where the folder should be")
    assert len(load_dataset("mnist").train) == 200


def test_the_library_downloads_in_the_background_and_can_try_again(mirror):
    library, mirror.manners = BuiltinData(), ["missing"]
    assert library.get("mnist") is None
    assert library.downloads["mnist"].wait(30) and "404" in library.downloads["mnist"].error
    mirror.manners = ["good"]
    library.retry("mnist")
    library.get("mnist")
    assert library.downloads["mnist"].wait(30) and len(library.get("mnist").train) == 200


@pytest.mark.parametrize("source", list(SOURCES.values()))
def test_sources_agree_with_torchvision(source):
    theirs = getattr(datasets, source.torchvision_name)
    assert list(source.classes) == theirs.classes
    assert len({urlsplit(url).hostname for url in REAL_MIRRORS(source)}) > 1
    for file, checksum in zip(FILE_NAMES, source.checksums, strict=True):
        assert len(checksum) == 64 or checksum == "md5:" + dict(theirs.resources)[f"{file}.gz"]


def test_the_sample_is_balanced_and_has_its_own_name(sample):
    assert (sample.name, sample.train.inputs.shape) == ("fashion-mnist-sample", (8000, 1, 28, 28))
    assert set(np.bincount(sample.train.targets)) == {800}
    assert set(np.bincount(sample.test.targets)) == {200}


def test_the_script_cuts_the_shipped_sample(fashion, tmp_path):
    cut_sample(tmp_path)
    for name in FILE_NAMES:
        cut, shipped = (
            (folder / f"{name}.gz").read_bytes() for folder in (tmp_path, SAMPLE_FOLDER)
        )
        assert gzip.decompress(cut) == gzip.decompress(shipped)


@given(st.binary(max_size=40).map(lambda tail: b"\0\0\x08" + tail) | st.binary(max_size=20))
def test_any_bytes_are_an_idx_array_or_a_refusal(content):
    try:
        assert format_idx(parse_idx(content)) == content
    except LabError as error:
        assert "IDX" in str(error)


def test_a_kill_during_a_download_leaves_nothing_that_is_trusted_or_kept(mirror):
    folder = cache_folder() / "datasets/mnist"
    folder.mkdir(parents=True)
    script = f"""
import os, pathlib
from softmax_core.files import write_atomically
os.fsync = lambda _: os._exit(9)
write_atomically(pathlib.Path({str(folder / FILE_NAMES[0])!r}), b"half a file")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 9
    assert len(load_dataset("mnist").train) == 200
    assert {path.name for path in folder.iterdir()} == {f"{name}.gz" for name in FILE_NAMES}


def test_a_data_set_describes_itself_briefly(sample):
    assert len(repr(sample)) < 400 and "8,000 training" in repr(sample)
    assert len(repr(sample.train)) < 100
