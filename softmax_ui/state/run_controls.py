"""What the buttons above the charts do. None of it calls Streamlit, so none needs a rerun."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from softmax_core.settings import SETTINGS, TrainConfig
from softmax_core.training.cost import estimated_seconds, is_slow
from softmax_core.training.plan import effective_settings, resolve
from softmax_core.training.run import Run
from softmax_core.training.run_name import MAIN, RunName
from softmax_core.training.steering import steered
from softmax_ui.server.live_run import WATCHABLE_SECONDS, State
from softmax_ui.state.session import PageContext

PREFETCH_SECONDS = 1.0  # a run that would take longer is not computed before it is asked for
MORE_EPOCHS = 5


class RunControls:
    def __init__(self, context: PageContext, instant: bool) -> None:
        self.context, self.shown, self.instant = context, context.shown, instant
        self.pace = 0.0 if instant else WATCHABLE_SECONDS

    @property
    def settings_changed(self) -> bool:
        return bool((name := self.shown.name) and not name.has_settings(self.context.config))

    def commands(self) -> dict[str, Callable[[], None]]:
        """Those that make sense now."""
        live, state, run = self.shown.live, self.shown.state, self.shown.ended_run
        active = live is not None and live.active
        commands: dict[str, Callable[[], None]] = {}
        if not active or self.settings_changed:
            commands["Train"] = self.train
        if live and active:
            commands |= {"Step": self._step, "Stop": live.stop}
            commands |= {"Resume": self._resume} if state is State.PAUSED else {"Pause": live.pause}
        elif not run:
            commands["Step"] = self._step
        if run:
            commands["Reset"] = lambda: self.shown.replace(None)
            commands["Keep"] = lambda: self.context.workspace.runs.add(run, keep=True)
            if self.steering():
                commands["Continue"] = self._steer
        return commands

    def on_page_run(self) -> None:
        """Start the run that the link or Instant mode asks for."""
        shown, config = self.shown, self.context.config
        under_way = self.context.workspace.active_run(self.context.dataset)
        if shown.stored and under_way and self.context.tab in under_way.watchers:
            shown.replace(under_way.name, under_way)  # back from a look at another run
            self.context.unpick()
        seen, shown.sliders_seen = shown.sliders_seen, config if self.instant else None
        moved = self.instant and seen != config and (self.settings_changed or not shown.name)
        if moved and not (shown.state is State.PAUSED and self.steering()):
            self._start(RunName(config))
            self._prefetch(seen)
        elif (name := shown.asked) and not shown.state:
            if self.instant or not is_slow(self.context.dataset, name):
                self._start(name)
        elif self.instant and shown.live and shown.live.seconds:
            shown.live.set_pace(0)

    def train(self) -> None:
        """A link's run that is still waiting is trained as it is named, steering and all."""
        waiting = not self.shown.state and not self.settings_changed and self.shown.asked
        self._start(waiting or RunName(self.context.config), keep=True)

    def steering(self) -> TrainConfig | None:
        """The settings with which the run would go on from here, if it can go on differently."""
        run, sliders = self.shown.run, self.context.config
        if not (run and run.steps and run.status in ("running", "finished")):
            return None
        lr, epochs = sliders.lr, sliders.epochs
        others = replace(sliders, lr=run.config.lr, epochs=run.config.epochs)
        if "lr" not in effective_settings(sliders) or not RunName(run.config).has_settings(others):
            return None
        if run.status == "finished" and epochs <= run.config.epochs:
            epochs = min(run.config.epochs + MORE_EPOCHS, int(SETTINGS["epochs"].limits[1]))
        same = (lr, epochs) == (run.config.lr, run.config.epochs)
        if same or epochs * run.steps_per_epoch <= run.steps:
            return None
        return steered(run.config, run.steps, lr=lr, epochs=epochs)

    def _start(self, name: RunName, keep: bool = False, paused: bool = False) -> None:
        context, old = self.context, self.shown.live
        live = context.workspace.train(context.dataset, name, self.pace, keep=keep, paused=paused)
        self.shown.replace(name, live)
        context.unpick()
        live.watch(context.tab)
        if old and old is not live:
            context.workspace.leave(old, context.tab)

    def _step(self) -> None:
        if not (self.shown.live and self.shown.live.active):
            self._start(RunName(self.context.config), keep=True, paused=True)
        elif self.shown.state is State.PAUSED and self.steering():
            self._steer(paused=True)
        assert self.shown.live
        self.shown.live.step()

    def _resume(self) -> None:
        assert self.shown.live
        self._steer() if self.steering() else self.shown.live.resume()

    def _steer(self, paused: bool = False) -> None:
        context, config, run = self.context, self.steering(), self.shown.run
        assert config and run
        name, old = RunName(config), self.shown.live
        live = context.workspace.train(
            context.dataset, name, self.pace, keep=not self.instant, paused=paused, after=(run, old)
        )
        self.shown.asked, self.shown.live, self.shown.stored = name, live, None
        live.watch(context.tab)
        context.unpick()
        context.choices.set(epochs=config.epochs)

    def _prefetch(self, before: TrainConfig | None) -> None:
        """Get the runs ready that one more move of the same slider would ask for."""
        context, config = self.context, self.context.config
        moved = [n for n in SETTINGS if before and getattr(before, n) != getattr(config, n)]
        name = moved[0] if len(moved) == 1 and SETTINGS[moved[0]].stops else MAIN[0]
        value, stops = getattr(config, name), SETTINGS[name].stops
        sides = [[s for s in stops if s > value][:1], [s for s in stops if s < value][-1:]]
        going_down = before is not None and value < getattr(before, name)
        nearby: list[Any] = [stop for side in sides[:: -1 if going_down else 1] for stop in side]
        configs = [resolve(replace(config, **{name: stop}), context.dataset) for stop in nearby]
        cheap = [c for c in configs if estimated_seconds(context.dataset, c) <= PREFETCH_SECONDS]
        if self.shown.prefetch:
            self.shown.prefetch.cancel()
        self.shown.prefetch = context.workspace.prefetch(context.dataset, cheap, context.is_on_show)

    def bring_back(self, run: Run) -> None:
        if self.shown.live:
            self.context.workspace.leave(self.shown.live, self.context.tab)
        self.context.unpick()
        self.context.show(run, move_sliders=True)
