import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from torchvision.models import resnet18
from torchvision.transforms.functional import normalize

from softmax_core import Split
from softmax_core.errors import LabError
from softmax_core.features import FEATURE_KINDS, dinov2, resnet
from softmax_core.features.resnet import Features
from softmax_core.features.weights import fetch_weights
from softmax_core.progress import finish

BLANK = Split(np.zeros((1, 1, 28, 28), np.uint8), np.zeros(1))
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def noise(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


def pretrained(name):
    try:
        return finish(fetch_weights(name))
    except LabError as error:
        pytest.skip(str(error))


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
