"""Step 3: what is wrong with the data."""

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from fundusdesk.outputs import AUDIT
from fundusdesk.saving import save_bytes
from fundusdesk.ui.background import trainer_work
from fundusdesk.ui.background.trainer_work import AuditView, FaultView
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.training.step import Plan, Step
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import (
    Button,
    Label,
    clear,
    column,
    frame,
    row,
    scrolling,
    set_tone,
)
from fundusdesk.ui.widgets.pictures import PictureBox

_EXAMPLE = 132


class AuditStep(Step):
    def __init__(self, desk: Desk, plan: Plan) -> None:
        super().__init__(desk, plan)
        self.audit: AuditView | None = None
        self.verdict = Label(role="badge")
        self._save = Button("Save the full list…", self._save_json)
        self._faults = column(gap=10)
        self.lay_out(
            "Is the data sound?",
            "A model learns whatever tells its classes apart, even if that is only the camera.",
            row(self.verdict, None, self._save),
            scrolling(column(self._faults, None)),
        )

    @property
    def complete(self) -> bool:
        return self.audit is not None

    def enter(self) -> None:
        self.audit = None
        self.verdict.hide()
        self._save.hide()
        clear(self._faults)
        self.ask_engine("Starting", self._show, trainer_work.audit, self.plan.specs, self.plan.task)

    def _show(self, audit: AuditView) -> None:
        self.audit, self.plan.photographs = audit, audit.photographs
        failed = any(fault.fails for fault in audit.faults)
        outcome = "Failed" if failed else "Passed, with warnings" if audit.faults else "Passed"
        self.verdict.say(f"{outcome} · {audit.photographs:,} photographs")
        set_tone(self.verdict, "refer" if failed else "ungradable" if audit.faults else "routine")
        self._save.setVisible(bool(audit.faults))
        for fault in audit.faults:
            self._faults.addWidget(_card(fault))

    def _save_json(self) -> None:
        if self.audit and (
            path := asking.choose_target(self, "Save the audit", "audit.json", AUDIT)
        ):
            with self.desk.reporting():
                save_bytes(path, self.audit.json.encode())


def _card(fault: FaultView) -> QWidget:
    pictures, lines = row(), []
    for jpeg, caption in fault.examples:
        if not jpeg:
            lines.append(Label(caption, "small", wrap=True))
            continue
        picture = PictureBox(_EXAMPLE)
        picture.setFixedSize(_EXAMPLE, _EXAMPLE)
        picture.show_image(QImage.fromData(jpeg))
        example = frame(column(picture, Label(caption, "small", wrap=True), None, gap=2))
        example.setFixedWidth(_EXAMPLE)
        pictures.addWidget(example)
    pictures.addStretch()
    title = Label(f"{'Failure' if fault.fails else 'Warning'}: {fault.title}", "heading", wrap=True)
    return frame(
        column(title, Label(fault.detail, wrap=True), pictures, *lines, gap=6, margin=14), "card"
    )
