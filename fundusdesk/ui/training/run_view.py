"""One run: its progress and curves while it trains, and what to do with it afterwards."""

import subprocess
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from fundusdesk.errors import UserError, explain
from fundusdesk.progress import Progress
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.theme import theme
from fundusdesk.ui.training.adopt import AdoptDialog
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Label, column, frame, row, set_tone
from fundusdesk.ui.widgets.status import ProgressStrip
from fundusdesk_trainer.evaluation.epoch import Epoch
from fundusdesk_trainer.evaluation.plots import draw_curves
from fundusdesk_trainer.training.run_folder import RunFolder, State
from fundusdesk_trainer.training.settings import RunSettings

_POLL_MS = 500
_TONES = {"running": "check", "finished": "routine", "failed": "refer", "stopped": "ungradable"}


class RunView(QWidget):
    runs_changed = Signal()

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.run: RunFolder | None = None
        self.state: State | None = None
        self.epochs: list[Epoch] = []
        self._events: list[dict[str, Any]] | None = None
        self._processes: dict[RunFolder, subprocess.Popen[bytes]] = {}
        self._title, self._detail, self._badge = (
            Label(role="title"),
            Label(role="muted"),
            Label(role="badge"),
        )
        self._progress, self.error = ProgressStrip(), Label(role="error", wrap=True)
        self._canvas = FigureCanvasQTAgg(Figure(layout="constrained"))
        self.log = QPlainTextEdit(readOnly=True)
        self.log.setFixedHeight(130)
        self.stop = Button("Stop", self._on_run(RunFolder.cancel), icon="stop")
        self.resume = Button("Resume", self._on_run(self.start), "primary", "play")
        self._delete = Button("Delete…", self._delete_run, "quiet", "trash-can-outline")
        self._report = Button(
            "Open report",
            self._on_run(lambda run: asking.open_outside(run.report)),
        )
        self.use = Button(
            "Use this model…",
            self._on_run(lambda run: AdoptDialog(self, desk, run).open()),
            "primary",
        )
        layout = column(
            row(column(self._title, self._detail, gap=0), None, self._badge),
            *(
                self._progress,
                self.error,
                plot := frame(column(self._canvas, margin=8), "card"),
                self.log,
            ),
            row(self._delete, None, self.stop, self.resume, self._report, self.use),
            gap=10,
            margin=22,
        )
        self._badge.setFixedHeight(32)
        layout.setStretchFactor(plot, 1)
        self.setLayout(layout)
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        theme.changed.connect(self._draw)

    def start(self, run: RunFolder) -> None:
        self._processes[run] = run.start_process()
        self.show_run(run)

    def show_run(self, run: RunFolder) -> None:
        self.run, self._events = run, None
        try:
            settings = RunSettings.load(run.settings)
        except (UserError, OSError) as error:
            self._title.setText(run.path.name)
            self._detail.setText(explain(error))
        else:
            self._title.setText(settings.name)
            self._detail.setText(f"{settings.arch} · {settings.recipe_name} · {run.path.name}")
        self._follow(run)

    def state_of(self, run: RunFolder) -> State:
        """A process that is still starting has not yet taken the run's lock."""
        return "running" if run in self._processes else run.state()

    def showEvent(self, event: QShowEvent) -> None:
        self._poll()

    def _on_run(self, action: Callable[[RunFolder], object]) -> Callable[[], object]:
        return lambda: action(self.run) if self.run else None

    def _poll(self) -> None:
        for run, process in list(self._processes.items()):
            if process.poll() is not None:
                del self._processes[run]
                self.runs_changed.emit()
                if not self.isVisible():
                    self._desk.say(f"The training has {run.state()}. See the Trainer page.")
        if self.run and self.isVisible() and self.state == "running":
            self._follow(self.run)

    def _follow(self, run: RunFolder) -> None:
        state, events = self.state_of(run), run.events()
        if state == "running":
            self._progress.report(run.progress() or Progress("Starting"))
        else:
            self._progress.finish()
        if (state, events) == (self.state, self._events):
            return
        self.state, self._events = state, events
        self._badge.setText(state.capitalize())
        set_tone(self._badge, _TONES[state])
        self.error.say(events[-1]["text"] if state == "failed" else "")
        self.stop.setVisible(state == "running")
        self.resume.setVisible(state in ("failed", "stopped"))
        self._delete.setEnabled(state != "running")
        for button in (self._report, self.use):
            button.setVisible(state == "finished")
        self.log.setPlainText("\n".join(event["text"] for event in events if "text" in event))
        self.log.verticalScrollBar().setValue(self.log.verticalScrollBar().maximum())
        self.epochs = list(
            {e["number"]: Epoch.model_validate(e) for e in events if e["kind"] == "epoch"}.values()
        )
        self._draw()
        self.runs_changed.emit()

    def _draw(self) -> None:
        colours, figure = theme.colours, self._canvas.figure
        inks: Any = dict.fromkeys(
            ("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), colours.text
        )
        with matplotlib.rc_context(
            {**inks, "axes.facecolor": colours.panel, "axes.edgecolor": colours.line}
        ):
            figure.clear()
            figure.set_facecolor(colours.panel)
            if self.epochs:
                draw_curves(figure, self.epochs)
            else:
                figure.text(
                    0.5,
                    0.5,
                    "Curves appear after the first epoch.",
                    ha="center",
                    color=colours.muted,
                )
        self._canvas.draw_idle()

    def _delete_run(self) -> None:
        if self.run and asking.ask(
            self,
            "Delete this run?",
            "A model that was put to use stays in the list of models.",
            "Delete",
        ):
            with self._desk.reporting():
                self.run.delete()
                self.run = None
                self.runs_changed.emit()
