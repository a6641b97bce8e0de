"""How often real photos are named rightly: `python -m benchmarks.photos FOLDER`.

FOLDER holds a folder for each class of Alexey Grigorev's clothing-dataset-small. The first table
is for models of Fashion-MNIST, and the second for models that are trained on the photos.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks.timing import row, table
from softmax_core import TrainConfig, load_dataset, predict, train
from softmax_core.features import FEATURE_KINDS
from softmax_core.features.extraction import featured
from softmax_core.progress import finish
from softmax_core.settings import PRESETS
from softmax_core.training.trainer import Trainer

FOLDS = 7  # so that 400 photos leave about 340 to train on
RIGHT_ANSWERS = {
    "t-shirt": {"T-shirt/top"},
    "pants": {"Trouser"},
    "longsleeve": {"Pullover"},
    "dress": {"Dress"},
    "outwear": {"Coat"},
    "shirt": {"Shirt"},
    "shoes": {"Sandal", "Sneaker", "Ankle boot"},
}


def trained_on_fashion(folder: Path) -> None:
    files = [file for name in RIGHT_ANSWERS for file in sorted((folder / name).iterdir())]
    data = load_dataset("fashion-mnist")
    table(f"Model, on {len(files)} photos", "Seed 0", "Mean of three seeds")
    for preset in ("textbook", "best"):
        scores = []
        for seed in range(3):
            answers = predict(
                train(data, replace(TrainConfig(**PRESETS[preset]), seed=seed)), files
            )
            scores.append(
                np.mean(
                    [a["label"] in RIGHT_ANSWERS[Path(a["source"]).parent.name] for a in answers]
                )
            )
        row(preset, f"{scores[0]:.1%}", f"{np.mean(scores):.1%}")


def trained_on_photos(folder: Path) -> None:
    """Cross-validation at the default settings. Features are extracted once, without labels."""
    data = load_dataset(folder, test_fraction=0)
    y = data.train.targets
    table(f"Features, on {len(y)} photos", "Mean of three shuffles", "Each")
    for name in FEATURE_KINDS:
        x = finish(featured(data, name)).train.inputs.reshape(len(y), -1)
        x = x / 255 if x.dtype == np.uint8 else x
        right = np.zeros((3, len(y)), bool)
        for seed in range(3):
            for rows, held in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(x, y):
                trainer = Trainer(data, TrainConfig(features=name), rows=rows)
                while trainer.status == "running":
                    trainer.advance()
                run = trainer.result()
                right[seed, held] = (x[held] @ run.weight.T + run.bias).argmax(axis=1) == y[held]
        row(name, f"{right.mean():.1%}", ", ".join(f"{each:.1%}" for each in right.mean(axis=1)))


if __name__ == "__main__":
    trained_on_fashion(Path(sys.argv[1]))
    trained_on_photos(Path(sys.argv[1]))
