"""The Due list's rows. It holds ids, and reads each row as it comes into view."""

from dataclasses import dataclass

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.reports.due_table import due_row
from fundusdesk.reports.follow_up_wording import OUTCOME_NAMES, lateness_text
from fundusdesk.tables import printable
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.model import Index
from fundusdesk.ui.theme import theme
from fundusdesk.ui.widgets.basics import tip_text

WIDTHS = {
    "Patient": 250,
    "Needs": 135,
    "By": 110,
    "": 150,
    "Exam": 110,
    "Phone": 125,
    "Why": 0,
}
_NEEDS, _LATENESS = 1, 3
_PAGE = 24


@dataclass(frozen=True)
class _Row:
    cells: tuple[str, ...]
    tones: dict[int, str]


class TonePainter(QStyledItemDelegate):
    """A selected row keeps its colours: the first is selected, and is the most pressing."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, theme.colours.of("selected"))
            option.state &= ~QStyle.StateFlag.State_Selected
        super().paint(painter, option, index)


class DueModel(QAbstractTableModel):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.ids: list[int] = []
        self._on = ""
        self._rows: dict[int, _Row] = {}

    def show_ids(self, ids: list[int], on: str) -> None:
        """If they are the same, the selection stays."""
        self._on = on
        self._rows.clear()
        if ids != self.ids:
            self.beginResetModel()
            self.ids = ids
            self.endResetModel()
        elif ids:
            self.dataChanged.emit(self.index(0, 0), self.index(len(ids) - 1, len(WIDTHS) - 1))

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.ids)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(WIDTHS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        wanted = orientation is Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return list(WIDTHS)[section] if wanted else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        roles = Qt.ItemDataRole
        if role not in (roles.DisplayRole, roles.ToolTipRole, roles.ForegroundRole):
            return None
        if not (row := self._row(index.row())):
            return None
        if role == roles.ForegroundRole:
            return theme.colours.of(row.tones.get(index.column(), "text"))
        text = printable(row.cells[index.column()])
        return tip_text(text) if role == roles.ToolTipRole else text

    def _row(self, number: int) -> _Row | None:
        if self.ids[number] not in self._rows:
            if len(self._rows) > 40 * _PAGE:
                self._rows.clear()
            for exam in self._desk.store.exams(self.ids[number : number + _PAGE]):
                if owed := exam.follow_up.owed:
                    self._rows[exam.id] = self._row_of(exam, *owed)
        return self._rows.get(self.ids[number])

    def _row_of(self, exam: Exam, outcome: Outcome, due: str) -> _Row:
        row = due_row(self._desk.store, exam, self._on)
        cells = (
            *(exam.person, OUTCOME_NAMES[outcome], spelled(due), lateness_text(due, self._on)),
            *(spelled(exam.day), row["phone"], row["detail"]),
        )
        tones = {_NEEDS: outcome.result, _LATENESS: "refer" if due < self._on else "muted"}
        return _Row(tuple(map(str, cells)), tones)
