"""The Trainer page: the wizard, the models, the benchmark and past runs."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QStackedWidget, QWidget

from fundusdesk.ui.desk import Desk
from fundusdesk.ui.training.benchmark_view import BenchmarkPage
from fundusdesk.ui.training.models_view import ModelsView
from fundusdesk.ui.training.run_view import RunView
from fundusdesk.ui.training.wizard import Wizard
from fundusdesk.ui.widgets.basics import Button, Label, column, frame, row
from fundusdesk_trainer.training.run_folder import RunFolder


class TrainerPage(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.wizard, self.models = Wizard(desk), ModelsView(desk)
        self.benchmark, self.run_view = BenchmarkPage(desk), RunView(desk)
        self._faces = QStackedWidget()
        self._buttons: dict[QWidget, Button] = {}
        for face, title, icon in (
            (self.wizard, "Train a model", "plus"),
            (self.models, "Models", "cube-outline"),
            (self.benchmark, "Benchmark", "chart-scatter-plot"),
        ):
            self._faces.addWidget(face)
            self._buttons[face] = Button(f" {title}", partial(self.show_face, face), "side", icon)
            self._buttons[face].setCheckable(True)
        self._faces.addWidget(self.run_view)
        self._runs: list[RunFolder] = []
        self.run_list = QListWidget()
        self.run_list.setProperty("role", "plain")
        side = frame(
            column(
                *self._buttons.values(),
                14,
                Label("RUNS", "section"),
                self.run_list,
                gap=4,
                margin=12,
            ),
            "left",
        )
        side.setFixedWidth(230)
        self.setLayout(row(side, self._faces, gap=0))
        self.wizard.planned.connect(self._start)
        self.run_view.runs_changed.connect(self._list_runs)
        # Queued, because opening a run fills the list afresh.
        self.run_list.currentRowChanged.connect(self._open_run, Qt.ConnectionType.QueuedConnection)
        self.show_face(self.wizard)

    def take_drop(self, paths: list[Path]) -> bool:
        """Folders dropped on the wizard's first step are data to learn from, not to screen."""
        if self.wizard.data.isVisible():
            self.wizard.data.add(paths)
        return self.wizard.data.isVisible()

    def show_face(self, face: QWidget) -> None:
        self._faces.setCurrentWidget(face)
        for its_face, button in self._buttons.items():
            button.setChecked(its_face is face)
        self._list_runs()

    def _start(self, run: RunFolder) -> None:
        self.run_view.start(run)
        self.show_face(self.run_view)

    def _open_run(self, number: int) -> None:
        if number >= 0:
            self.run_view.show_run(self._runs[number])
            self.show_face(self.run_view)

    def _list_runs(self) -> None:
        on_a_run, shown = self._faces.currentWidget() is self.run_view, self.run_view.run
        if on_a_run and shown is None:  # it was deleted
            self.show_face(self.wizard)
            return
        self._runs = RunFolder.all()
        with QSignalBlocker(self.run_list):
            self.run_list.clear()
            self.run_list.addItems(
                [
                    f"{run.name}\n{run.path.name[:10]} · {self.run_view.state_of(run)}"
                    for run in self._runs
                ]
            )
            if on_a_run and shown in self._runs:
                self.run_list.setCurrentRow(self._runs.index(shown))
