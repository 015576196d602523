"""Screen what someone opens, and what a camera writes."""

import time
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from fundusdesk.analysis.batch import Sink, screen_files
from fundusdesk.analysis.results import Analysis
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.evidence import Seat
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.errors import UserError
from fundusdesk.imaging.files import ImageFile, Listing, file_holding
from fundusdesk.imaging.parts import list_photographs
from fundusdesk.intake.importing import Intake
from fundusdesk.intake.names import NameReader
from fundusdesk.intake.naming import NamingRule
from fundusdesk.intake.seating import Chair
from fundusdesk.intake.watching import Arrival, NewFile, watch_folder
from fundusdesk.progress import Notice, Progress
from fundusdesk.services.camera_care import CameraCare
from fundusdesk.services.outlines import with_outlines
from fundusdesk.services.screeners import Screeners
from fundusdesk.storage.analyses import add_stages, mark_untidy
from fundusdesk.storage.listing import Query, Tray, count_tray
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import Store

_REPORT_SECONDS = 0.15


@dataclass(frozen=True)
class Started:
    import_id: int


@dataclass(frozen=True)
class Finished:
    import_id: int
    results: Counter[Result]
    recalled: int
    """How many had been screened before."""
    tray: Tray
    remarks: list[str]
    seconds: float


@dataclass(frozen=True)
class _Filed:
    photograph: Photograph
    recalled: bool


def warm_up(store: Store, settings: UserSettings, screeners: Screeners) -> str:
    """Load the model. Returns a hint about the hardware, if there is one to give."""
    screeners.get(store, settings.model, settings.device)
    from fundusdesk.models.runners.devices import unused_gpu_hint

    return unused_gpu_hint() if settings.device == "auto" else ""


def find_photographs(paths: Sequence[Path]) -> Listing:
    if missing := [path for path in paths if not file_holding(path).exists()]:
        raise UserError(f"There is no file or folder {missing[0]}.")
    listing = list_photographs(paths)
    if not listing.images:
        raise UserError(" ".join(["No photographs were found there.", *listing.remarks()]))
    return listing


def screen(
    store: Store,
    settings: UserSettings,
    screeners: Screeners,
    paths: Sequence[Path] | Listing,
    rule: NamingRule | None = None,
    sinks: Sequence[Sink] = (),
    outline_all: bool = False,
) -> Generator[Started | Progress | Notice, None, Finished]:
    """`rule` reads all the names afresh. Without it, each folder has its own from `settings`.

    `outline_all` outlines every photograph, and not only those whose result could change by it.
    """
    if not isinstance(paths, Listing):
        yield Progress("Looking for photographs")
        paths = find_photographs(paths)
    yield Progress("Loading the model")
    run = _Import(store, settings, screeners, rule)
    yield Started(run.id)
    results: Counter[Result] = Counter()
    recalled, started, due = 0, time.monotonic(), 0.0
    with run.care, closing(run.screen(paths.images, sinks, outline_all=outline_all)) as events:
        for event in events:
            if isinstance(event, Notice):
                yield event
                continue
            results[event.photograph.verdict.result] += 1
            recalled += event.recalled
            if time.monotonic() > due:
                due = time.monotonic() + _REPORT_SECONDS
                yield Progress("Screening", results.total(), len(paths.images))
    tray = count_tray(store, Query(imports=(run.id,)))
    return Finished(run.id, results, recalled, tray, paths.remarks(), time.monotonic() - started)


def watch(
    store: Store,
    settings: UserSettings,
    screeners: Screeners,
    folder: Path,
    chair: Chair | None = None,
    rule: NamingRule | None = None,
) -> Generator[Started | Arrival | Notice | None, None, None]:
    """Never ends. None is a heartbeat, at which the reader can stop."""
    run = _Import(store, settings, screeners, rule)
    with run.care, closing(watch_folder(folder, chair or Chair())) as events:
        first = next(events)  # what is there by now is earlier work, not a live shot
        yield Started(run.id)
        yield from screeners.notices()
        for event in chain([first], events):
            if not isinstance(event, NewFile):
                yield event
                continue
            for outcome in run.screen([event.file], seat=event.seat):
                if isinstance(outcome, Notice):
                    yield outcome
                else:
                    yield Arrival(outcome.photograph, event.live and not outcome.recalled)


class _Import:
    """What one opening or one watch holds from file to file."""

    def __init__(
        self, store: Store, settings: UserSettings, screeners: Screeners, rule: NamingRule | None
    ) -> None:
        self._store, self._screeners = store, screeners
        self._screener = screeners.get(store, settings.model, settings.device)
        self._intake = Intake(store, NameReader(settings.naming, rule), settings.who)
        self.care = CameraCare(store)
        self.id = self._intake.import_id

    def screen(
        self,
        files: Iterable[ImageFile],
        sinks: Sequence[Sink] = (),
        seat: Seat | None = None,
        outline_all: bool = False,
    ) -> Generator[_Filed | Notice, None, None]:
        store, lasting = self._store, self._store.folder is not None
        results = screen_files(
            *(self._screener, files, sinks),
            recall=self._recall if lasting else None,  # one that does not last has a single thread
            keep=store.copies.keep if lasting else None,
            dust=self.care.memory(),
            patient_of=partial(self._intake.patient_of, seat=seat),
            complete=partial(with_outlines, self._screener) if outline_all else None,
        )
        with closing(results):
            for screened in results:
                if outline_all and screened.recalled:
                    add_stages(store, screened.content_id, screened.analysis.stages)
                photograph = self._intake.add(screened, seat)
                if store.copies.needs_tidying(photograph):
                    mark_untidy(store, photograph.content_id)
                yield _Filed(photograph, screened.recalled)
                yield from self._screeners.notices()
                if not screened.recalled:
                    yield from self.care.note(screened.analysis)

    def _recall(self, content_id: str) -> Analysis | None:
        self._screeners.give_way()  # it is the first that a worker does with each photograph
        return self._store.recall(content_id)
