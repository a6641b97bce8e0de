"""A short PyTorch script that repeats a run. Only our own names and checked numbers go into it."""

from softmax_core.data.builtin.mnist import FULL, SAMPLE, TITLES
from softmax_core.data.builtin.sources import SOURCES
from softmax_core.engines import OPTIMIZERS
from softmax_core.errors import LabError
from softmax_core.training.plan import SCATTER, split_sizes
from softmax_core.training.run import Run
from softmax_core.training.steering import phases

_START = '''"""Softmax regression on {title}, as trained in Softmax Lab."""

import torch
from torch import nn
from torchvision import datasets


def load(train):
    data = datasets.{source}("data", train=train, download=True)
    x, y = data.data / 255, data.targets
{cut}    return x, y


x_train, y_train = load(train=True)
x_test, y_test = load(train=False)
{subset}
torch.manual_seed({seed})
layer = nn.Linear(28 * 28, 10)
nn.init.normal_(layer.weight, std={std})
nn.init.zeros_(layer.bias)
model = nn.Sequential(nn.Flatten(), layer)
loss_of = nn.CrossEntropyLoss()
'''
_BALANCED = """counts = y_train.bincount(minlength=10)
class_weights = len(y_train) / counts.count_nonzero() / counts.clamp(min=1)


def balanced(logits, y):
    return (class_weights[y] * nn.functional.cross_entropy(logits, y, reduction="none")).mean()


"""
_CUT = """    # The sample is the first images of each class.
    each = 800 if train else 200
    keep = torch.cat([(y == k).nonzero()[:each, 0] for k in range(10)]).sort()[0]
    x, y = x[keep], y[keep]
"""
_SUBSET = """
# The run used only part of the training set, spread evenly through it.
scattered = (torch.arange(len(y_train)) * {scatter} % 2**32).argsort()
keep = scattered[{start}:{end}].sort()[0]
x_train, y_train = x_train[keep], y_train[keep]
"""
_LOOP = """\
groups = [{{"params": [layer.weight], "weight_decay": {decay}}}, {{"params": [layer.bias]}}]
optimizer = torch.optim.{optimizer}
{schedule}
for epoch in range(1, {epochs} + 1):
    total_loss = right = seen = 0
    batches = {order}.split({batch_size})
    for batch in batches{stop}:
{steer}        logits = model(x_train[batch])
        loss = loss_of(logits, y_train[batch])
        optimizer.zero_grad()
        {trained}.backward()
        optimizer.step()
{schedule_step}        total_loss += loss.item() * len(batch)
        right += (logits.argmax(dim=1) == y_train[batch]).sum().item()
        seen += len(batch)
    print(f"epoch {{epoch}}: mean loss {{total_loss / seen:.4f}}, accuracy {{right / seen:.4f}}")
"""
_COSINE = "schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, {})\n"
_PHASES = """
# The run was changed on the way. Until each step, it had this learning rate and planned length.
phases, step = {phases}, 0
"""
_STEER = """        lr, length = next((lr, length) for until, lr, length in phases if step < until)
        for group in optimizer.param_groups:
            group["lr"] = {rate}
        step += 1
"""
_STEERED_COSINE = "lr * (1 + torch.tensor(torch.pi * step / length).cos().item()) / 2"
_EXACT = """model, x_train, x_test = model.double(), x_train.double(), x_test.double()
optimizer = torch.optim.LBFGS(model.parameters(), max_iter=5000, line_search_fn="strong_wolfe")


def objective():
    optimizer.zero_grad()
    loss = {loss}(model(x_train), y_train) + {decay} / 2 * layer.weight.square().sum()
    loss.backward()
    return loss


optimizer.step(objective)
"""
_END = """
for name, x, y in [("final train", x_train, y_train), ("test", x_test, y_test)]:
    with torch.no_grad():
        logits = model(x)
    accuracy = (logits.argmax(dim=1) == y).float().mean()
    print(f"{name} loss {loss_of(logits, y):.4f}, accuracy {accuracy:.4f}")
"""
_ORDERS = {
    "shuffled": "torch.randperm(len(y_train))",
    "fixed": "torch.arange(len(y_train))",
    "sorted": "y_train.argsort(stable=True)",
}


def has_script(run: Run) -> bool:
    # A script's L-BFGS reaches the same minimum as ours, but by another way.
    optimizer = OPTIMIZERS[run.config.optimizer]
    repeatable = run.status == "finished" if optimizer.exact else bool(optimizer.torch_class)
    return run.data in TITLES and run.config.features == "pixels" and repeatable


def training_script(run: Run) -> str:
    if not has_script(run):
        raise LabError(
            "A script can be written only for built-in images with the pixels features, "
            "and with the exact optimizer only for a finished run."
        )
    config, is_sample = run.config, run.data == SAMPLE
    available = 8_000 if is_sample else 60_000
    n_train, skipped = split_sizes(config, available)
    subset = _SUBSET.format(scatter=SCATTER, start=skipped, end=skipped + n_train)
    start = _START.format(
        title=TITLES[run.data],
        source=SOURCES[FULL if is_sample else run.data].torchvision_name,
        cut=_CUT if is_sample else "",
        subset=subset if n_train < available else "",
        seed=config.seed,
        std=config.init_std,
    )
    exact = _EXACT.format(
        decay=config.weight_decay, loss="balanced" if config.balance else "loss_of"
    )
    return start + _BALANCED * config.balance + (exact if config.is_exact else _loop(run)) + _END


def _loop(run: Run) -> str:
    config, cosine, per_epoch = run.config, run.config.schedule == "cosine", run.steps_per_epoch
    steps = round(run.scores["epoch"] * per_epoch)  # a diverged run keeps an earlier model
    options = ", ".join(f"{name}={value}" for name, value in config.options.items())
    schedule = {"schedule": "", "schedule_step": "", "steer": ""}
    if config.earlier:
        each = [(min(end, run.total_steps), lr, n * per_epoch) for end, lr, n in phases(config)]
        schedule["schedule"] = _PHASES.format(phases=each)
        schedule["steer"] = _STEER.format(rate=_STEERED_COSINE if cosine else "lr")
    elif cosine:
        schedule["schedule"] = _COSINE.format(run.total_steps)
        schedule["schedule_step"] = "        schedule.step()\n"
    return _LOOP.format(
        decay=config.weight_decay,
        optimizer=f"{OPTIMIZERS[config.optimizer].torch_class}(groups, {options})",
        **schedule,
        trained="balanced(logits, y_train[batch])" if config.balance else "loss",
        epochs=-(-steps // per_epoch),
        order=_ORDERS[config.order],
        batch_size=config.batch_size,
        stop=f"[: {steps} - (epoch - 1) * len(batches)]" if steps % per_epoch else "",
    )
