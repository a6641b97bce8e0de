"""What the pages ought to show, worked out with the torch model and none of the app's analysis."""

import torch


def logits(run, dataset):
    with torch.no_grad():
        return run.model(torch.from_numpy(dataset.test.inputs) / 255)


def probabilities(run, dataset):
    return logits(run, dataset).double().softmax(dim=1).numpy()


def predicted(run, dataset):
    return logits(run, dataset).argmax(dim=1).numpy()
