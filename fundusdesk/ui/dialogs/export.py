"""Export the worklist: as a table, or as reports."""

from dataclasses import replace
from datetime import date

from PySide6.QtWidgets import QCheckBox, QFormLayout, QWidget

from fundusdesk.outputs import EXAM_TABLE, PHOTOGRAPH_TABLE
from fundusdesk.progress import Progress
from fundusdesk.services.exports import export_table
from fundusdesk.storage.listing import Query, count_results, list_ids
from fundusdesk.storage.settings import Clinic
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.reports.actions import print_exams
from fundusdesk.ui.reports.saving import save_reports
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Choice, Label
from fundusdesk.ui.widgets.status import ProgressStrip

_TABLES = [("CSV", ".csv"), ("Excel workbook (keeps ids such as 007)", ".xlsx")]
_REPORTS = [("PDF files", ".pdf"), ("DICOM files", ".dcm"), ("Print", "print")]


class ExportDialog(asking.Dialog):
    def __init__(self, parent: QWidget, desk: Desk, scope: Query, scope_name: str) -> None:
        super().__init__(parent, "Export")
        self._desk, self._scope = desk, scope
        photographs, exams = (
            count_results(desk.store, replace(scope, kind=kind)).total()
            for kind in ("photographs", "exams")
        )
        options = [(f"A row for each photograph ({photographs:,})", "photographs")]
        if exams:
            options += [
                (f"A row for each exam ({exams:,})", "exams"),
                (f"A report for each exam ({exams:,})", "reports"),
            ]
        self.what, self.form = Choice(options, "What"), Choice(name="Format")
        self.what.choose(scope.kind)
        self.anonymous = QCheckBox("Leave out ids, names, dates, notes and file names")
        self._progress = ProgressStrip()
        fields = QFormLayout()
        fields.addRow("What", self.what)
        fields.addRow("As", self.form)
        note = Label(
            f"All that is listed under “{scope_name}”, whatever the filters hide.",
            "muted",
            wrap=True,
        )
        self.lay_out(note, fields, self.anonymous, self._progress, confirm="Export…")
        self.confirm.setEnabled(photographs > 0)
        self.what.currentIndexChanged.connect(self._offer_forms)
        self.form.currentIndexChanged.connect(self._allow_anonymous)
        self._offer_forms()

    def _offer_forms(self) -> None:
        self.form.offer(_REPORTS if self.what.currentData() == "reports" else _TABLES)

    def _allow_anonymous(self) -> None:
        possible = self.form.currentData() not in (".dcm", "print")
        self.anonymous.setEnabled(possible)
        self.anonymous.setChecked(possible and self.anonymous.isChecked())

    def accept(self) -> None:
        desk, what, form, anonymous = (
            self._desk,
            self.what.currentData(),
            self.form.currentData(),
            self.anonymous.isChecked(),
        )
        if what != "reports":
            kind = EXAM_TABLE if what == "exams" else PHOTOGRAPH_TABLE
            if path := asking.choose_target(self, "Export", f"{what} {date.today()}{form}", kind):
                job = desk.on_records(
                    export_table, replace(self._scope, kind=what), path, anonymous
                )
                self._run(job, f"Saved {path}.")
            return
        exams = list_ids(desk.store, replace(self._scope, kind="exams"))
        if form == "print":
            print_exams(self, desk, exams)
            super().accept()
        elif folder := asking.choose_folder(self, "Save the reports in"):
            arguments = (
                desk.store,
                exams,
                Clinic.load(desk.store),
                folder,
                anonymous,
                form == ".dcm",
            )
            self._run(
                desk.jobs.in_thread(save_reports, *arguments),
                f"Saved {len(exams):,} reports in {folder}.",
            )

    def _run(self, job: Job, success: str) -> None:
        """A failure leaves the dialog open, to try another place."""

        def done(_: object) -> None:
            self._desk.say(success)
            self.done(self.DialogCode.Accepted)

        def ended(_: object) -> None:
            self._progress.finish()
            self.confirm.setEnabled(True)

        self.error.say("")
        self.confirm.setEnabled(False)
        self._progress.report(Progress("Saving"))
        self.own(
            job.on(event=self._progress.report, done=done, refused=self.error.say, ended=ended)
        )
