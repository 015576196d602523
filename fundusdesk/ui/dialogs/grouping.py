"""Choose how a folder's names give patients, with a live preview."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from fundusdesk.errors import UserError
from fundusdesk.imaging.files import ImageFile
from fundusdesk.imaging.parts import list_photographs
from fundusdesk.intake.names import rule_of
from fundusdesk.intake.naming import NamingRule
from fundusdesk.intake.naming_proposal import propose_rule
from fundusdesk.reports.record_wording import EYE_NAMES
from fundusdesk.tables import printable
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Choice, Label, Table, row

_PREVIEWED = 200
_KINDS = [
    ("Usual names, such as 123_left", "usual"),
    ("A folder for each patient", "folder"),
    ("A pattern", "pattern"),
    ("Names give no patient", "none"),
]


class GroupingDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        desk: Desk,
        paths: list[Path],
        apply: Callable[[list[Path], NamingRule], None],
    ) -> None:
        super().__init__(parent, "Group by patient", 720)
        self.setMinimumHeight(620)
        self._desk, self._apply = desk, apply
        self._files: list[ImageFile] = []
        self._job: Job | None = None
        # One folder at a time, since each has a rule of its own.
        loose = [path for path in paths if not path.is_dir()]
        self._groups = [[path] for path in paths if path.is_dir()] + [loose] * bool(loose)
        self.folder = Choice([(printable(str(g[0])), None) for g in self._groups], "Folder")
        self.kind = Choice(_KINDS, "Rule")
        self.kind.setMinimumContentsLength(24)
        self.pattern = QLineEdit()
        self._help = Label(
            "Use {patient}, {eye}, {date}, * for anything, and / between folders.", "small"
        )
        self.preview = Table(["File", "Patient", "Eye", "Day"])
        self._count = Label(role="muted")
        self.proposed = Label(role="warning", wrap=True)
        self.lay_out(
            self.folder,
            Label("DICOM tags and anything set by hand stay as they are.", "muted"),
            self.proposed,
            row(self.kind, self.pattern),
            self._help,
            self.preview,
            self._count,
            confirm="Apply",
        )
        self.kind.currentIndexChanged.connect(self._preview)
        self.pattern.textChanged.connect(self._preview)
        self.folder.currentIndexChanged.connect(self._look)
        self._look()

    @property
    def _paths(self) -> list[Path]:
        return self._groups[self.folder.currentIndex()]

    def accept(self) -> None:
        self._apply(self._paths, self._rule())
        super().accept()

    def _rule(self) -> NamingRule:
        return NamingRule(self.kind.currentData(), self.pattern.text())

    def _look(self) -> None:
        if self._job:
            self._job.abandon()
        self._files = []
        self.proposed.hide()
        self._offer(rule_of(self._desk.settings.naming, self._paths[0]))
        self._job = self._desk.jobs.in_thread(_look_at, self._paths).on(done=self._listed)
        self.own(self._job)

    def _offer(self, rule: NamingRule) -> None:
        self.pattern.setText(rule.pattern or "{patient}_*")
        self.kind.choose(rule.kind)
        self._preview()

    def _listed(self, answer: tuple[list[ImageFile], NamingRule | None]) -> None:
        self._files, proposal = answer
        if proposal and self.kind.currentData() == "usual":
            self._offer(proposal)
            self.proposed.say(
                "This rule was guessed from the names. Check that each id below is a patient's, "
                "not a date or a running number."
            )
        self._preview()

    def _preview(self) -> None:
        for widget in (self.pattern, self._help):
            widget.setEnabled(self.kind.currentData() == "pattern")
        try:
            rule = self._rule()
        except UserError as error:
            self.error.say(str(error))
            self.confirm.setEnabled(False)
            return
        self.error.say("")
        self.confirm.setEnabled(True)
        read = [
            (file.path.relative_to(file.root), rule.read(file.path, file.root))
            for file in self._files
        ]
        read.sort(key=lambda pair: pair[1].patient)  # those that it missed first, then in pairs
        self.preview.fill(
            [(name, tags.patient or "–", EYE_NAMES[tags.eye], tags.taken) for name, tags in read]
        )
        patients = [tags.patient for _, tags in read if tags.patient]
        self._count.setText(
            f"{len(patients)} of these {len(read)} files go to {len(set(patients))} patients."
        )


def _look_at(paths: list[Path]) -> tuple[list[ImageFile], NamingRule | None]:
    files = list_photographs(paths).images
    return files[:_PREVIEWED], propose_rule(files)
