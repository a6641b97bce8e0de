"""How often real photos are named rightly: `python -m benchmarks.photos FOLDER`.

FOLDER holds a folder for each class of Alexey Grigorev's clothing-dataset-small.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import row, table
from softmax_core import TrainConfig, load_dataset, predict, train
from softmax_core.settings import PRESETS

RIGHT_ANSWERS = {
    "t-shirt": {"T-shirt/top"},
    "pants": {"Trouser"},
    "longsleeve": {"Pullover"},
    "dress": {"Dress"},
    "outwear": {"Coat"},
    "shirt": {"Shirt"},
    "shoes": {"Sandal", "Sneaker", "Ankle boot"},
}


def main(folder: Path) -> None:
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


if __name__ == "__main__":
    main(Path(sys.argv[1]))
