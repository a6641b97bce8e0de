"""One right answer to each exercise. `softmax-lab notebook --solutions` fills them in."""

import torch
from torch import nn


def batches(x, y, batch_size):
    order = torch.randperm(len(x))
    for start in range(0, len(x), batch_size):
        rows = order[start : start + batch_size]  # the last one may be short
        yield x[rows], y[rows]


def softmax(logits):
    powers = (logits - logits.amax(dim=1, keepdim=True)).exp()
    return powers / powers.sum(dim=1, keepdim=True)


def cross_entropy(logits, y):
    shifted = logits - logits.amax(dim=1, keepdim=True)
    log_p = shifted - shifted.exp().sum(dim=1, keepdim=True).log()
    return -log_p[range(len(y)), y].mean()


def accuracy(logits, y):
    return (logits.argmax(dim=1) == y).float().mean()


def gradient(w, b, x, y):
    errors = softmax(x @ w.T + b)  # (n, classes)
    errors[range(len(y)), y] -= 1
    return errors.T @ x / len(x), errors.mean(dim=0)


def sgd_step(w, b, x, y, lr):
    w_gradient, b_gradient = gradient(w, b, x, y)
    return w - lr * w_gradient, b - lr * b_gradient


def make_model(features, classes):
    layer = nn.Linear(features, classes)
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.zeros_(layer.bias)
    return layer


def train_epoch(model, loader, optimizer):
    total_loss = total_right = samples = 0
    for x, y in loader:
        logits = model(x)
        loss = nn.functional.cross_entropy(logits, y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total_loss += loss.item() * len(y)
        total_right += (logits.argmax(dim=1) == y).sum().item()
        samples += len(y)
    return total_loss / samples, total_right / samples


def evaluate(model, loader):
    with torch.no_grad():
        logits, labels = zip(*((model(x), y) for x, y in loader), strict=True)
    logits, y = torch.cat(logits), torch.cat(labels)
    return cross_entropy(logits, y).item(), accuracy(logits, y).item()


def make_data(w, b, n, noise):
    x = torch.rand(n, len(w))
    return x, x @ w + b + noise * torch.randn(n)


def squared_error(predictions, y):
    return ((predictions.reshape(y.shape) - y) ** 2).mean()


def fit_linear(x, y):
    layer = nn.Linear(x.shape[1], 1)
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
    for _epoch in range(10):
        for x_batch, y_batch in batches(x, y, 10):
            optimizer.zero_grad()
            squared_error(layer(x_batch), y_batch).backward()
            optimizer.step()
    return layer.weight.detach()[0], layer.bias.detach()[0]
