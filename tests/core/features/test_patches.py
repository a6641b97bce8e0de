import numpy as np
import pytest
import safetensors.torch
import torch

from softmax_core import Split
from softmax_core.features import patches
from softmax_core.features.patches import FILTERS, Features
from softmax_core.progress import finish


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 1, 28, 28), dtype=np.uint8)


def floats(images):
    return torch.from_numpy(images) / 255


def fit(images):
    return patches.fit(Split(images, np.zeros(len(images))))


@pytest.fixture(scope="module")
def features():
    return finish(fit(noise(100)))[0]


def test_training_features_are_standardised(features):
    values = features(floats(noise(100)))
    assert values.shape == (100, FILTERS * features.cells**2)
    assert values.dtype == torch.float32
    assert values.mean(0).abs().max() < 1e-3
    assert (values.std(0, correction=0) - 1).abs().max() < 1e-3


def test_a_feature_is_the_root_of_a_cells_mean_match(features):
    image = noise(1, seed=1)
    padded = np.pad(image[0, 0] / 255, 3)
    matches = []
    for row in range(4, 8):
        for column in range(24, 28):
            patch = padded[row : row + 7, column : column + 7].flatten()
            patch -= patch.mean()
            matches.append(features.filters.numpy() @ patch / np.linalg.norm(patch))
    by_cell = features.raw(floats(image)).view(FILTERS, features.cells, features.cells)
    expected = np.sqrt(np.maximum(matches, 0).mean(0))
    np.testing.assert_allclose(by_cell[:, 1, 6], expected, atol=1e-4)


def test_features_do_not_depend_on_the_rest_of_the_batch(features):
    images = floats(noise(40, seed=1))
    alone = torch.cat([features(image[None]) for image in images])
    torch.testing.assert_close(features(images), alone, atol=1e-2, rtol=0)
    assert features(images[:0]).shape == (0, features.size)


def test_contrast_does_not_matter(features):
    images = floats(noise(5, seed=1))
    torch.testing.assert_close(features(images / 2), features(images), atol=1e-2, rtol=0)


def test_a_model_file_restores_the_features(features):
    restored = Features()
    restored.load_state_dict(safetensors.torch.load(safetensors.torch.save(features.state_dict())))
    images = floats(noise(3, seed=1))
    assert torch.equal(restored(images), features(images))
    assert not list(restored.parameters())


def test_fitting_neither_uses_nor_moves_the_global_seed(features):
    state = torch.manual_seed(123).get_state()
    assert torch.equal(finish(fit(noise(100)))[0].filters, features.filters)
    assert torch.equal(torch.get_rng_state(), state)


def test_fitting_reports_progress_and_stops_at_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(patches, "IMAGES_FOR_STATISTICS", 64)
    few, many = ([step.fraction for step in fit(noise(count))] for count in (64, 640))
    assert few == many == sorted(many)
    assert 0.5 < many[-1] <= 1


def test_flat_patches_do_not_become_filters():
    images = np.zeros((20, 1, 28, 28), np.uint8)
    images[:, :, 10:12, 10:12] = noise(20)[:, :, :2, :2]
    assert finish(fit(images))[0].filters.norm(dim=1).min() > 0.99


@pytest.mark.parametrize("images", [noise(1), noise(20), noise(20) * 0, noise(20) | 255])
def test_few_or_blank_images_give_bounded_features(images):
    values = finish(fit(images))[0](floats(noise(5, seed=1)))
    assert values.abs().max() <= 1 / patches.MIN_STD


def test_a_linear_model_learns_textures_that_it_cannot_learn_from_pixels():
    rng = np.random.default_rng(0)
    phases = rng.uniform(0, 2 * np.pi, (400, 1, 1, 1))
    images = (127 + 100 * np.sin(np.arange(28) * 1.3 + phases) + noise(400) / 10).astype(np.uint8)
    images[::2] = images[::2].transpose(0, 1, 3, 2)  # stripes across, not down
    signs = torch.tensor([1.0, -1.0]).repeat(200)

    def accuracy(inputs):
        inputs = inputs - inputs[:200].mean(0)
        weights = signs[:200] @ inputs[:200]  # the difference between the class means
        return ((inputs[200:] @ weights).sign() == signs[200:]).float().mean()

    assert accuracy(floats(images).flatten(1)) < 0.8
    assert accuracy(finish(fit(images[:200]))[0](floats(images))) > 0.98
