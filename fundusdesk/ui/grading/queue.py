"""The exams that wait for a grader: to grade, for a second opinion, and to settle."""

from PySide6.QtGui import QShowEvent

from fundusdesk.clinic.masking import Mask
from fundusdesk.storage.listing import Query, disputed_ids, list_ids, masked_ids
from fundusdesk.storage.store import Store
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.chips import Chips
from fundusdesk.ui.lists.listed import Listed
from fundusdesk.ui.masking import mask_of
from fundusdesk.ui.widgets.basics import column, row

TO_GRADE, SECOND_OPINION, TO_SETTLE = "To grade", "Second opinion", "To settle"


class Queue(Listed):
    """Once a grader is at work, every row down to the open one stays as it is, done or not.
    What arrives, however urgent, comes below it, where the next key leads."""

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "exams", "Exams to grade")
        self._list = TO_GRADE
        self._waiting: dict[str, list[int]] = {}
        self._held: set[int] = set()
        """Rows that stay listed though they wait no longer."""
        self._nothing.setText("Nothing is waiting here.")
        self.chips = Chips((TO_GRADE, SECOND_OPINION, TO_SETTLE), self.choose_list)
        to_grade, *others = self.chips.values()
        self.lay_out(column(to_grade, row(*others, gap=5), gap=5, margin=12), 300)
        self._refresher = Refresher(
            desk.jobs, lambda: (desk.store, mask_of(desk)), _waiting, self._show
        )
        self._mask = mask_of(desk)
        desk.records_changed.connect(self._refresh)
        desk.settings_changed.connect(self._follow_settings)
        self.touched.connect(self.hold_current)
        self.chosen.connect(self._hold_if_at_work)

    @property
    def settled(self) -> bool:
        return self._refresher.settled

    def choose_list(self, name: str) -> None:
        self._list, self._anchored = name, False
        self._held.clear()
        self._refresher.now()

    def hold_current(self) -> None:
        if self.current is not None:
            self._held.add(self.current)

    def next_waiting(self) -> int | None:
        """Asked afresh: the last exam may have been graded a moment ago."""
        waiting = set(_waiting(self._desk.store, mask_of(self._desk))[self._list])
        return next((i for i in self.after_current() if i in waiting and i != self.current), None)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresher.now()

    def _make_room_for(self, wanted: int) -> None:
        self._show_ids([wanted, *self.model.ids])

    def _hold_if_at_work(self) -> None:
        if self._anchored and self._held:
            self.hold_current()

    def _follow_settings(self) -> None:
        """Another grader has other lists."""
        before, self._mask = self._mask, mask_of(self._desk)
        if before.who != self._mask.who:
            self._anchored = False
            self._held.clear()
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible():
            self._refresher.soon()

    def _show(self, waiting: dict[str, list[int]]) -> bool:
        self.chips.show_counts({name: len(ids) for name, ids in waiting.items()}, self._list)
        ids, shown = waiting[self._list], self.model.ids
        if self._anchored and self._held and self.current in shown:
            last = max(
                place for place, one in enumerate(shown) if one in {*self._held, self.current}
            )
            listed = self._held.union(ids, [self.current])
            still = dict.fromkeys(one for one in shown[: last + 1] if one in listed)
            ids = [*still, *(one for one in ids if one not in still)]
        self._show_ids(ids)
        return bool(ids)


def _waiting(store: Store, mask: Mask) -> dict[str, list[int]]:
    masked = masked_ids(store, "exams", mask)
    order = "opened" if mask.blind else "risk"
    query = Query("exams", unreviewed=True, order=order, masked=masked)  # type: ignore[arg-type]
    return {
        TO_GRADE: list_ids(store, query),
        SECOND_OPINION: list(masked),
        TO_SETTLE: disputed_ids(store),
    }
