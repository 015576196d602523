"""The wizard: data, labels, audit, model, and then the run."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from fundusdesk.ui.desk import Desk
from fundusdesk.ui.training.audit_step import AuditStep
from fundusdesk.ui.training.data_step import DataStep
from fundusdesk.ui.training.labels_step import LabelsStep
from fundusdesk.ui.training.model_step import ModelStep
from fundusdesk.ui.training.step import Plan, Step
from fundusdesk.ui.widgets.basics import Button, Label, column, row, set_tone
from fundusdesk_trainer.training.run_folder import RunFolder

_STEP_NAMES = ("Data", "Labels", "Audit", "Model", "Run")


class Wizard(QWidget):
    planned = Signal(object)
    """A RunFolder with its settings saved, ready to start."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, plan = desk, Plan()
        self.data, self.labels = DataStep(desk, plan), LabelsStep(desk, plan)
        self.audit, self.model = AuditStep(desk, plan), ModelStep(desk, plan)
        self._steps: list[Step] = [self.data, self.labels, self.audit, self.model]
        self._stack = QStackedWidget()
        for step in self._steps:
            self._stack.addWidget(step)
            step.changed.connect(self._refresh)
        self._marks = [
            Label(f"{number}  {name}", "step") for number, name in enumerate(_STEP_NAMES, 1)
        ]
        self.back = Button("Back", lambda: self._go(self._stack.currentIndex() - 1))
        self.next = Button("Next", self._advance, "primary")
        self.next.setMinimumWidth(120)
        self.setLayout(
            column(
                row(*self._marks, None, gap=6),
                6,
                self._stack,
                row(None, self.back, self.next),
                margin=22,
            )
        )
        self._refresh()

    @property
    def step(self) -> Step:
        return self._steps[self._stack.currentIndex()]

    def _advance(self) -> None:
        if not self.step.may_leave():
            return
        if self.step is not self.model:
            self._go(self._stack.currentIndex() + 1)
            self.step.enter()
            return
        with self._desk.reporting():
            run = RunFolder.new()
            self.model.run_settings().save(run.settings)
            self._go(0)
            self.planned.emit(run)

    def _go(self, number: int) -> None:
        self._stack.setCurrentIndex(number)
        self._refresh()

    def _refresh(self) -> None:
        current = self._stack.currentIndex()
        for number, mark in enumerate(self._marks):
            set_tone(mark, "current" if number == current else "done" if number < current else "")
        self.back.setEnabled(current > 0)
        self.next.setEnabled(self.step.complete)
        self.next.setText("Start training" if self.step is self.model else "Next")
