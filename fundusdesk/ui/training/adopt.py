"""Before a new model is used: how it does beside the current one."""

from PySide6.QtWidgets import QWidget

from fundusdesk.models.catalogue import add_model
from fundusdesk.progress import Progress
from fundusdesk.reports.model_names import model_title
from fundusdesk.ui.background import trainer_work
from fundusdesk.ui.background.trainer_work import Verdicts
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Label, Table
from fundusdesk.ui.widgets.status import ProgressStrip
from fundusdesk_trainer.training.run_folder import RunFolder


class AdoptDialog(asking.Dialog):
    def __init__(self, parent: QWidget, desk: Desk, run: RunFolder) -> None:
        super().__init__(parent, "Use this model?", 700)
        self._desk, self._run = desk, run
        self._doubts: list[str] = []
        self._method, self._warning = (
            Label(role="muted", wrap=True),
            Label(role="warning", wrap=True),
        )
        self._warning.hide()
        self.table = Table(["", "This model", f"Current: {model_title(desk.settings.model)}"])
        self.table.setMinimumHeight(180)
        self._progress = ProgressStrip()
        self.lay_out(
            self._method, self.table, self._warning, self._progress, confirm="Use this model"
        )
        self.confirm.setEnabled(False)
        self._progress.report(Progress("Starting"))
        job = desk.jobs.in_engine(
            trainer_work.beside_current, run, desk.settings.model, desk.settings.device
        )
        self.own(
            job.on(
                event=self._progress.report,
                done=self._show,
                refused=self.error.say,
                ended=self._progress.finish,
            )
        )

    def _show(self, verdicts: Verdicts) -> None:
        self._doubts = verdicts.doubts
        self._method.setText(verdicts.method)
        self.table.fill(verdicts.rows)
        self._warning.say("\n".join(verdicts.doubts))
        self.confirm.setEnabled(True)

    def accept(self) -> None:
        if self._doubts and not asking.ask(
            self, "Screen patients with it all the same?", "\n".join(self._doubts), "Use it anyway"
        ):
            return
        self.confirm.setEnabled(False)
        job = self._desk.jobs.in_engine(add_model, self._run.model)
        self.own(job.on(done=self._use, refused=self.error.say))

    def _use(self, name: str) -> None:
        self._desk.use_model(name)
        self._desk.models_changed.emit()
        super().accept()
