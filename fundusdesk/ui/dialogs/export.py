"""Export the worklist: as a table, or as letters."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial

from PySide6.QtWidgets import QCheckBox, QFormLayout, QWidget

from fundusdesk.outputs import EXAM_TABLE, PHOTOGRAPH_TABLE
from fundusdesk.progress import Progress
from fundusdesk.reports.letter_choice import Letters
from fundusdesk.services.exports import export_table, unmasked_ids
from fundusdesk.services.outlines import outline_for_letters
from fundusdesk.storage.listing import Kind, Query, count_results, masked_ids
from fundusdesk.storage.settings import Clinic
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.reports import printing
from fundusdesk.ui.reports.saving import print_reports, save_reports
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Choice, Label
from fundusdesk.ui.widgets.status import ProgressStrip

_TABLES = [("CSV", ".csv"), ("Excel workbook (keeps ids such as 007)", ".xlsx")]
_REPORTS = [("PDF files", ".pdf"), ("DICOM files", ".dcm"), ("Print", "print")]


class ExportDialog(asking.Dialog):
    def __init__(self, parent: QWidget, desk: Desk, scope: Query, scope_name: str) -> None:
        super().__init__(parent, "Export")
        self._desk, self._scope = desk, scope
        self._job: Job | None = None
        photographs, exams = (
            count_results(desk.store, self._query(kind)).total()
            for kind in ("photographs", "exams")
        )
        options = [(f"A row for each photograph ({photographs:,})", "photographs")]
        if exams:
            options.append((f"A row for each exam ({exams:,})", "exams"))
        if exams and not desk.settings.blind:
            names = printing.LETTER_NAMES.items()
            options += [(f"{name} for each exam ({exams:,})", str(one)) for one, name in names]
        self.what, self.form = Choice(options, "What"), Choice(name="Format")
        self.what.choose(scope.kind)
        self.anonymous = QCheckBox("Leave out ids, names, dates, notes and file names")
        self._progress = ProgressStrip()
        fields = QFormLayout()
        fields.addRow("What", self.what)
        fields.addRow("As", self.form)
        listed = f"All that is listed under “{scope_name}”, whatever the filters hide."
        if desk.settings.blind:
            listed += " Letters would give results away, so turn Blind off for those."
        self.note = Label(listed, "muted", wrap=True)
        self.left_out = Label(role="warning", wrap=True)
        masked = count_results(desk.store, replace(scope, kind="exams")).total() - exams
        self.lay_out(
            *(self.note, self.left_out, fields, self.anonymous, self._progress), confirm="Export…"
        )
        waiting = f"Exams left out until you give your second opinion: {masked:,}."
        self.left_out.say(waiting * bool(masked))
        self.confirm.setEnabled(photographs + exams > 0)
        self.what.currentIndexChanged.connect(self._offer_forms)
        self.form.currentIndexChanged.connect(self._allow_anonymous)
        self._offer_forms()

    def accept(self) -> None:
        what, form = self.what.currentData(), self.form.currentData()
        if what in Letters:
            self._export_letters(Letters(what), form)
            return
        kind = EXAM_TABLE if what == "exams" else PHOTOGRAPH_TABLE
        if path := asking.choose_target(self, "Export", f"{what} {date.today()}{form}", kind):
            arguments = (self._query(what), path, self.anonymous.isChecked())
            job = self._desk.on_records(export_table, *arguments)
            self._run(job, partial(self._end, f"Saved {path}."))

    def _query(self, kind: Kind) -> Query:
        masked = masked_ids(self._desk.store, kind, mask_of(self._desk))
        return replace(self._scope, kind=kind, masked=masked)

    def _offer_forms(self) -> None:
        self.form.offer(_REPORTS if self.what.currentData() in Letters else _TABLES)

    def _allow_anonymous(self) -> None:
        possible = self.form.currentData() not in (".dcm", "print")
        self.anonymous.setEnabled(possible)
        self.anonymous.setChecked(possible and self.anonymous.isChecked())

    def _export_letters(self, letters: Letters, form: str) -> None:
        desk, store = self._desk, self._desk.store
        exams, clinic = unmasked_ids(store, self._query("exams")), Clinic.load(store)
        if form == "print" and (printer := printing.choose_printer(self)):
            work = partial(print_reports, store, exams, clinic, printer, letters)
            success = "Sent to the printer."
        elif form != "print" and (folder := asking.choose_folder(self, "Save the letters in")):
            how = (self.anonymous.isChecked(), form == ".dcm", letters)
            work = partial(save_reports, store, exams, clinic, folder, *how)
            success = f"Saved {len(exams):,} file{'s' * (len(exams) != 1)} in {folder}."
        else:
            return

        def write() -> None:
            self._run(desk.jobs.in_thread(work), partial(self._end, success))

        if letters is Letters.PATIENT:  # it has no pictures
            write()
        else:
            self._run(desk.with_models(outline_for_letters, exams), write)

    def _run(self, job: Job, then: Callable[[], None]) -> None:
        """A failure leaves the dialog open, to try another place."""

        def ended(_: object) -> None:
            if self._job is job:
                self._progress.finish()
                self.confirm.setEnabled(True)

        self._job = job
        self.error.say("")
        self.confirm.setEnabled(False)
        self._progress.report(Progress("Saving"))
        job.on(event=self._progress.report, done=lambda _: then())
        self.own(job.on(refused=self.error.say, ended=ended))

    def _end(self, success: str) -> None:
        self._desk.say(success)
        self.done(self.DialogCode.Accepted)
