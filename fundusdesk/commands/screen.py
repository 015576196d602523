"""`fundusdesk screen` and `fundusdesk watch`."""

import signal
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fundusdesk import NOTICE
from fundusdesk.commands.console import (
    DeviceOption,
    complain,
    require_existing,
    say,
    showing_progress,
)
from fundusdesk.errors import UserError
from fundusdesk.outputs import EXAM_TABLE, PHOTOGRAPH_TABLE, require_folder, require_outputs
from fundusdesk.progress import Notice, Progress, finish
from fundusdesk.workers import Device

if TYPE_CHECKING:
    from fundusdesk.analysis.screener import Screener
    from fundusdesk.intake.importing import Intake
    from fundusdesk.storage.store import Store

Model = Annotated[str, typer.Option(help="A name from `fundusdesk models`, or a model file.")]
Patients = Annotated[Path | None, typer.Option(help="Write a row for each exam (.csv or .xlsx).")]
Naming = Annotated[
    str, typer.Option(help="How names give patients: usual, folder, none, or '{patient}_{eye}'.")
]
Keep = Annotated[bool, typer.Option("--keep", help="Save to the records that the window shows.")]
Anonymous = Annotated[
    bool, typer.Option("--anonymous", help="Leave out ids, names and file names.")
]

_EXPORT_SECONDS = 1


def screen(
    paths: Annotated[list[Path], typer.Argument(help="Photographs or folders.")],
    out: Annotated[
        Path | None, typer.Option(help="Write a row for each file (.csv or .xlsx).")
    ] = None,
    model: Model = "eff",
    overlays: Annotated[Path | None, typer.Option(help="Save heat maps in this folder.")] = None,
    patients: Patients = None,
    reports: Annotated[
        Path | None, typer.Option(help="Save a PDF for each exam in this folder.")
    ] = None,
    dicom: Annotated[bool, typer.Option("--dicom", help="Save the reports as DICOM.")] = False,
    naming: Naming = "usual",
    anonymous: Anonymous = False,
    keep: Keep = False,
    device: DeviceOption = "auto",
) -> int:
    """Screen photographs without a window."""
    from fundusdesk.analysis.verdict import Result, tally_text
    from fundusdesk.imaging.files import list_images
    from fundusdesk.reports.overlays import OverlayFolder

    require_existing(paths)
    if not (out or patients or reports or overlays or keep):
        raise UserError("Say where the results go, such as --out results.csv.")
    if anonymous and (overlays or dicom):
        raise UserError("--anonymous cannot go with --overlays or --dicom, which carry names.")
    listing = list_images(paths)
    if not listing.images:
        raise UserError(" ".join(["No image files were found.", *listing.remarks()]))
    require_outputs((out, PHOTOGRAPH_TABLE), (patients, EXAM_TABLE))
    for target in filter(None, [overlays, reports]):
        require_folder(target)

    counts: Counter[Result] = Counter()
    with ExitStack() as stack:
        store, intake, screener = _open(stack, model, device, naming, keep)
        sinks = [OverlayFolder(overlays, listing.images)] if overlays else []
        started = time.monotonic()
        with showing_progress() as listen:
            results = stack.enter_context(closing(intake.screen(screener, listing.images, sinks)))
            for photograph, _ in results:
                counts[photograph.verdict.result] += 1
                listen(Progress("Screening", counts.total(), len(listing.images)))
        exams, unassigned = _export(store, intake, out, patients, anonymous)
        seconds = time.monotonic() - started
        if reports:
            _save_reports(store, exams, reports, anonymous, dicom)

    say(f"Screened {counts.total():,} files in {seconds:.2f} s: {tally_text(counts)}.")
    for remark in listing.remarks():
        say(remark)
    if patients or reports:
        say(
            f"Exams: {len(exams):,}. Photographs that name no patient, and are in none: "
            f"{unassigned:,}."
        )
    for target in filter(None, [out, patients, overlays, reports]):
        say(f"Saved {target}")
    say(NOTICE)
    if failures := [failure for sink in sinks for failure in sink.failures]:
        complain(f"Overlays that were not saved: {len(failures):,}. {failures[0]}")
    return int(bool(failures))


def watch(
    folder: Annotated[Path, typer.Argument(help="The folder that the camera writes to.")],
    out: Annotated[Path | None, typer.Option(help="Keep a row for each file up to date.")] = None,
    patients: Patients = None,
    model: Model = "eff",
    naming: Naming = "usual",
    keep: Keep = False,
    device: DeviceOption = "auto",
) -> None:
    """Screen each photograph as it arrives in a folder, until Ctrl+C."""
    from fundusdesk.intake.watching import watch_folder

    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}.")
    require_outputs((out, PHOTOGRAPH_TABLE), (patients, EXAM_TABLE))
    _take_any_stop_as_ctrl_c()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        store, intake, screener = _open(stack, model, device, naming, keep)
        stack.callback(_export, store, intake, out, patients)
        events = stack.enter_context(closing(watch_folder(folder, intake, screener)))
        next(events)  # what is there by now is earlier work, not a live shot
        say(f"Watching {folder}. Ctrl+C stops.")
        unsaved, due, trouble = False, 0.0, ""
        for event in events:
            if isinstance(event, Notice):
                complain(event.text)
            elif event:
                unsaved, verdict = True, event.photograph.verdict
                retake = "RETAKE " if event.needs_retake else ""
                say(f"{retake}{event.photograph.path.name}: {verdict.result}. {verdict.reason}")
            elif unsaved and (started := time.monotonic()) > due:
                try:
                    _export(store, intake, out, patients)
                    unsaved, trouble = False, ""
                except UserError as error:  # such as a table open in Excel: it is tried again
                    if str(error) != trouble:
                        complain(trouble := str(error))
                due = time.monotonic() + max(_EXPORT_SECONDS, 5 * (time.monotonic() - started))


def _take_any_stop_as_ctrl_c() -> None:
    """So that the last rows are saved at a shutdown, or when the terminal is closed."""
    stops = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]

    def interrupt_once(*_: object) -> None:
        for stop in stops:  # a closing terminal hangs up twice, which would cut the save short
            signal.signal(stop, signal.SIG_IGN)
        raise KeyboardInterrupt

    for stop in stops:
        if signal.getsignal(stop) is signal.SIG_DFL:  # not under `nohup`
            signal.signal(stop, interrupt_once)


def _open(
    stack: ExitStack, model: str, device: Device, naming: str, keep: bool
) -> tuple["Store", "Intake", "Screener"]:
    from fundusdesk.intake.importing import Intake
    from fundusdesk.intake.naming import NamingRule
    from fundusdesk.models.catalogue import find_model
    from fundusdesk.storage.backups import back_up_daily
    from fundusdesk.storage.settings import Clinic, UserSettings
    from fundusdesk.storage.store import Store

    rule, chosen = NamingRule.parse(naming), find_model(model)
    settings = UserSettings.load() if keep else None
    store = stack.enter_context(settings.open_store() if settings else Store(None))
    if keep:
        back_up_daily(store)
    from fundusdesk.analysis.screener import Screener

    threshold = Clinic.load(store).referral_threshold(chosen)
    screener = stack.enter_context(Screener(chosen, device, complain, threshold))
    return store, Intake(store, rule, settings.who if settings else ""), screener


def _export(
    store: "Store",
    intake: "Intake",
    out: Path | None,
    patients: Path | None,
    anonymous: bool = False,
) -> tuple[list[int], int]:
    """Returns the import's exams, and how many of its photographs are in none."""
    from fundusdesk.reports.exports import export_exams, export_photographs
    from fundusdesk.storage.listing import Query, count_unassigned, list_ids

    photographs = Query(imports=(intake.import_id,))
    exams = list_ids(store, Query("exams", imports=photographs.imports))
    if out:
        export_photographs(store, list_ids(store, photographs), out, anonymous)
    if patients:
        export_exams(store, exams, patients, anonymous)
    return exams, count_unassigned(store, photographs)


def _save_reports(
    store: "Store", exams: list[int], folder: Path, anonymous: bool, dicom: bool
) -> None:
    from fundusdesk.storage.settings import Clinic, clinic_on_this_pc
    from fundusdesk.ui.application import start_without_window
    from fundusdesk.ui.reports.saving import save_reports

    start_without_window()
    clinic = Clinic.load(store) if store.folder else clinic_on_this_pc()
    with showing_progress() as listen:
        finish(save_reports(store, exams, clinic, folder, anonymous, dicom), listen)
