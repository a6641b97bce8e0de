import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from torchvision.models import resnet18
from torchvision.transforms.functional import normalize

from softmax_core import Split, TrainConfig, load_dataset, load_model, predict, save_model, train
from softmax_core.errors import LabError
from softmax_core.features import FEATURE_KINDS, dinov2, resnet
from softmax_core.features.extraction import featured, transform
from softmax_core.features.resnet import Features
from softmax_core.features.weights import fetch_weights
from softmax_core.progress import finish
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import UploadStore
from softmax_core.training.plan import resolve
from tests.support import png, zipped

BLANK = Split(np.zeros((1, 1, 28, 28), np.uint8), np.zeros(1))
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def noise(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


def pretrained(name):
    try:
        return finish(fetch_weights(name))
    except LabError as error:
        pytest.skip(str(error))


def pictures(path, side, colour=True):
    """A zip of two dark pictures and two light ones."""
    rng, shape = np.random.default_rng(0), (side, side, 3) if colour else (side, side)
    files = {
        f"{name}/{k}.png": png(rng.integers(low, low + 60, shape, np.uint8))
        for name, low in (("dark", 0), ("light", 190))
        for k in range(2)
    }
    path.write_bytes(zipped(files))
    return load_dataset(path, test_fraction=0.5)


@pytest.fixture
def features():
    torch.manual_seed(0)
    return Features()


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


def test_pretrained_resnet_agrees_with_torchvision():
    reference, maps = resnet18().eval(), []
    reference.load_state_dict(safetensors.torch.load_file(pretrained("resnet18")))
    reference.layer4.register_forward_hook(lambda _, __, output: maps.append(output.detach()))
    images = noise(2, 3, 224, 224)
    reference(normalize(images, *IMAGENET))
    expected = maps[0].flatten(2).norm(dim=2) / 7
    features, _ = finish(resnet.fit(BLANK))
    torch.testing.assert_close(features.raw(images), expected, atol=1e-3, rtol=1e-3)


def test_pretrained_dinov2_agrees_with_timm_in_spite_of_rounding():
    reference = timm.create_model(
        FEATURE_KINDS["dinov2"].weights.repository.removeprefix("timm/"),
        pretrained=True,
        pretrained_cfg_overlay={"file": str(pretrained("dinov2"))},
        img_size=dinov2.Features.side,
    )
    images = noise(1, 3, dinov2.Features.side, dinov2.Features.side)
    with torch.no_grad():
        expected = reference.eval()(normalize(images, *IMAGENET))
    features, _ = finish(dinov2.fit(BLANK))
    assert (features.float().raw(images) - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize(
    ("side", "colour", "expected"),
    [
        (300, True, "dinov2"),
        (32, True, "dinov2"),
        (300, False, "dinov2"),
        (64, False, "pixels"),
        (28, False, "pixels"),
        (16, True, "pixels"),
    ],
)
def test_photos_default_to_dinov2_and_small_pictures_to_pixels(tmp_path, side, colour, expected):
    data = pictures(tmp_path / "a.zip", side, colour)
    UploadStore(tmp_path).save(data)
    for each in (data, UploadStore(tmp_path).load(data.name)):
        assert resolve(TrainConfig(), each).features == expected
        assert resolve(TrainConfig(features="pixels"), each).features == "pixels"


def test_a_default_run_on_photos_is_stored_small_and_predicts_alike(tmp_path):
    pretrained("dinov2")
    data = pictures(tmp_path / "a.zip", 40)
    run = train(data)
    assert run.config.features == "dinov2" and run.test["accuracy"] == 1
    save_model(run, tmp_path / "model")
    (store := RunStore(tmp_path)).save(run)
    assert max((tmp_path / "model").stat().st_size, store.path.stat().st_size) < 46e6
    loaded = load_model(tmp_path / "model")
    assert loaded.features.id == store.load(run.id).features.id == run.features.id

    trained_on = finish(featured(data, "dinov2")).train.inputs
    again = finish(transform(data.train, loaded.features, "")).inputs
    np.testing.assert_allclose(again, trained_on, atol=1e-4)
    labels = [answer["label"] for answer in predict(loaded, tmp_path / "a.zip")]
    assert labels == ["dark", "dark", "light", "light"]
