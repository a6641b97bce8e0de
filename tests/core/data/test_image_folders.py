import io
import random
import struct
import sys
import tracemalloc
import unicodedata
import zipfile

import numpy as np
import pytest
from PIL import Image

from softmax_core.data import archives
from softmax_core.data.images import image_folders
from softmax_core.data.images.image_folders import image_dataset
from softmax_core.data.images.pictures import open_picture
from softmax_core.data.images.thumbnails import PHOTO_SIDE, grey_thumbnail, photo_batch, to_photo
from softmax_core.errors import LabError
from softmax_core.limits import Limits
from softmax_core.progress import finish


def encoded(picture, format="PNG", **options):
    content = io.BytesIO()
    picture.save(content, format, **options)
    return content.getvalue()


def noise(seed, shape=(8, 8, 3)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8))


def pictures(*folders, each=5):
    """Distinct pictures, by path."""
    paths = [f"{folder}/{k}.png" for folder in folders for k in range(each)]
    return {path: encoded(noise(seed)) for seed, path in enumerate(paths)}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, data in files.items():
            archive.writestr(zipfile.ZipInfo(path), data, method)
    return content.getvalue()


def written(files, root):
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    return root


def load(source, **options):
    source = zipped(source) if isinstance(source, dict) else source
    return finish(image_dataset(source, "pets", **options))


def labels(data, split):
    return {
        photo.name: data.classes[k] for photo, k in zip(split.originals, split.targets, strict=True)
    }


def said(sentences, *words):
    return any(all(word in sentence for word in words) for sentence in sentences)


def test_a_folder_per_class_is_split_by_class():
    data = load(pictures("dogs", "cats", each=10))
    assert data.classes == ("cats", "dogs")
    assert data.train.inputs.shape == (16, 1, 28, 28)
    assert data.train.inputs.dtype == np.uint8
    assert np.bincount(data.test.targets).tolist() == [2, 2]
    for split in (data.train, data.test):
        assert all(name.startswith(label) for name, label in labels(data, split).items())
    assert not data.warnings


def test_the_test_split_may_be_empty():
    data = load(pictures("a", "b"), test_fraction=0)
    assert (len(data.train), len(data.test)) == (10, 0)
    assert photo_batch(data.test.originals).shape == (0, 3, PHOTO_SIDE, PHOTO_SIDE)


@pytest.mark.parametrize(
    ("folders", "classes", "n_test"),
    [
        (["x/y/a", "x/y/b/inner"], "a b", 2),
        (["./a", "/b"], "a b", 2),
        (["x\\a", "x\\b"], "a b", 2),
        (["train/a", "train/b"], "a b", 2),
        (["x/train/a", "x/train/b", "x/test/b"], "a b", 5),
        (["Train/a", "Train/b", "valid/B"], "a b", 5),
        (["train/A", "train/a", "test/A", "test/a"], "A a", 10),
        (["seg_train/seg_train/a", "seg_train/seg_train/b", "seg_test/seg_test/a"], "a b", 5),
        (["train/a", "train/b", "test"], "a b", 2),
        (["train/a", "train/b", "unlabelled"], "a b", 2),
        (["train/a", "train/b", "predict/new"], "a b", 2),
        (["train/a", "train/b", "à classer/x", "extra"], "a b", 2),
        (["car", "train"], "car train", 2),
        (["car", "train", "train/steam"], "car train", 3),
        (["car/red", "train/steam", "boat/sail"], "boat car train", 3),
        (["train/car", "train/train", "test/train"], "car train", 5),
    ],
)
def test_layouts(folders, classes, n_test):
    data = load(pictures(*folders))
    assert (" ".join(data.classes), len(data.test)) == (classes, n_test)


def test_classes_are_matched_by_name_when_a_split_lacks_one():
    data = load(pictures("train/a", "train/c", "val/a", "test/b", "test/c", each=1))
    assert labels(data, data.test) == {"test/b/0.png": "b", "test/c/0.png": "c"}
    assert labels(data, data.train)["val/a/0.png"] == "a"
    assert said(data.warnings, "no training pictures", ": b.")
    assert said(data.warnings, "fewer than")


def test_accents_match_however_they_are_stored():
    apart = unicodedata.normalize("NFD", "café")
    data = load(pictures("train/café", "train/猫", f"test/{apart}"))
    assert data.classes == ("café", "猫")
    assert set(data.test.targets) == {0}


@pytest.mark.parametrize(("stored", "label"), [("é".encode(), "café"), (b"\x82s", "cafés")])
def test_names_that_do_not_declare_their_encoding(stored, label):
    data = load(zipped(pictures("cafQQ", "tea")).replace(b"cafQQ", b"caf" + stored))
    assert data.classes[0] == label


@pytest.mark.parametrize(
    ("classes", "code_page"),
    [
        (["ソックス", "ソファ", "机"], "cp932"),  # the second byte of ソ is a backslash
        (["橘子", "苹果", "香蕉"], "gbk"),
        (["강아지", "고양이"], "cp949"),
        (["кошки", "собаки"], "cp866"),
    ],
)
def test_names_in_a_windows_code_page(classes, code_page):
    stand_ins = {name: "QRS"[k] * len(name.encode(code_page)) for k, name in enumerate(classes)}
    content = zipped(pictures(*(f"x/{each}" for each in stand_ins.values())))
    for name, stand_in in stand_ins.items():
        content = content.replace(f"x/{stand_in}/".encode(), f"x/{name}/".encode(code_page))
    assert list(load(content).classes) == classes


@pytest.mark.parametrize(
    ("folders", "header", "cell"),
    [
        (["train_images", "test_images"], "file,label", "{}.png"),
        (["train", "test"], "id,Sorte", "{}"),
        (["bilder"], "Datei,Sorte", "bilder/{}.png"),
    ],
)
def test_classes_can_come_from_a_table(folders, header, cell):
    rows = "".join(f"{cell.format(k)},{'ab'[k % 2]}\n" for k in range(10))
    files = pictures(*folders, each=11) | {"train.csv": f"{header}\n{rows}"}
    data = load(files | {"sample_submission.csv": f"{header}\n{rows}".replace(",b", ",a")})
    found = labels(data, data.train) | labels(data, data.test)
    assert found == {f"{folders[0]}/{k}.png": "ab"[k % 2] for k in range(10)}
    assert said(data.warnings, "no table gives their class", f"{folders[0]}/10.png")


def test_a_table_about_the_pictures_does_not_override_their_folders():
    files = pictures("cats", "dogs")
    rows = "".join(f"{name},{'xy'[k % 2]},{name[0] == 'c'}\n" for k, name in enumerate(files))
    files["about.csv"] = f"file,camera,label\n{rows}"
    assert load(files).classes == ("cats", "dogs")
    assert load(files, target="Camera").classes == ("x", "y")


def test_a_second_zip_can_be_the_test_split():
    data = load(pictures("cats", "dogs"), test=("new.zip", zipped(pictures("Dogs.", each=2))))
    assert (len(data.train), data.classes) == (10, ("cats", "dogs"))
    assert data.test.targets.tolist() == [1, 1]


def test_hidden_entries_are_ignored_and_other_skipped_files_are_listed():
    hidden = ["__MACOSX/x/a/0.png", "x/a/._0.png", "x/.cache/0.png", "x/a/Thumbs.db", "../0.png"]
    files = pictures("x/a", "x/b", each=10) | dict.fromkeys(
        [*hidden, "cover.png"], encoded(noise(99))
    )
    files |= {"x/a/broken.jpg": b"\xff\xd8\xff", "x/docs/notes.txt": b"hello", "x/empty/": b""}
    data = load(files)
    assert data.classes == ("a", "b")
    assert len(data.train) + len(data.test) == 20
    assert said(data.notes, "x/docs/notes.txt")
    assert len(data.warnings) == 2
    assert said(data.warnings, "no class's folder: cover.png.")
    assert said(data.warnings, "damaged", ": x/a/broken.jpg.")


def test_prediction_prepares_a_file_as_training_did():
    files = {
        "a/wide.JPG": encoded(noise(0, (300, 700, 3)), "JPEG"),
        "a/clear.webp": encoded(noise(1, (90, 40, 4)), "WEBP"),
        "b/palette.GIF": encoded(noise(2), "GIF"),
        "b/line.png": encoded(noise(4, (1, 2000))),
        "b/dot.bmp": encoded(noise(3, (1, 1)), "BMP"),
    }
    train = load(files, test_fraction=0).train
    assert len(train) == 5
    for grey, photo in zip(train.inputs, train.originals, strict=True):
        picture = open_picture(files[photo.name], photo.name)
        assert np.array_equal(grey[0], grey_thumbnail(picture))
        assert photo == to_photo(picture, photo.name)
    assert photo_batch(train.originals).shape == (5, 3, PHOTO_SIDE, PHOTO_SIDE)


def test_a_grey_picture_of_the_right_size_is_unchanged():
    picture = noise(0, (28, 28))
    assert np.array_equal(grey_thumbnail(open_picture(encoded(picture), "x")), picture)


def test_photos_keep_their_colours_and_proportions():
    picture = Image.new("RGBA", (300, 200))
    picture.paste("red", (0, 0, 150, 100))
    (batch,) = photo_batch([to_photo(picture, "x")])
    np.testing.assert_allclose(batch[:, 60, 20], (255, 0, 0), atol=3)
    np.testing.assert_allclose(batch[:, 60, -20], (255, 255, 255), atol=3)
    np.testing.assert_allclose(batch[:, 20, 20], (128, 128, 128), atol=3)


def test_copies_stay_on_one_side_whatever_their_format():
    files = {
        f"{'ab'[seed % 2]}/{seed}.{format}": encoded(noise(seed), format)
        for seed in range(20)
        for format in ("png", "bmp", "tiff")
    }
    data = load(files)
    train, test = ({row.tobytes() for row in split.inputs} for split in (data.train, data.test))
    assert (len(train), len(test), len(train & test)) == (16, 4, 0)
    assert said(data.notes, "copies (40)")


def test_copies_across_the_users_own_splits_or_classes_are_reported():
    files = pictures("train/a", "train/b", "test/a")
    files |= {"test/a/leak.png": files["train/a/0.png"], "train/b/odd.png": files["train/a/1.png"]}
    data = load(files)
    assert said(data.warnings, "also in training", ": test/a/leak.png.")
    assert said(data.warnings, "different classes: train/a/1.png, train/b/odd.png.")


def test_a_zip_in_any_order_and_its_folder_give_the_same_data(tmp_path):
    files = pictures("x/a", "x/b", "x/é") | {"x/a/bad.png": b"", "x/.hidden/0.png": b""}
    (tmp_path / "pets.zip").write_bytes(zipped(files))
    expected = load(files)
    for source in (
        dict(reversed(files.items())),
        written(files, tmp_path / "in"),
        tmp_path / "pets.zip",
    ):
        data = load(source)
        assert (data.classes, data.warnings) == (expected.classes, expected.warnings)
        assert labels(data, data.test) == labels(expected, expected.test)
        assert np.array_equal(data.train.inputs, expected.train.inputs)


@pytest.mark.skipif(sys.platform == "win32", reason="only an administrator can make links")
def test_links_are_followed_but_not_in_circles(tmp_path):
    written(pictures("pets/a", "elsewhere"), tmp_path)
    (tmp_path / "pets/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "pets/a/loop").symlink_to(tmp_path / "pets")
    data = load(tmp_path / "pets")
    assert (data.classes, len(data.train) + len(data.test)) == (("a", "b"), 10)


def with_field(content, offset, format, value):
    """The zip with one field changed in the listing of its first entry."""
    changed = bytearray(content)
    struct.pack_into(format, changed, content.index(b"PK\x01\x02") + offset, value)
    return bytes(changed)


GOOD = zipped(pictures("a", "b", each=2))
REFUSALS = [
    (b"", "not a zip"),
    (GOOD[:-30], "damaged"),
    (with_field(GOOD, 16, "<I", 0), "damaged"),  # the checksum
    (with_field(GOOD, 8, "<H", 1), "password"),
    (with_field(GOOD, 24, "<I", 2**31), "a/0.png is larger than"),
    (zipped(pictures("a", "b"), zipfile.ZIP_BZIP2), "compression method"),
    ({}, "no classes"),
    ({"0.png": encoded(noise(0))}, "no class's folder: 0.png"),
    (pictures("x/a"), r"only one class to train on \(a\)"),
    (pictures("a") | {"b/0.png": b"text"}, "only one class.*b/0.png"),
    (pictures("train", "test"), "no class folders"),
]


@pytest.mark.parametrize(("source", "message"), REFUSALS, ids=[each[1] for each in REFUSALS])
def test_refusals_name_the_cause(source, message):
    with pytest.raises(LabError, match=message):
        load(source)


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(LabError, match="nowhere"):
        load(tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (archives, "MAX_ZIP_BYTES", "larger than"),
        (archives, "MAX_ENTRIES", "files and folders"),
        (Limits, "images", "15 pictures"),
        (image_folders, "MAX_CLASSES", "3 class folders"),
        (Limits, "image_bytes", "smaller copy"),
        (image_folders, "MAX_UNPACKED_BYTES", "unpacked"),
    ],
)
def test_limits_refuse_before_any_picture_is_read(monkeypatch, tmp_path, module, limit, message):
    limits = Limits(**{limit: 2} if module is Limits else {})
    if module is not Limits:
        monkeypatch.setattr(module, limit, 2)
    monkeypatch.setattr(image_folders, "_read", lambda *_: pytest.fail("read a picture"))
    files = pictures("a", "b", "c")
    for source in [files] if limit == "MAX_ZIP_BYTES" else [files, written(files, tmp_path)]:
        with pytest.raises(LabError, match=message):
            load(source, limits=limits)


def test_an_entry_that_understates_its_size_is_not_inflated():
    bomb = with_field(zipped({"a/0.png": bytes(30_000_000)} | pictures("b")), 24, "<I", 100)
    tracemalloc.start()
    try:
        with pytest.raises(LabError, match="damaged"):
            load(bomb)
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_a_mutated_zip_gives_a_dataset_or_a_refusal():
    rng = random.Random(0)
    original = zipped(pictures("train/é", "train/b", "test/b", each=1))
    outcomes = set()
    for _ in range(1500):
        content = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            start = rng.choice([rng.randrange(len(content)), len(content) - rng.randint(1, 200)])
            content[start : start + rng.choice([1, 1, 1, 4])] = rng.randbytes(
                rng.choice([0, 1, 1, 4])
            )
        try:
            outcomes.add(len(load(bytes(content)).classes) >= 2)
        except LabError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
