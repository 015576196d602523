"""A list of any length: it holds ids, and reads rows and thumbnails as they come into view."""

from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QImage

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.masking import Mask
from fundusdesk.clinic.opinions import Standing
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.field import load_field
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.reports.record_wording import eye_text, flag_texts
from fundusdesk.storage.listing import Kind
from fundusdesk.storage.store import Store
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.widgets.basics import tip_text
from fundusdesk.ui.widgets.pictures import to_image
from fundusdesk.ui.widgets.status import is_disc_view

Index = QModelIndex | QPersistentModelIndex

_OPEN = {Standing.AWAITED: "second opinion", Standing.DISPUTED: "to settle"}
_PAGE = 14
_THUMBNAIL = 96
_THUMBNAILS_KEPT = 600
_THUMBNAILS_WAITING = 30


@dataclass(frozen=True)
class Line:
    title: str
    detail: str
    result: Result | None
    """None while it is hidden from this grader."""
    urgent: bool
    reviewed: bool
    flags: list[str]
    photograph: Photograph | None
    disc_view: bool = False


class ListModel(QAbstractListModel):
    def __init__(self, desk: Desk, kind: Kind) -> None:
        super().__init__()
        self._desk, self.kind = desk, kind
        self.ids: list[int] = []
        self.selection_shown = True
        self._lines: dict[int, Line] = {}
        self._thumbnails: OrderedDict[str, QImage] = OrderedDict()
        self._wanted: OrderedDict[str, Photograph] = OrderedDict()
        self._loading = False
        desk.settings_changed.connect(self._forget_lines)  # another grader sees other things

    def set_ids(self, ids: list[int]) -> None:
        self.beginResetModel()
        self.ids = ids
        self._lines.clear()
        self.endResetModel()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.ids)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsDragEnabled

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        roles = Qt.ItemDataRole
        if role not in (roles.DisplayRole, roles.ToolTipRole) or not (
            line := self.line(index.row())
        ):
            return None
        text = " ".join([f"{line.title}, {line.detail}, {line.result or 'to grade'}.", *line.flags])
        return tip_text(text) if role == roles.ToolTipRole else text

    def line(self, number: int) -> Line | None:
        wanted = self.ids[number]
        if wanted not in self._lines:
            if len(self._lines) > 40 * _PAGE:
                self._lines.clear()
            store, mask = self._desk.store, mask_of(self._desk)
            page = self.ids[number : number + _PAGE]
            if self.kind == "exams":
                self._lines |= {exam.id: _exam_line(exam, mask) for exam in store.exams(page)}
            else:
                self._lines |= {p.id: _photograph_line(p, mask) for p in store.photographs(page)}
        return self._lines.get(wanted)

    def thumbnail(self, photograph: Photograph) -> QImage | None:
        """None until it is loaded. The latest asked for is loaded first."""
        key = photograph.content_id
        if key in self._thumbnails:
            self._thumbnails.move_to_end(key)
            return self._thumbnails[key]
        self._wanted[key] = photograph
        if len(self._wanted) > _THUMBNAILS_WAITING:
            self._wanted.popitem(last=False)
        self._load_next()
        return None

    def _forget_lines(self) -> None:
        self._lines.clear()
        self._repaint()

    def _repaint(self) -> None:
        if self.ids:
            self.dataChanged.emit(self.index(0), self.index(len(self.ids) - 1))

    def _load_next(self) -> None:
        if self._wanted and not self._loading:
            self._loading = True
            key, photograph = self._wanted.popitem()
            job = self._desk.jobs.in_thread(_thumbnail, self._desk.store, photograph)
            job.on(done=partial(self._loaded, key))

    def _loaded(self, key: str, image: QImage) -> None:
        self._thumbnails[key] = image
        if len(self._thumbnails) > _THUMBNAILS_KEPT:
            self._thumbnails.popitem(last=False)
        self._wanted.pop(key, None)
        self._loading = False
        self._load_next()
        self._repaint()


def _thumbnail(store: Store, photograph: Photograph) -> QImage:
    with suppress(UnreadableError):
        return to_image(
            load_field(store.copies.read(photograph, original_first=False), _THUMBNAIL).pixels
        )
    return QImage()


def _photograph_line(photograph: Photograph, mask: Mask) -> Line:
    verdict, person = photograph.verdict, photograph.person
    eye = eye_text(photograph).replace("estimated", "est.") if photograph.eye else ""
    return Line(
        title=photograph.path.name,
        detail=" · ".join(filter(None, [person.id if person else "No patient", eye])),
        result=None if mask.hides(photograph) else verdict.result,
        urgent=verdict.urgent,
        reviewed=mask.review_before_them(photograph).decided,
        flags=flag_texts(photograph.flags),
        photograph=photograph,
        disc_view=is_disc_view(verdict),
    )


def _exam_line(exam: Exam, mask: Mask) -> Line:
    hidden, shots = mask.hides(exam), exam.shots
    detail = _OPEN.get(exam.standing, f"{len(shots)} {'shot' if len(shots) == 1 else 'shots'}")
    return Line(
        title=str(exam.person),
        detail=f"{spelled(exam.day)} · {detail}",
        result=None if hidden else exam.result,
        urgent=exam.urgent,
        reviewed=exam.confirmed and not (hidden or exam.standing is Standing.DISPUTED),
        flags=flag_texts(mask.flags(exam)),
        photograph=min(shots, key=lambda p: (not p.analysis.verdict.gradable, p.id), default=None),
    )
