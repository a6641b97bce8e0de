"""The live panel's own parts, as HTML: its buttons, its status line and its ghosts."""

from functools import lru_cache

from markupsafe import Markup

from softmax_core.formatting import number
from softmax_core.settings import SETTINGS, TrainConfig
from softmax_core.training.describe import describe
from softmax_core.training.plan import effective_settings, engines_for
from softmax_core.training.run import Run
from softmax_core.training.run_name import MAIN, RunName
from softmax_ui.charts.curves import GHOST_COLOURS
from softmax_ui.server.live_run import State
from softmax_ui.state.run_controls import RunControls
from softmax_ui.text import setting_text
from softmax_ui.widgets import markup
from softmax_ui.widgets.markup import tag

BUTTONS = {
    "Train": ("play_arrow", "Train a new model with these settings."),
    "Pause": ("pause", "Hold the run where it is. You can then change the learning rate."),
    "Resume": ("resume", "Carry on from here, at the learning rate on the slider."),
    "Continue": ("fast_forward", "Train this model for more epochs, at the rate on the slider."),
    "Step": ("skip_next", "Learn from one more batch, then pause."),
    "Stop": ("stop", "End the run, keeping the model."),
    "Reset": ("restart_alt", "Clear the charts, to start again. The run stays in your history."),
    "Keep": ("bookmark_add", "Save this run for good. Otherwise it stays among your last 50."),
}
SLOTS = (("Train",), ("Pause", "Resume", "Continue"), ("Step",), ("Stop", "Reset"))


def buttons(controls: RunControls) -> Markup:
    commands = controls.commands()
    labels = [next((label for label in slot if label in commands), slot[0]) for slot in SLOTS]
    return tag("div.sl-buttons", *(_button(label, label in commands) for label in labels))


def keep(controls: RunControls) -> Markup:
    """Whether the run is saved, and a button to save it if not."""
    run, live = controls.shown.ended_run, controls.shown.live
    if not (run and run.steps and controls.context.dataset.preparation):
        return Markup()
    if live and live.keep and not live.done:
        return tag("div.sl-buttons.sl-ended", tag("span.sl-badge", "Saving…"))
    if controls.context.workspace.runs.is_kept(run.id):
        return tag("div.sl-buttons.sl-ended", tag("span.sl-badge", "✓ Saved"))
    return tag("div.sl-buttons.sl-ended", _button("Keep", True))


def _button(label: str, enabled: bool) -> Markup:
    icon, help = BUTTONS[label]
    return tag(
        "button.sl-button.primary" if label == "Train" else "button.sl-button",
        tag("span.sl-icon", icon, aria_hidden="true"),
        tag("p", label),
        value=label,
        title=help,
        **({} if enabled else {"disabled": ""}),
    )


def status(controls: RunControls, error: str) -> Markup:
    context, shown = controls.context, controls.shown
    run, live, name = shown.run, shown.live, shown.name
    fraction, detail = (
        0.0,
        describe(name.config if name else context.config, context.dataset.target),
    )
    if live and shown.state is State.PREPARING:
        headline, fraction = tag("b", f"{live.progress.task}…"), live.progress.fraction
    elif run and shown.state is not State.FAILED:
        paused = shown.state is State.PAUSED
        word = run.status if shown.ended_run else "paused" if paused else "training"
        fraction = run.steps / run.total_steps
        passes = run.steps / run.steps_per_epoch
        epoch = f"{passes:.1g}" if passes < 0.1 else f"{passes:.1f}".removesuffix(".0")
        where = f"epoch {epoch} of {run.config.epochs:,} · step {run.steps:,}"
        if run.config.is_exact:  # it has no epochs, and its last step is not known ahead
            where = f"solver step {run.steps:,}"
        headline = tag("b", word.title()) + f" · {where} · {run.seconds:.2f} s of compute"
    elif name and not live:
        headline = tag("b", "Ready") + " · the link's run takes a while, so press Train to start"
    else:
        headline = tag("b", "Ready") + " · press Train to start"
    if (ended := shown.ended_run) and ended.status == "finished":
        detail = describe(ended)  # a run knows more than its settings, such as a chosen penalty
    note = markup.note(f"{detail[0].upper()}{detail[1:]}{_next_step(controls)}")
    progress = tag("div.sl-progress", headline, markup.bar(fraction), note)
    figures = markup.figures(_scores(run, bool(context.dataset.classes), len(context.dataset.test)))
    alerts = [error, live and live.error, ended and ended.warning]
    alerts += [ended and context.workspace.save_error(ended.id)]
    boxes = (tag("div.sl-alert", alert, role="alert") for alert in alerts if alert)
    return tag("div.sl-status", progress, figures) + Markup().join(boxes)


def _next_step(controls: RunControls) -> str:
    if not controls.settings_changed:
        return ""
    if (steered := controls.steering()) and controls.shown.state is State.PAUSED:
        return f". Resume goes on at {steered.lr:g}, to epoch {steered.epochs:,}."
    return ". Press Train for the new settings."


def _scores(run: Run | None, classify: bool, n_test: int) -> dict[str, str]:
    """Until the model is scored on all the training set, a classifier has only running means."""
    running_means = run is not None and classify and not run.train
    train = "Running" if running_means else "Train"
    scores, values = run.scores if run else {}, {}
    for metric in ("loss", "accuracy") if classify else ("loss",):
        for label, split in ((train, "train"), ("Test", "test")):
            value = scores.get(f"{split}_{metric}")
            text = "–" if value is None else number(value) if metric == "loss" else f"{value:.1%}"
            values[f"{label} {metric}"] = text
    if not classify and n_test:
        for name, metric in [("Test RMSE", "rmse"), ("Test R²", "r2")]:
            values[name] = number(run.test[metric]) if run and run.test else "–"
    return values


def ghosts(runs: list[Run], current: RunName | TrainConfig) -> Markup:
    """The legend of the earlier runs' curves: what differed, and the score."""
    name = current if isinstance(current, RunName) else RunName(current)
    chips = []
    for run, colour in zip(runs, GHOST_COLOURS, strict=False):
        test = run.test or {}
        score = f"{test['accuracy']:.1%}" if "accuracy" in test else ""
        score = f"RMSE {number(test['rmse'])}" if "rmse" in test else score
        label = _differences(run, name.config)
        has_curve = run.config.is_exact == name.config.is_exact
        chips.append(
            tag(
                "button.sl-ghost",
                tag("i", style=f"border-color:{colour}") if has_curve else "",
                tag("span.sl-clip", label),
                tag("b", score),
                value=f"ghost {run.id}",
                title=f"Bring back this run: {describe(run)}",
            )
        )
    return tag("div.sl-ghosts", markup.note("Earlier runs:") if chips else "", *chips)


def _differences(run: Run, config: TrainConfig) -> str:
    theirs, ours = _in_words(run.config), _in_words(config)
    parts = [w for n, w in theirs.items() if w != ours.get(n, "" if n in MAIN else w)]
    if stopped_at := RunName.of(run).stopped_at:
        parts.append(f"to step {stopped_at:,}")
    return ", ".join(parts) or "these settings"


@lru_cache(64)
def _in_words(config: TrainConfig) -> dict[str, str]:
    """Each setting that has an effect. `describe` has no words for one at its default."""
    return {
        name: describe(config, without=SETTINGS.keys() - {name})
        or f"{SETTINGS[name].label.lower()} {'off' if value is False else setting_text(value)}"
        for name, value in effective_settings(config).items()
        if name != "earlier" and (name != "engine" or value != engines_for(config)[0])
    }
