"""A student's whole run, held against the textbook recipe's: lr 0.1, batch 256, 10 epochs."""

from collections.abc import Sequence

from softmax_core import from_scratch
from softmax_core.data.builtin.mnist import FULL, SAMPLE
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.exercises.trial import Result

PUBLISHED = (0.7842, 0.5694, 0.5243, 0.5010, 0.4849, 0.4735, 0.4634, 0.4579, 0.4525, 0.4468)
# How far the seed alone can move an epoch's loss. The sample's epochs are shorter, so noisier.
TOLERANCES = {FULL: 0.006, SAMPLE: 0.03}


def check_losses(dataset: Dataset, losses: Sequence[float]) -> Result:
    """The published table is for all of Fashion-MNIST. On the sample, from_scratch.py stands in."""
    if dataset.name not in TOLERANCES:
        raise LabError(f"There are losses to compare with only for {FULL} and {SAMPLE}.")
    if len(losses) != len(PUBLISHED):
        return Result(False, f"Give a loss for each of 10 epochs. There are {len(losses)}.")
    source, expected = "the published table", list(PUBLISHED)
    if dataset.name == SAMPLE:
        x, y = dataset.train.inputs.reshape(-1, 784) / 255, dataset.train.targets
        expected = [loss for loss, _ in from_scratch.fit(x, y, len(dataset.classes))[2]]
        source = "from_scratch.py's on the sample (the published table needs the full data)"

    tolerance, lines, matches = TOLERANCES[dataset.name], ["epoch   yours  expected"], []
    for epoch, (loss, wanted) in enumerate(zip(map(float, losses), expected, strict=True), 1):
        matches.append(abs(loss - wanted) <= tolerance)
        lines.append(f"{epoch:5} {loss:7.4f} {wanted:9.4f}  {'✓' if matches[-1] else '✗'}")
    verdict = f"Your losses {'match' if all(matches) else 'do not match'} {source}"
    if not all(matches):
        lines.append("Check the recipe: pixels / 255, lr 0.1, batch size 256, and a new model.")
        lines.append("If only epoch 1 misses, and narrowly, that can be chance: train again.")
    return Result(all(matches), "\n".join([f"{verdict}, to within {tolerance}.", *lines]))
