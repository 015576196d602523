"""Step 2: the task, and what each class is called."""

from collections import Counter

from PySide6.QtCore import QSignalBlocker, Qt

from fundusdesk.models.card import title_of
from fundusdesk.ui.background import trainer_work
from fundusdesk.ui.background.trainer_work import LabelsView
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.training.step import Plan, Step
from fundusdesk.ui.widgets import asking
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
        self.counts = Label(role="muted", wrap=True)
        self.dropped = Table(["Left out", "Why"])
        self.dropped.setFixedHeight(116)
        self.doubts = Label(role="error", wrap=True)
        self._chosen: TaskKind = "auto"
        hint = Label(
            "Double-click under “Read as” to merge two classes, "
            "or clear it to leave one out. Only healthy classes can come out routine.",
            "small",
            wrap=True,
        )
        self._class_box = frame(column(self.classes, hint))
        self.lay_out(
            "What should it learn?",
            "Whatever it learns, the bundled model still looks for everything else.",
            row(Label("Task"), self.kind, None),
            *(self.counts, row(self._class_box, self.outputs, gap=14), self.dropped, self.doubts),
        )
        self.kind.activated.connect(self._choose)
        self.classes.itemChanged.connect(self._update)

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
        self._chosen = "auto"
        self._update()

    def may_leave(self) -> bool:
        doubts = self.doubts.text()
        question = "Were the labels read as they are meant?"
        return not doubts or bool(asking.ask(self, question, doubts, "Yes, go on"))

    def _choose(self) -> None:
        self._chosen = self.kind.currentData()
        self._update()

    def _update(self) -> None:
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
            kind=self._chosen,
            rename={old: new for old, new in names.items() if old != new},
            healthy=tuple(healthy),
        )
        self.outputs.fill([])
        self.dropped.hide()
        self.doubts.say("")
        self.ask_engine(
            "Reading labels",
            self._show,
            trainer_work.describe_labels,
            self.plan.specs,
            self.plan.task,
        )

    def _show(self, view: LabelsView) -> None:
        reading = view.reading
        self.kind.choose(view.kind)
        self.plan.task = self.plan.task.model_copy(update={"kind": view.kind})
        self.counts.say(" · ".join(f"{name} {count:,}" for name, count in reading.classes))
        self.outputs.fill([(title_of(name), f"{a:,}", f"{b:,}") for name, a, b in view.outputs])
        self.dropped.fill([(f"{count:,}", why) for why, count in reading.dropped])
        self.dropped.setVisible(bool(reading.dropped))
        self.doubts.say("\n".join(reading.doubts))
        self.error.say(view.refusal)
