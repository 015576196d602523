"""`fundusdesk screen` and `fundusdesk watch`."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fundusdesk import NOTICE
from fundusdesk.commands.console import DeviceOption, complain, say, showing_progress
from fundusdesk.commands.stopping import stoppable
from fundusdesk.errors import UserError
from fundusdesk.outputs import EXAM_TABLE, PHOTOGRAPH_TABLE, require_folder, require_outputs
from fundusdesk.progress import Notice, Progress, finish
from fundusdesk.workers import Device

if TYPE_CHECKING:
    from fundusdesk.imaging.files import ImageFile
    from fundusdesk.intake.naming import NamingRule
    from fundusdesk.intake.watching import Arrival
    from fundusdesk.reports.overlays import OverlayFolder
    from fundusdesk.services.screeners import Screeners
    from fundusdesk.storage.settings import UserSettings
    from fundusdesk.storage.store import Store

Model = Annotated[str, typer.Option(help="A name from `fundusdesk models`, or a model file.")]
Patients = Annotated[Path | None, typer.Option(help="Write a row for each exam (.csv or .xlsx).")]
Naming = Annotated[
    str | None,
    typer.Option(
        help="How names give patients: usual, folder, none, or '{patient}_{eye}'. "
        "With --keep, a folder keeps the rule that it was last given."
    ),
]
Keep = Annotated[bool, typer.Option("--keep", help="Save to the records that the window shows.")]
Anonymous = Annotated[
    bool, typer.Option("--anonymous", help="Leave out ids, names and file names.")
]

_EXPORT_SECONDS = 1


@dataclass(frozen=True)
class _Setup:
    store: "Store"
    settings: "UserSettings"
    screeners: "Screeners"
    rule: "NamingRule | None"


def screen(
    paths: Annotated[list[Path], typer.Argument(help="Photographs or folders.")],
    out: Annotated[
        Path | None, typer.Option(help="Write a row for each file (.csv or .xlsx).")
    ] = None,
    model: Model = "eff",
    overlays: Annotated[Path | None, typer.Option(help="Save heat maps in this folder.")] = None,
    outlines: Annotated[
        Path | None,
        typer.Option(help="Outline every photograph, and save a mask of each in this folder."),
    ] = None,
    patients: Patients = None,
    reports: Annotated[
        Path | None, typer.Option(help="Save a PDF for each exam in this folder.")
    ] = None,
    letters: Annotated[
        Literal["both", "patient", "gp"], typer.Option(help="Whose letters each report holds.")
    ] = "both",
    dicom: Annotated[bool, typer.Option("--dicom", help="Save the reports as DICOM.")] = False,
    naming: Naming = None,
    anonymous: Anonymous = False,
    keep: Keep = False,
    device: DeviceOption = "auto",
) -> int:
    """Screen photographs without a window."""
    from fundusdesk.reports.record_wording import tray_text
    from fundusdesk.reports.wording import tally_text
    from fundusdesk.services import screening
    from fundusdesk.services.upkeep import tidy_copies
    from fundusdesk.storage.listing import Query, list_ids

    listing = screening.find_photographs(paths)
    if not (out or patients or reports or overlays or outlines or keep):
        raise UserError("Say where the results go, such as --out results.csv.")
    if anonymous and (overlays or outlines or dicom):
        raise UserError(
            "--anonymous cannot go with --overlays, --outlines or --dicom, which carry names."
        )
    require_outputs((out, PHOTOGRAPH_TABLE), (patients, EXAM_TABLE), inputs=paths)
    for target in filter(None, [overlays, outlines, reports]):
        require_folder(target)

    with _set_up(paths, model, device, naming, keep) as it:
        sinks = _picture_folders(it.store, listing.images, overlays, outlines)
        work = screening.screen(
            *(it.store, it.settings, it.screeners, listing, it.rule, sinks),
            outline_all=bool(outlines or (reports and letters != "patient")),
        )
        with showing_progress() as listen:
            done = finish(work, _reporter(listen))
        started = time.monotonic()
        _export(it.store, done.import_id, out, patients, anonymous)
        seconds = done.seconds + time.monotonic() - started
        exams = list_ids(it.store, Query("exams", imports=(done.import_id,)))
        if reports:
            _save_reports(it.store, exams, reports, anonymous, dicom, letters)

        tally = tally_text(done.results)
        say(f"Screened {done.results.total():,} files in {seconds:.2f} s: {tally}.")
        for remark in done.remarks:
            say(remark)
        if patients or reports or done.tray.total:
            say(f"Exams: {len(exams):,}. {tray_text(done.tray)}".strip())
        for target in filter(None, [out, patients, overlays, outlines, reports]):
            say(f"Saved {target}")
        say(NOTICE)
        if keep:
            with showing_progress() as listen:
                finish(tidy_copies(it.store), listen)
    if failures := [failure for sink in sinks for failure in sink.failures]:
        complain(f"Overlays or masks that were not saved: {len(failures):,}. {failures[0]}")
    return int(bool(failures))


def watch(
    folder: Annotated[Path, typer.Argument(help="The folder that the camera writes to.")],
    out: Annotated[Path | None, typer.Option(help="Keep a row for each file up to date.")] = None,
    patients: Patients = None,
    model: Model = "eff",
    naming: Naming = None,
    keep: Keep = False,
    device: DeviceOption = "auto",
) -> None:
    """Screen each photograph as it arrives in a folder, until Ctrl+C."""
    from fundusdesk.services import screening
    from fundusdesk.services.upkeep import tidy_copies

    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}.")
    require_outputs((out, PHOTOGRAPH_TABLE), (patients, EXAM_TABLE))
    with stoppable(), _set_up([folder], model, device, naming, keep) as it:
        work = screening.watch(it.store, it.settings, it.screeners, folder, rule=it.rule)
        with closing(work) as events:
            started = next(events)
            assert isinstance(started, screening.Started)
            tables = _LiveTables(lambda: _export(it.store, started.import_id, out, patients))
            tidying = tidy_copies(it.store)
            try:
                say(f"Watching {folder}. Ctrl+C stops.")
                for event in events:
                    if isinstance(event, Notice):
                        complain(event.text)
                    elif event is None:
                        tables.save_if_due()
                        next(tidying, None)
                    elif not isinstance(event, screening.Started):
                        tables.stale, tidying = True, tidy_copies(it.store)
                        say(_arrival_text(event))
            finally:
                tables.save()


class _LiveTables:
    """Saves often, but never spends more than a sixth of the time on it."""

    def __init__(self, save: Callable[[], None]) -> None:
        self.save, self.stale = save, False
        self._due, self._trouble = 0.0, ""

    def save_if_due(self) -> None:
        if not self.stale or (started := time.monotonic()) < self._due:
            return
        try:
            self.save()
            self.stale, self._trouble = False, ""
        except UserError as error:  # such as a table open in Excel: it is tried again
            if str(error) != self._trouble:
                complain(str(error))
            self._trouble = str(error)
        self._due = time.monotonic() + max(_EXPORT_SECONDS, 5 * (time.monotonic() - started))


@contextmanager
def _set_up(
    paths: list[Path], model: str, device: Device, naming: str | None, keep: bool
) -> Iterator[_Setup]:
    """Without `keep`, no setting is read and the store does not last."""
    from fundusdesk.intake.names import remember_rule
    from fundusdesk.intake.naming import NamingRule
    from fundusdesk.models.catalogue import find_model
    from fundusdesk.services.screeners import Screeners
    from fundusdesk.services.thresholds import lapsed_notice
    from fundusdesk.services.upkeep import back_up
    from fundusdesk.storage.settings import UserSettings
    from fundusdesk.storage.store import Store

    rule = None if naming is None else NamingRule.parse(naming)
    find_model(model)  # a wrong name is refused before anything is saved
    settings = UserSettings.load() if keep else UserSettings(grader="FundusDesk")
    if keep and rule:
        settings.naming = remember_rule(settings.naming, filter(Path.is_dir, paths), rule)
        settings.save()
    settings.model = model
    settings.device = settings.device if device == "auto" else device
    if keep:
        with showing_progress() as listen:  # an upgrade can take a while
            store = settings.open_store(listen)
    else:
        store = Store(None)
    with store, Screeners() as screeners:
        if keep:
            back_up(store)
            if lapsed := lapsed_notice(store):
                complain(lapsed)
        yield _Setup(store, settings, screeners, rule)


def _picture_folders(
    store: "Store", files: list["ImageFile"], overlays: Path | None, masks: Path | None
) -> list["OverlayFolder"]:
    from fundusdesk.analysis.outlines import UNCORRECTED, Corrections
    from fundusdesk.reports.overlays import Drawing, OverlayFolder, mask_png, overlay_of
    from fundusdesk.storage.analyses import corrections_of

    def corrections(content_id: str) -> Corrections:
        # A store that does not last has none, and its one thread is not this worker.
        return corrections_of(store, content_id) if store.folder else UNCORRECTED

    kinds: list[tuple[Path | None, Drawing, str]] = [
        (overlays, partial(overlay_of, anatomy=bool(masks)), ".jpg"),
        (masks, mask_png, ".png"),
    ]
    return [OverlayFolder(to, files, draw, end, corrections) for to, draw, end in kinds if to]


def _reporter(listen: Callable[[object], None]) -> Callable[[object], None]:
    def report(event: object) -> None:
        if isinstance(event, Notice):
            complain(event.text)
        elif isinstance(event, Progress) and event.total:
            listen(event)

    return report


def _arrival_text(arrival: "Arrival") -> str:
    from fundusdesk.reports.record_wording import flag_texts, photograph_reason

    photograph = arrival.photograph
    head = f"{'RETAKE ' * arrival.needs_retake}{photograph.path.name}: {photograph.verdict.result}."
    return " ".join([head, photograph_reason(photograph), *flag_texts(photograph.flags)])


def _export(
    store: "Store", import_id: int, out: Path | None, patients: Path | None, anonymous: bool = False
) -> None:
    from fundusdesk.services.exports import export_table
    from fundusdesk.storage.listing import Query

    if out:
        export_table(store, Query("photographs", (import_id,)), out, anonymous)
    if patients:
        export_table(store, Query("exams", (import_id,)), patients, anonymous)


def _save_reports(
    store: "Store", exams: list[int], folder: Path, anonymous: bool, dicom: bool, letters: str
) -> None:
    from fundusdesk.reports.letter_choice import Letters
    from fundusdesk.storage.settings import Clinic, clinic_on_this_pc
    from fundusdesk.ui.application import start_without_window
    from fundusdesk.ui.reports.saving import save_reports

    start_without_window()
    clinic = Clinic.load(store) if store.folder else clinic_on_this_pc()
    with showing_progress() as listen:
        work = save_reports(store, exams, clinic, folder, anonymous, dicom, Letters(letters))
        finish(work, listen)
