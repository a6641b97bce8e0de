"""The optimizers, and the engines that apply their updates. This file imports nothing heavy.

To add one that torch.optim has, add an entry. Any other also needs a file with an `Engine`
or a `Solver`: see `engine.py`.
"""

from typing import NamedTuple


class Optimizer(NamedTuple):
    title: str
    engines: dict[str, str]  # "module:class" for each `engine` setting. Auto takes the first
    torch_class: str = ""  # in torch.optim, if it has this optimizer
    ignores: tuple[str, ...] = ()  # the settings that have no effect on it
    exact: bool = False  # a Solver, which finds the minimum in float64 from all the samples


_TORCH = {"torch": "torch:TorchEngine"}

OPTIMIZERS = {
    "sgd": Optimizer(
        "SGD", {"fused": "fused.kernel:FusedSgd"} | _TORCH, "SGD", ("choose_penalty",)
    ),
    "adam": Optimizer(
        "Adam", {"fused": "fused.kernel:FusedAdam"} | _TORCH, "Adam", ("momentum", "choose_penalty")
    ),
    "exact": Optimizer(
        "exact solution",
        {"torch": "exact.solvers:exact_solver"},
        ignores=(
            "lr",
            "epochs",
            "batch_size",
            "momentum",
            "schedule",
            "order",
            "seed",
            "earlier",
            "init_std",
        ),
        exact=True,
    ),
}
