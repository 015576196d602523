"""The open photograph's result, patient and probabilities."""

from PySide6.QtWidgets import QFrame

from fundusdesk.analysis.outlines import Outlines
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.reports.model_names import model_title
from fundusdesk.reports.outline_wording import all_quadrants_text, disc_text, outlined_text
from fundusdesk.reports.record_wording import change_texts, eye_text, flag_texts, photograph_reason
from fundusdesk.reports.wording import reason_text
from fundusdesk.storage.history import history_of
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import is_hidden, mask_of
from fundusdesk.ui.patients.editing import PhotographDialog
from fundusdesk.ui.screening.review import ReviewPanel
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.bars import Probabilities
from fundusdesk.ui.widgets.basics import (
    Button,
    Label,
    Table,
    column,
    frame,
    row,
    scrolling,
    shortcut,
    tip_text,
)
from fundusdesk.ui.widgets.status import Badge, result_text

_BLIND = "The model's result shows once you have graded."
_SECOND_OPINION = "The first grade and the model show once you have finished your second opinion."


class ResultPanel(QFrame):
    def __init__(self, desk: Desk, review: ReviewPanel) -> None:
        super().__init__()
        self.setProperty("role", "right")
        self.setFixedWidth(324)
        self._desk, self._review = desk, review
        self.photograph: Photograph | None = None
        self.patient = Label(role="heading", wrap=True)
        self._file = Label(role="small", wrap=True)
        self.badge = Badge()
        self.reason = Label(wrap=True)
        self.outlined = Label(wrap=True)
        self._model_said = Label(role="muted", wrap=True)
        self.flags = Label(role="warning", wrap=True)
        self.bars = Probabilities()
        edit = Button("", self._edit, "quiet", "pencil-outline", "Set the patient or the eye (E)")
        history = Button("", self._show_history, "quiet", "history", "History")
        names = column(self.patient, self._file, gap=0)
        heading = row(names, edit, history, gap=0)
        heading.setStretch(0, 1)
        self._content = scrolling(
            column(
                *(heading, row(self.badge, None), self.reason, self.outlined),
                *(self._model_said, self.flags, 2, self.bars, None),
                margin=14,
            )
        )
        self.setLayout(
            column(self._content, frame(column(review, margin=12), "foot"), gap=0, margin=1)
        )
        shortcut(self, "E", self._edit)

    def show_photograph(self, photograph: Photograph | None) -> None:
        self.photograph = photograph
        self._review.show_photograph(photograph)
        self._content.viewport().setVisible(photograph is not None)
        if photograph is None:
            return
        verdict, model = photograph.verdict, photograph.analysis.verdict
        mask = mask_of(self._desk)
        hidden = mask.hides(photograph)
        eye = [] if verdict.result is Result.NOT_FUNDUS else [eye_text(photograph)]
        self.patient.setText(str(photograph.person or "No patient"))
        self._file.setText(" · ".join([*eye, spelled(photograph.day), photograph.path.name]))
        self._file.setToolTip(tip_text(str(photograph.path)))
        self.badge.show_verdict(None if hidden else verdict)
        waiting = _SECOND_OPINION if mask.hides_first_grade(photograph) else _BLIND
        self.reason.setText(waiting if hidden else photograph_reason(photograph))
        self._show_outlines(Outlines() if hidden else photograph.outlines, verdict.gradable)
        said = f"Model: {result_text(model.result, model.urgent).lower()}. {reason_text(model)}"
        self._model_said.say(said if photograph.review.decided and not hidden else "")
        self.flags.say("\n".join(flag_texts(mask.flags(photograph))))
        self.bars.show_analysis(None if hidden else photograph.analysis)

    def _show_outlines(self, outlines: Outlines, gradable: bool) -> None:
        """Only where the retina can be judged does the lack of outlines say anything."""
        lesions = outlined_text(outlines) or (
            "No lesion outlined." if outlines.counts and gradable else ""
        )
        self.outlined.say("\n".join(filter(None, [lesions, disc_text(outlines)])))
        self.outlined.setToolTip(tip_text(all_quadrants_text(outlines)))

    def _edit(self) -> None:
        if self.photograph:
            PhotographDialog(self, self._desk, self.photograph).open()

    def _show_history(self) -> None:
        if self.photograph and not is_hidden(self._desk, self.photograph):
            table = Table(["When", "Who", "What", "From", "To", "Model"])
            rows = []
            for change in history_of(self._desk.store, self.photograph):
                name, digest = change.model.rpartition(" ")[::2]
                what = change_texts(change, self.photograph)
                model = f"{model_title(name)} {digest.strip('()')}"
                rows.append((change.at[:16].replace("T", " "), change.who, *what, model))
            table.fill(rows)
            dialog = Dialog(self, "History", 960)
            dialog.lay_out(Label(str(self.photograph.path), "muted", wrap=True), table)
            dialog.open()
