"""Each mistake is made as a student would make it, by editing a solution, and must be named."""

import inspect
import math
import sys

import numpy as np
import pytest
import torch

from notebooks import solutions
from softmax_core.exercises import EXERCISES, check

MAXIMUM, NORMALISER = " - logits.amax(dim=1, keepdim=True)", "powers.sum(dim=1, keepdim=True)"
PICKED = "log_p[range(len(y)), y]"
SHARE = "(logits.argmax(dim=1) == y).float().mean()"
MEANS = "total_loss / samples"
SCORED = "logits, y = torch.cat(logits), torch.cat(labels)"
NORMAL = "nn.init.normal_(layer.weight, std=0.01)"
STEP = "w_gradient, b_gradient = gradient(w, b, x, y)"

# For each exercise: the text to replace, what replaces it, and words that the diagnosis must hold.
EDITS = {
    "batches": [
        ("0, len(x),", "0, len(x) - batch_size + 1,", "short last batch is dropped"),
        ("0, len(x),", "0, len(x) + 1,", "batch is empty"),
        ("start + batch_size", "start + batch_size - 1", "exactly batch_size"),
        ("range(0, len(x), batch_size)", "iter(int, 1)", "past one epoch"),
        ("randperm", "arange", "not shuffled"),
        ("torch.randperm(len(x))", "torch.randint(len(x), (len(x),))", "repeat"),
        ("order = ", "torch.manual_seed(1); order = ", "same order"),
        (
            "order[start : start + batch_size]",
            "order.sort()[0][start:][:batch_size].flip(0)",
            "Neighbours",
        ),
        ("y[rows]", "y[start : start + batch_size]", "lost their labels"),
        ("x[rows], y[rows]", "y[rows], x[rows]", "whole rows of x"),
        ("yield", "return", "Use `yield`"),
    ],
    "softmax": [
        ("dim=1", "dim=0", "wrong axis"),
        (NORMALISER, "powers.sum(dim=0, keepdim=True)", "wrong axis"),
        ("amax(dim=1", "amax(dim=0", "wrong axis"),
        (NORMALISER, "powers.sum()", "No axis"),
        (NORMALISER, "powers.sum(dim=1)", "keepdim"),
        (", keepdim=True", "", "keepdim"),
        (MAXIMUM, " - logits.amax(dim=1)", "keepdim"),
        (MAXIMUM, "", "No maximum"),
        (MAXIMUM, ".double()", "No maximum"),
        (MAXIMUM, " - logits.max()", "One maximum for the whole batch"),
        ("amax", "amin", "other than the maximum"),
        ("amax", "mean", "other than the maximum"),
        ("amax", "max", ".values"),
        (f" / {NORMALISER}", "", "not divided"),
        (f"({'logits' + MAXIMUM}).exp()", "logits", "without exp"),
        (f"powers / {NORMALISER}", "logits.log_softmax(1)", "logs of"),
        (f"powers / {NORMALISER}", "logits.softmax(1).softmax(1)", "twice"),
        (f"powers / {NORMALISER}", "logits.softmax(1).squeeze()", "squeeze"),
    ],
    "cross_entropy": [
        (".mean()", ".sum()", "sum in place of a mean"),
        (".mean()", "", "each sample's loss"),
        (".mean()", ".mean() / len(y)", "once too often"),
        ("-log_p", "log_p", "minus sign"),
        ("dim=1", "dim=0", "wrong axis"),
        (MAXIMUM, "", "No maximum"),
        (MAXIMUM, " - logits.max()", "One maximum"),
        ("amax", "amin", "other than the maximum"),
        (MAXIMUM, ".softmax(1)", "twice"),
        (PICKED, "(torch.eye(logits.shape[1])[y] * log_p.exp().log()).sum(1)", "log of zero"),
        ("-log_p", "-logits.softmax(1).log()", "log of zero"),
        ("-log_p", "-(logits.softmax(1) + 1e-9).log()", "log of zero"),
        ("-log_p", "-logits.log()", "negative number"),
        ("-log_p", "-logits.softmax(1).log2()", "base 2"),
        ("-log_p", "-logits.softmax(1).log10()", "base 10"),
        ("-log_p", "-logits.softmax(1)", "log is missing"),
        ("-log_p", "-logits", "taken for log-probabilities"),
        (PICKED, "log_p[:, y]", "(n, 1) against (n,)"),
        (PICKED, "log_p.amax(1)", "ignores y"),
        (PICKED, "(nn.functional.one_hot(y) * log_p).sum(1)", "taken from y"),
        (PICKED, "(torch.eye(len(y.unique()))[y] * log_p).sum(1)", "taken from y"),
        (PICKED, "(nn.functional.one_hot(y, 10) * log_p).sum(1)", "num_classes is not"),
        ("shifted = logits", "shifted = (logits := logits.squeeze())", "squeeze"),
    ],
    "accuracy": [
        (".mean()", ".sum()", "sum in place of a mean"),
        (".mean()", "", "which samples"),
        (".float()", "", "with .float()"),
        (".mean()", ".mean() * 100", "percentage"),
        ("dim=1", "dim=0", "wrong axis"),
        ("dim=1", "", "No axis"),
        ("argmax", "amax", "max is used in its place"),
        (".mean()", ".sum() / logits.shape[1]", "number of classes"),
        ("dim=1", "dim=1, keepdim=True", "(n, 1) against (n,)"),
        (SHARE, "logits.softmax(1).amax(1).mean()", "labels are ignored"),
        ("== y", "== logits.argmax(1)", "labels are ignored"),
    ],
    "gradient": [
        (" / len(x)", "", "sum in place of a mean"),
        ("errors.mean", "errors.sum", "sum in place of a mean"),
        (" / len(x)", " / len(x) ** 2", "samples twice"),
        ("return errors.T", "return -errors.T", "sign"),
        ("-= 1", "-= 0", "one-hot"),
        ("[range(len(y)), y] -= 1", " = errors - nn.functional.one_hot(y)", "taken from y"),
        ("softmax(", "(", "Softmax is missing"),
        (" + b)", ")", "bias is left out"),
        ("softmax(x @ w.T + b)", "softmax(softmax(x @ w.T + b))", "twice"),
        ("softmax(x @ w.T + b)", "(x @ w.T + b).softmax(0)", "wrong axis"),
        ("errors.T @ x", "x.T @ errors", "transposed"),
        ("errors.T @ x", "errors @ x", "transpose missing"),
        ("dim=0", "dim=1", "should have shape (3,)"),
    ],
    "sgd_step": [
        ("w - lr", "w + lr", "uphill"),
        ("lr * ", "", "learning rate"),
        ("b - lr * b_gradient", "b", "not moved"),
        ("return ", "", "not moved"),
        (STEP, f"{STEP}; softmax(x @ w.T + b) - nn.functional.one_hot(y)", "taken from y"),
        ("lr * ", "lr * len(x) * ", "sum in place of a mean"),
        (
            f"{STEP}\n    return w - lr * w_gradient, b - lr * b_gradient",
            "cross_entropy(x @ w.T + b, y).backward()\n    w.data -= lr * w.grad\n"
            "    b.data -= lr * b.grad",
            "missing zero_grad",
        ),
        (
            f"{STEP}\n    return w - lr * w_gradient, b - lr * b_gradient",
            "cross_entropy(x @ w.T + b, y).backward()\n    w -= lr * w.grad; b -= lr * b.grad",
            "no_grad",
        ),
    ],
    "make_model": [
        (NORMAL, "", "nn.Linear's own"),
        (NORMAL, "nn.init.zeros_(layer.weight)", "all equal"),
        (NORMAL, "nn.init.uniform_(layer.weight, -0.0173, 0.0173)", "uniform"),
        ("std=0.01", "0.01", "takes the mean"),
        ("0.01", "0.1", "wrong size"),
        ("std=0.01", "0.01, 0.01", "not centred"),
        ("(features, classes)\n", "(784, 10)\n", "a size fixed"),
        ("nn.init.zeros_(layer.bias)", "", "bias is not set"),
        ("return layer", "return nn.Sequential(layer, nn.Softmax(1))", "twice"),
        ("return layer", "return nn.Sequential(layer, nn.ReLU())", "not linear"),
        ("return layer", "return layer.requires_grad_(False)", "one weight matrix"),
        ("return layer", "return layer.weight", "nn.Module"),
        ("(features, classes)\n", "(features, 1)\n", "one logit for each class"),
    ],
    "train_epoch": [
        ("optimizer.zero_grad()", "", "missing zero_grad"),
        ("optimizer.step()", "", "Nothing was learned"),
        ("loss.backward()", "loss.backward(); optimizer.zero_grad()", "Nothing was learned"),
        ("model(x)", "model(x).softmax(1)", "twice"),
        ("(logits, y)", "(logits, y, reduction='sum')", "sum in place of a mean"),
        ("in loader", "in list(loader)[:-1]", "short last batch is dropped"),
        ("    return", "        return", "Only one batch"),
        ("loss.item() * len(y)", "loss.item()", "divided by the number of samples"),
        ("loss.item() * len(y)", "loss.item() / len(loader) * 11", "mean of batch means"),
        ("loss.item() * len(y)", "loss.item() * loader.batch_size", "counted as full"),
        ("loss.item() *", "cross_entropy(model(x), y).item() *", "after its step"),
        ("samples += len(y)", "samples += loader.batch_size", "counted as full"),
        ("samples += len(y)", "samples += 1", "number of batches"),
        (f"{MEANS}, total_right / samples", "evaluate(model, loader)", "epoch is over"),
        (MEANS, "total_loss", "sum in place of a mean"),
        (MEANS, "loss", "one batch, the last"),
        (f"{MEANS}, total_right / samples", f"total_right / samples, {MEANS}", "come first"),
        ("total_right / samples", "accuracy(logits, y)", "one batch, the last"),
        ("total_right / samples", "100 * total_right / samples", "percentage"),
    ],
    "evaluate": [
        (SCORED, "logits, y = logits[0], labels[0]", "one batch, the first"),
        (SCORED, "logits, y = logits[-1], labels[-1]", "one batch, the last"),
        ("in loader", "in list(loader)[:-1]", "short last batch is dropped"),
        ("model(x)", "model(x).softmax(1)", "twice"),
        (SCORED, f"{SCORED}; model.bias.data += 1", "only score"),
        (
            "accuracy(logits, y).item()",
            "sum(accuracy(model(x), y) for x, y in loader) / len(loader)",
            "mean of batch means",
        ),
    ],
    "make_data": [
        ("randn(n)", "randn(1)", "One number is added to every target"),
        ("noise * torch.randn(n)", "noise", "One number is added to every target"),
        ("randn(n)", "randn(n, 1)", "(n, 1) against (n,)"),
        ("randn(n)", "rand(n)", "not centred"),
        ("noise * ", "noise**2 * ", "wrong size"),
        ("noise * ", "0 * ", "No noise"),
        ("noise * ", "", "multiplied by `noise`"),
        (" + b", "", "bias is left out"),
        ("torch.rand(", "torch.ones(", "Every sample is the same"),
    ],
    "squared_error": [
        (".reshape(y.shape)", "", "(n, 1) against (n,)"),
        (".mean()", ".sum()", "sum in place of a mean"),
        (".mean()", "", "each sample's loss"),
        (".mean()", ".mean() / 2", "half"),
        (".mean()", ".mean().sqrt()", "RMSE"),
        (" ** 2", ".abs()", "not squared"),
        (" ** 2).mean()", ").mean() ** 2", "mean is squared"),
    ],
    "fit_linear": [
        (
            "squared_error(layer(x_batch), y_batch)",
            "(layer(x_batch) - y_batch).square().mean()",
            "(n,)",
        ),
        ("lr=0.1", "lr=0.005", "stops short"),
        ("lr=0.1", "lr=2", "diverges"),
        ("optimizer.zero_grad()", "", "zero_grad"),
        ("layer.bias.detach()[0]", "0", "bias is not learned"),
        ("layer.weight.detach()[0]", "0", "a weight for each feature"),
    ],
}


def edited(name, old, new):
    source, namespace = inspect.getsource(getattr(solutions, name)), dict(vars(solutions))
    assert old in source
    exec(source.replace(old, new), namespace)
    return namespace[name]


@pytest.mark.parametrize(
    ("name", "old", "new", "words"), [(name, *edit) for name in EXERCISES for edit in EDITS[name]]
)
def test_the_mistake_is_named(name, old, new, words):
    result = check(name, edited(name, old, new))
    facts, _, diagnosis = str(result).partition("Likely mistake:")
    assert not result and words in diagnosis, result
    assert " = " in facts and ("Expected" in facts or "It raised" in facts)
    assert len(str(result)) < 1000


def test_a_report_gives_the_input_and_both_answers():
    assert str(check("softmax", edited("softmax", MAXIMUM, ""))).splitlines()[:7] == [
        "✗ softmax(logits) is not right yet.",
        "  logits = [[1000., 1001., 1002.],",
        "            [1002., 1000.,  999.]]",
        "Expected: [[0.09  , 0.2447, 0.6652],",
        "           [0.8438, 0.1142, 0.042 ]]",
        "Got: [[nan, nan, nan],",
        "      [nan, nan, nan]]",
    ]


def test_an_error_is_shown_with_the_students_line():
    def softmax(logits):
        return logits.exp() / logits.no_such_method()

    report = str(check("softmax", softmax))
    assert "AttributeError" in report and "return logits.exp() / logits.no_such_method()" in report


def test_only_the_function_itself_is_blamed_for_its_arguments():
    assert "does not take the arguments" in str(check("sgd_step", solutions.gradient))
    inner = check("sgd_step", edited("sgd_step", "gradient(w, b, x, y)", "gradient(w, b, x)"))
    assert "positional argument" in str(inner) and "does not take" not in str(inner)


def test_a_mistake_in_numpy_is_named_too():
    def overflows(logits):
        return np.exp(logits) / np.sum(np.exp(logits), axis=1, keepdims=True)

    def crashes(logits):
        largest = np.max(logits, axis=1, keepdims=True)
        return np.exp(logits - largest).no_such_method()

    assert "No maximum" in str(check("softmax", overflows))
    assert "no_such_method" in str(check("softmax", crashes))


def test_a_mistake_in_plain_python_is_named_though_it_raises():
    def softmax(logits):
        return [[math.exp(o) / sum(map(math.exp, row)) for o in row] for row in logits.tolist()]

    def cross_entropy(logits, y):
        return -sum(math.log(p[k]) for p, k in zip(logits.softmax(1), y, strict=True)) / len(y)

    assert "No maximum" in str(check("softmax", softmax))
    assert "log of zero" in str(check("cross_entropy", cross_entropy))


ODD_ANSWERS = None, "text", [], {}, (None, None), [[1], 2], object(), torch.ones(2, 0), 1j, 10**400


@pytest.mark.parametrize("name", EXERCISES)
def test_no_answer_raises_or_passes(name):
    def unwritten(*given):
        raise NotImplementedError

    def endless(*given):
        return endless(*given)

    functions = [lambda *given, answer=answer: answer for answer in ODD_ANSWERS]
    for function in (*functions, lambda: 0, lambda *given: sys.exit(), endless, torch.ones(1)):
        assert str(check(name, function)).startswith("✗")
    assert "not written yet" in str(check(name, unwritten))
