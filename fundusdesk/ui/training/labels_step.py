"""Step 2: the task, and what each class is called."""

from collections import Counter

from PySide6.QtCore import QSignalBlocker, Qt

from fundusdesk.models.card import title_of
from fundusdesk.ui.background import trainer_work
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.training.step import Plan, Step
from fundusdesk.ui.widgets.basics import Choice, Label, Table, column, frame, row
from fundusdesk_trainer.data.tasks import TASK_TITLES, Task, TaskKind
from fundusdesk_trainer.data.vocabulary import NO_DR, NORMAL

_NAME, _COUNT, _READ_AS, _HEALTHY = range(4)
_MOST_CLASSES = 300


class LabelsStep(Step):
    def __init__(self, desk: Desk, plan: Plan) -> None:
        super().__init__(desk, plan)
        self.kind = Choice([(title, kind) for kind, title in TASK_TITLES.items()], "Task")
        self.kind.setMinimumContentsLength(24)
        self.classes = Table(["Class", "Photographs", "Read as", "Healthy"])
        self.outputs = Table(["It will learn", "With it", "Without"])
        hint = Label(
            "Double-click under “Read as” to merge two classes, "
            "or clear it to leave one out. Only healthy classes can come out routine.",
            "small",
            wrap=True,
        )
        self._class_box = frame(column(self.classes, hint))
        self.lay_out(
            "What should it learn?",
            "Whatever it learns, the bundled model still checks quality, "
            "and looks for DR if this one does not.",
            row(Label("Task"), self.kind, None),
            row(self._class_box, self.outputs, gap=14),
        )
        self.kind.activated.connect(lambda: self._update(self.kind.currentData()))
        self.classes.itemChanged.connect(lambda: self._update(self.kind.currentData()))

    def enter(self) -> None:
        counts = sum((source.classes for source in self.plan.sources), Counter[str]()).most_common(
            _MOST_CLASSES
        )
        with QSignalBlocker(self.classes):
            self.classes.fill(
                [(name, f"{count:,}", name, "") for name, count in counts], editable=_READ_AS
            )
            for number, (name, _) in enumerate(counts):
                state = (
                    Qt.CheckState.Checked if name in (NORMAL, NO_DR) else Qt.CheckState.Unchecked
                )
                self.classes.cell(number, _HEALTHY).setCheckState(state)
        self._class_box.setVisible(bool(counts))
        self._update("auto")

    def _update(self, kind: TaskKind) -> None:
        cell, rows = self.classes.cell, range(self.classes.rowCount())
        names = {cell(n, _NAME).text(): cell(n, _READ_AS).text().strip() for n in rows}
        ticked = [
            cell(n, _READ_AS).text()
            for n in rows
            if cell(n, _HEALTHY).checkState() == Qt.CheckState.Checked
        ]
        # Eyes of grade 0 in a table become the class `normal`, which has no row to tick.
        healthy = ticked if {NORMAL, NO_DR} & set(names) else [*ticked, NORMAL]
        self.plan.task = Task(
            kind=kind,
            rename={old: new for old, new in names.items() if old != new},
            healthy=tuple(healthy),
        )
        self.outputs.fill([])
        self.ask_engine(
            "Reading labels",
            self._show,
            trainer_work.describe_labels,
            self.plan.specs,
            self.plan.task,
        )

    def _show(self, answer: tuple[TaskKind, list[tuple[str, int, int]]]) -> None:
        kind, outputs = answer
        self.kind.choose(kind)
        self.plan.task = self.plan.task.model_copy(update={"kind": kind})
        self.outputs.fill(
            [(title_of(name), f"{having:,}", f"{lacking:,}") for name, having, lacking in outputs]
        )
