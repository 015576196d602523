"""Step 1: the labelled photographs, and which column of a table is which."""

from collections import deque
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QListWidget, QListWidgetItem

from fundusdesk.tables import TABLE_SUFFIXES
from fundusdesk.ui.background import trainer_work
from fundusdesk.ui.background.trainer_work import SourceView
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.training.step import Plan, Step
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Choice, Label, Table, column, frame, row, scrolling
from fundusdesk_trainer.data.columns import ROLE_TITLES, Columns
from fundusdesk_trainer.data.sources import SourceSpec

_LABEL_FILES = f"Label files ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"
_PROBLEMS_SHOWN = 500


class DataStep(Step):
    def __init__(self, desk: Desk, plan: Plan) -> None:
        super().__init__(desk, plan)
        self._waiting: deque[Path] = deque()
        self.sources = Table(["Source", "Photographs", "Problems", "Read as"])
        self.sources.setFixedHeight(124)
        self.sources.itemSelectionChanged.connect(self._show_selected)
        self.roles = {role: Choice(name=title) for role, title in ROLE_TITLES.items()}
        self.findings = QListWidget()
        self.findings.setFixedWidth(170)
        self._problems = Table(["Cannot be used", "Why"])
        self.read_as = Label(role="muted", wrap=True)
        form = QFormLayout()
        for role, choice in self.roles.items():
            choice.setMinimumContentsLength(12)
            choice.activated.connect(self._correct_columns)
            form.addRow(ROLE_TITLES[role], choice)
        self.findings.itemChanged.connect(self._correct_columns)
        self._columns = frame(
            row(
                column(Label("COLUMNS", "section"), form, None),
                column(Label("YES/NO FINDINGS", "section"), self.findings),
                gap=14,
            )
        )
        self._images = Button("Its photographs are in…", self._choose_images)
        self._remove = Button("Remove", self._remove_selected)
        detail = scrolling(column(self.read_as, row(self._columns, self._problems, gap=14), None))
        self.reviewed = Button(
            "Add graded photographs", self._add_reviewed, icon="check-decagram-outline"
        )
        buttons = row(
            Button(
                "Add folder…",
                lambda: self.add(
                    list(filter(None, [asking.choose_folder(self, "Labelled photographs")]))
                ),
                icon="folder-plus-outline",
            ),
            Button(
                "Add label file…",
                lambda: self.add(asking.choose_files(self, "Label files", _LABEL_FILES)),
                icon="table-plus",
            ),
            *(self.reviewed, None, self._images, self._remove),
        )
        self.lay_out(
            "Which photographs should it learn from?",
            "Add or drop any mix of: a folder with a sub-folder for each class; "
            "a CSV or Excel table of file names and labels; the label file of APTOS, BRSET, DDR, "
            "DeepDRiD, EyePACS, IDRiD, mBRSET, Messidor-2, ODIR, REFUGE or RFMiD.",
            *(buttons, self.sources, detail),
        )
        self._show_selected()

    @property
    def complete(self) -> bool:
        return not self.busy and any(source.photographs for source in self.plan.sources)

    def add(self, paths: list[Path]) -> None:
        self._waiting += paths
        if self._waiting and not self.busy:
            self._read(SourceSpec(path=self._waiting.popleft().absolute()))

    def _add_reviewed(self) -> None:
        self.ask_engine(
            "Reading", self._take, trainer_work.describe_reviewed, self.desk.opened_store
        )

    def _read(self, spec: SourceSpec) -> None:
        self.ask_engine("Reading", self._take, trainer_work.describe_source, spec)

    def _take(self, source: SourceView) -> None:
        sources = self.plan.sources
        place = next(
            (n for n, other in enumerate(sources) if other.spec.path == source.spec.path),
            len(sources),
        )
        sources[place : place + 1] = [source]
        self._list(place)
        self.add([])

    def _list(self, selected: int) -> None:
        self.sources.fill(
            [
                (s.spec.path.name, f"{s.photographs:,}", f"{len(s.problems):,}", s.kind)
                for s in self.plan.sources
            ]
        )
        self.sources.selectRow(selected)
        self._show_selected()
        self.changed.emit()

    def _selected(self) -> SourceView | None:
        number = self.sources.currentRow()
        return self.plan.sources[number] if 0 <= number < len(self.plan.sources) else None

    def _show_selected(self) -> None:
        source = self._selected()
        self._remove.setEnabled(source is not None)
        self._images.setEnabled(bool(source and source.spec.path.is_file()))
        self.read_as.say(source.roles if source else "")
        self._columns.setVisible(bool(source and source.columns))
        self._problems.setVisible(bool(source and source.problems))
        if source:
            self._problems.fill(
                [(Path(p.file).name, p.cause) for p in source.problems[:_PROBLEMS_SHOWN]]
            )
        if source and source.columns:
            for role, choice in self.roles.items():
                choice.offer(
                    [("–", ""), *((name, name) for name in source.header)],
                    getattr(source.columns, role),
                )
            self.findings.clear()
            for name in source.header:
                item = QListWidgetItem(name)
                item.setCheckState(
                    Qt.CheckState.Checked
                    if name in source.columns.findings
                    else Qt.CheckState.Unchecked
                )
                self.findings.addItem(item)

    def _correct_columns(self) -> None:
        items = (self.findings.item(number) for number in range(self.findings.count()))
        findings = tuple(
            item.text() for item in items if item.checkState() == Qt.CheckState.Checked
        )
        roles = {role: choice.currentData() for role, choice in self.roles.items()}
        self._change(columns=Columns(**roles, findings=findings))

    def _choose_images(self) -> None:
        if folder := asking.choose_folder(self, "Where its photographs are"):
            self._change(images=folder)

    def _change(self, **changes: object) -> None:
        if source := self._selected():
            self._read(source.spec.model_copy(update=changes))

    def _remove_selected(self) -> None:
        del self.plan.sources[self.sources.currentRow()]
        self._list(0)
