"""Compare models by accuracy and cost."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from fundusdesk.folders import data_folder
from fundusdesk.models.catalogue import list_models
from fundusdesk.progress import Progress
from fundusdesk.reports.model_names import model_title
from fundusdesk.ui.background import trainer_work
from fundusdesk.ui.background.engine import Work
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.background.trainer_work import BenchmarkView
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Label, Table, column, frame, row
from fundusdesk.ui.widgets.pictures import PictureBox
from fundusdesk.ui.widgets.status import ProgressStrip


class BenchmarkPage(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._data: Path | None = None
        self._folder = Path()
        self._job: Job | None = None
        self.models = QListWidget()
        self.models.setFixedSize(260, 112)
        self._chosen = Label(role="muted", wrap=True)
        self.reading = Label(role="small", wrap=True)
        self.run = Button("Compare", self._compare, "primary")
        self._progress = ProgressStrip(lambda: self._job.cancel() if self._job else None)
        self.table, self._lines, self._plot = (
            Table(),
            Label(role="small", wrap=True),
            PictureBox(300, "white"),
        )
        self.table.setFixedHeight(148)
        report = Button(
            "Open report",
            lambda: asking.open_outside(self._folder / "report.html"),
        )
        files = Button("Show the CSV", lambda: asking.open_outside(self._folder))
        self._result = frame(
            column(self.reading, self.table, self._plot, below := row(self._lines, files, report))
        )
        below.setStretch(0, 1)
        self._result.hide()
        choose = row(
            Button(
                "Labelled folder…",
                lambda: self.use_data(asking.choose_folder(self, "Labelled photographs")),
            ),
            Button(
                "Label file…", lambda: self.use_data(asking.choose_file(self, "Label file", ""))
            ),
            None,
            self.run,
        )
        heading = row(
            Label("Benchmark", "title"),
            None,
            Button("Open a saved benchmark…", self._open_saved, "quiet"),
        )
        layout = column(
            heading,
            row(self.models, column(self._chosen, choose), gap=16),
            self._progress,
            self._result,
            None,
            gap=10,
            margin=22,
        )
        layout.setStretchFactor(self._result, 100)
        self.setLayout(layout)
        desk.models_changed.connect(self._list)
        self._list()
        self.use_data(None)

    def use_data(self, path: Path | None) -> None:
        self._data = path
        self._chosen.setText(
            f"On the photographs of {path} that none of the models has learned from."
            if path
            else (
                "Tick the models, and choose labelled photographs. Without any, "
                "only size and speed are compared."
            )
        )

    def _list(self) -> None:
        self.models.clear()
        for name in list_models():
            item = QListWidgetItem(model_title(name))
            item.setData(Qt.ItemDataRole.UserRole, name)
            item.setCheckState(Qt.CheckState.Checked)
            self.models.addItem(item)

    def _compare(self) -> None:
        items = (self.models.item(number) for number in range(self.models.count()))
        ticked = (item for item in items if item.checkState() == Qt.CheckState.Checked)
        if names := [item.data(Qt.ItemDataRole.UserRole) for item in ticked]:
            folder = data_folder() / "benchmarks" / datetime.now().strftime("%Y-%m-%d %H.%M.%S")
            self._ask(folder, trainer_work.benchmark, names, self._data, self._desk.settings.device)

    def _open_saved(self) -> None:
        if folder := asking.choose_folder(self, "A benchmark's folder"):
            self._ask(folder, trainer_work.saved_benchmark)

    def _ask(self, folder: Path, work: Work, *arguments: object) -> None:
        if self._job:
            self._job.abandon()
        self._folder = folder
        self._result.hide()
        self._progress.report(Progress("Starting"))
        self._job = self._desk.jobs.in_engine(work, *arguments, folder)
        self._job.on(event=self._progress.report, done=self._show, ended=self._progress.finish)

    def _show(self, view: BenchmarkView) -> None:
        self.reading.say(" ".join(view.reading))
        self.table.fill(view.rows, view.header)
        self._lines.setText("\n".join(view.lines[:6]))
        self._plot.setVisible(bool(view.plot))
        self._plot.show_image(QImage.fromData(view.plot) if view.plot else QImage())
        self._result.show()
