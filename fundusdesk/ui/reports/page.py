"""Draw an exam's report on one page."""

from dataclasses import dataclass, replace
from datetime import date

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter

from fundusdesk import NOTICE, __version__
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import EYES, Exam
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.captions import without_captions
from fundusdesk.imaging.field import crop_field, load_field
from fundusdesk.imaging.overlay import draw_overlay
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.reports.layers import layers_of
from fundusdesk.reports.record_wording import exam_eye_text, eye_reason, eye_text, flag_texts
from fundusdesk.reports.wording import name_findings
from fundusdesk.storage.settings import Clinic
from fundusdesk.storage.store import Store
from fundusdesk.ui.theme import LIGHT
from fundusdesk.ui.widgets.pictures import draw_fitted, to_image
from fundusdesk.ui.widgets.status import result_text

_WIDTH, _HEIGHT = 1000, 1414  # A4, in the units used below
_LEFT, _RIGHT, _COLUMN = 70, 930, 415
_PICTURE = 800
_ALIGN = Qt.AlignmentFlag


def field_picture(
    store: Store, photograph: Photograph, side: int, with_heat: bool, anonymous: bool = False
) -> QImage:
    """The field alone. `anonymous` also hides any text that the camera has burnt into it."""
    field = load_field(store.copies.read(photograph, original_first=False), side)
    if anonymous:
        cleaned = replace(field.picture, pixels=without_captions(field.picture.pixels))
        field = crop_field(cleaned, side)
    analysis = photograph.analysis
    heat = with_heat and store.heat(photograph).get(analysis.verdict.focus, False)
    layers = [layer.within(field.square) for layer in layers_of(analysis, heat)]
    return to_image(draw_overlay(field.pixels, layers))


@dataclass(frozen=True)
class ReportPage:
    store: Store
    clinic: Clinic
    exam: Exam
    pseudonym: str = ""
    """Stands for the patient. With one, names, dates and notes are left out."""

    def paint(self, painter: QPainter) -> None:
        device = painter.viewport()
        scale = min(device.width() / _WIDTH, device.height() / _HEIGHT)
        painter.save()
        painter.translate((device.width() - scale * _WIDTH) / 2, 0)
        painter.scale(scale, scale)
        self._heading(painter)
        self._result(painter)
        for eye, left in zip(EYES, (_LEFT, _RIGHT - _COLUMN), strict=True):
            self._eye(painter, eye, left)
        self._closing(painter)
        painter.restore()

    def _heading(self, painter: QPainter) -> None:
        logo = QImage.fromData(self.clinic.logo) if self.clinic.logo else QImage()
        if not logo.isNull():
            width = min(190, 76 * logo.width() / logo.height())
            draw_fitted(painter, QRectF(_RIGHT - width, 54, width, 76), logo)
        _text(painter, QRectF(_LEFT, 54, 650, 44), self.clinic.name or "FundusDesk", 30, bold=True)
        _text(painter, QRectF(_LEFT, 98, 650, 30), "Retinal screening report", 19, "muted")
        painter.fillRect(QRectF(_LEFT, 142, _RIGHT - _LEFT, 1.5), LIGHT.of("line"))
        person = self.exam.person
        known = (person.name, person.id, person.birth_date, person.sex, self.exam.day)
        values = ("", self.pseudonym, "", "", "") if self.pseudonym else known
        issued = f"Patient id ({person.issuer})" if person.issuer and not self.pseudonym else ""
        titles = ("Name", issued or "Patient id", "Born", "Sex", "Exam")
        left = _LEFT
        for title, value, width in zip(titles, values, (290, 235, 145, 55, 135), strict=True):
            _text(painter, QRectF(left, 158, width, 22), title, 14, "muted")
            _text(painter, QRectF(left, 180, width - 12, 52), value or "–", 20, bold=True)
            left += width

    def _result(self, painter: QPainter) -> None:
        exam, tone = self.exam, str(self.exam.result)
        painter.fillRect(QRectF(_LEFT, 240, _RIGHT - _LEFT, 170), _pale(LIGHT.of(tone)))
        painter.fillRect(QRectF(_LEFT, 240, 8, 170), LIGHT.of(tone))
        _text(
            painter,
            QRectF(_LEFT + 30, 254, 400, 48),
            result_text(exam.result, exam.urgent),
            34,
            tone,
            bold=True,
        )
        state = (
            "Confirmed by a grader"
            if exam.confirmed
            else "PROVISIONAL: not yet confirmed by a grader"
        )
        _text(painter, QRectF(480, 268, 428, 26), state, 16, bold=True, align=_ALIGN.AlignRight)
        advice = self.clinic.advice_for("urgent" if exam.urgent else exam.result)
        _text(painter, QRectF(_LEFT + 30, 308, 808, 94), advice, 20)

    def _eye(self, painter: QPainter, eye: str, left: int) -> None:
        exam, result = self.exam, self.exam.eye_result(eye)
        photograph = exam.deciding(eye)
        heading = QRectF(left, 436, _COLUMN, 32)
        _text(painter, heading, exam_eye_text(exam, eye), 20, bold=True)
        urgent = any(shot.verdict.urgent for shot in exam.of_eye(eye))
        _text(
            painter,
            heading,
            result_text(result, urgent),
            20,
            result,
            bold=True,
            align=_ALIGN.AlignRight,
        )
        box = QRectF(left, 474, _COLUMN, _COLUMN)
        try:
            image = photograph and field_picture(
                self.store, photograph, _PICTURE, True, bool(self.pseudonym)
            )
        except UnreadableError:
            image = None
        if image:
            painter.drawImage(box, image)
        else:
            painter.fillRect(box, LIGHT.of("window"))
            _text(painter, box, "No picture", 18, "muted", align=_ALIGN.AlignCenter)
        _text(painter, QRectF(left, 926, _COLUMN, 118), eye_reason(exam, eye), 17)
        if photograph and photograph.analysis.probabilities:
            _text(painter, QRectF(left, 897, _COLUMN, 24), _model_said(photograph), 14, "muted")

    def _closing(self, painter: QPainter) -> None:
        exam, width = self.exam, _RIGHT - _LEFT
        remarks = flag_texts(exam.flags, anonymous=True)  # a conflict names another patient
        if exam.of_eye(""):
            remarks.append(f"A photograph of an unknown eye: {eye_reason(exam, '')}")
        if not self.pseudonym:
            remarks += [
                f"Note, {eye_text(p).lower()}: {p.review.note}" for p in exam.shots if p.review.note
            ]
        _text(painter, QRectF(_LEFT, 1058, width, 185), "\n".join(remarks), 16)
        painter.fillRect(QRectF(_LEFT, 1255, width, 1.5), LIGHT.of("line"))
        models = ", ".join(
            sorted({str(photograph.analysis.model) for photograph in exam.photographs})
        )
        made = f"Model: {models}.   FundusDesk {__version__}."
        if not self.pseudonym:
            made = (
                f"Grader: {', '.join(exam.graders) or 'none yet'}. "
                f"  {made}   Printed {date.today()}."
            )
        _text(painter, QRectF(_LEFT, 1267, width, 44), made, 15)
        _text(
            painter,
            QRectF(_LEFT, 1312, width, 44),
            f"Blue marks where the model saw signs. {NOTICE}",
            13,
            "muted",
        )


def _model_said(photograph: Photograph) -> str:
    """With the chance of the disease that the result rests on, whichever that is."""
    model = photograph.analysis.verdict
    said = f"Model: {result_text(model.result, model.urgent).lower()}."
    if model.result not in (Result.REFER, Result.CHECK):
        return said
    odds = min(0.99, max(0.01, photograph.analysis.probabilities[model.focus]))
    return f"{said} Chance of {name_findings([model.focus])}: {odds:.0%}."


def _pale(colour: QColor) -> QColor:
    """Opaque: printers flatten a page that has any transparency."""
    return QColor(
        *(255 - (255 - part) // 11 for part in (colour.red(), colour.green(), colour.blue()))
    )


def _text(
    painter: QPainter,
    box: QRectF,
    text: str,
    size: int,
    tone: str = "text",
    *,
    bold: bool = False,
    align: Qt.AlignmentFlag = _ALIGN.AlignLeft,
) -> None:
    """Long text shrinks until it fits its box, so that nothing is cut off."""
    font = QFont()
    font.setBold(bold)
    painter.setPen(LIGHT.of(tone))
    for smaller in range(size, 3, -1):
        font.setPixelSize(smaller)
        painter.setFont(font)
        wrap = Qt.TextFlag.TextWordWrap if smaller > 9 else Qt.TextFlag.TextWrapAnywhere
        flags = align.value | _ALIGN.AlignAbsolute.value | wrap.value
        needed = painter.boundingRect(box, flags, text)
        if needed.height() <= box.height() and needed.width() <= box.width():
            break
    painter.drawText(box, flags, text)
