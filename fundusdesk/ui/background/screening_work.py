"""What the window asks of the engine process for screening. Heavy imports happen only there."""

import threading
import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fundusdesk.analysis.outcome import Outcome
from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.photographs import Person, Photograph
from fundusdesk.errors import UserError
from fundusdesk.imaging.files import list_images
from fundusdesk.imaging.overlay import HeatMap, draw_overlay
from fundusdesk.imaging.picture import Pixels
from fundusdesk.intake.importing import Intake
from fundusdesk.intake.naming import NamingRule
from fundusdesk.intake.watching import Arrival, watch_folder
from fundusdesk.models.catalogue import DEFAULT_MODEL, find_model, list_models
from fundusdesk.progress import Notice, Progress
from fundusdesk.reports import exports
from fundusdesk.storage import backups
from fundusdesk.storage.listing import Query, count_unassigned, list_ids
from fundusdesk.storage.settings import Clinic
from fundusdesk.storage.store import Store
from fundusdesk.storage.summary import GradedEyes, Summary, graded_eyes, summarise

if TYPE_CHECKING:
    from fundusdesk.analysis.screener import Screener

_REPORT_SECONDS = 0.15
_COMPARED_SIDE = 640

_screeners: dict[tuple[str, float | None], "Screener"] = {}
_loading = threading.Lock()
_notices: list[Notice] = []
_seated: list[Person | None] = [None]


@dataclass(frozen=True)
class Context:
    records: Path
    model: str
    who: str


@dataclass(frozen=True)
class Started:
    import_id: int


@dataclass(frozen=True)
class Finished:
    results: Counter[Result]
    recalled: int
    unassigned: int
    remarks: list[str]
    seconds: float


def warm_up(context: Context) -> str:
    """Returns a hint about the hardware, if there is one to give."""
    with Store(context.records) as store:
        _screener(context.model, store)
    from fundusdesk.models.runners.devices import unused_gpu_hint

    return unused_gpu_hint()


def screen(
    context: Context, paths: list[Path], rule: NamingRule, regroup: bool
) -> Generator[Started | Progress | Notice, None, Finished]:
    yield Progress("Looking for photographs")
    if missing := [path for path in paths if not path.exists()]:
        raise UserError(f"{missing[0]} is not there any more.")
    listing = list_images(paths)
    if not listing.images:
        raise UserError(" ".join(["No photographs were found there.", *listing.remarks()]))
    with Store(context.records) as store:
        yield Progress("Loading the model")
        screener = _screener(context.model, store)
        started = time.monotonic()
        intake = Intake(store, rule, context.who, regroup)
        yield Started(intake.import_id)
        results: Counter[Result] = Counter()
        recalled, due = 0, 0.0
        with closing(intake.screen(screener, listing.images)) as screened:
            for photograph, known in screened:
                results[photograph.verdict.result] += 1
                recalled += known
                if time.monotonic() > due:
                    due = time.monotonic() + _REPORT_SECONDS
                    yield Progress("Screening", results.total(), len(listing.images))
                    yield from _drained()
        unassigned = count_unassigned(store, Query(imports=(intake.import_id,)))
    yield from _drained()
    return Finished(results, recalled, unassigned, listing.remarks(), time.monotonic() - started)


def watch(
    context: Context, folder: Path, rule: NamingRule
) -> Generator[Started | Arrival | Notice | None, None, None]:
    with Store(context.records) as store:
        screener, intake = _screener(context.model, store), Intake(store, rule, context.who)
        with closing(watch_folder(folder, intake, screener, lambda: _seated[0])) as events:
            first = next(events)  # what is there by now is earlier work, not a live shot
            yield from (Started(intake.import_id), first)
            for event in events:
                yield from (event, *_drained())


def seat(person: Person | None) -> None:
    _seated[0] = person


def compare(
    context: Context, photograph: Photograph
) -> Generator[tuple[str, Outcome, Pixels], None, None]:
    """Each model's opinion, with its overlay. None of it is saved."""
    with Store(context.records) as store:
        content = store.copies.read(photograph)
        for name, model in list_models().items():
            field = field_for(content, model.card.preprocessing)
            outcome = _screener(name, store).screen(field)
            heat = outcome.heat.get(outcome.verdict.focus)
            yield name, outcome, draw_overlay(field.picture.pixels, heat, _COMPARED_SIDE)


def explain(context: Context, photograph: Photograph, method: str, output: str) -> HeatMap:
    with _loading:
        from fundusdesk.analysis.explain import explain_with

    judge = photograph.outcome.judge
    model = next((m for m in list_models().values() if m.digest == judge.digest), None)
    if model is None:
        raise UserError(f"{method} needs the model {judge.name}, which is no longer installed.")
    if output not in model.card.output_names:
        model = find_model(DEFAULT_MODEL)
    with Store(context.records) as store:
        peak = int(store.heat(photograph)[output].levels.max())
        return explain_with(method, model, store.copies.read(photograph), output, peak)


def export(context: Context, query: Query, path: Path, anonymous: bool) -> int:
    """Returns the number of rows."""
    write = exports.export_exams if query.kind == "exams" else exports.export_photographs
    with Store(context.records) as store:
        ids = list_ids(store, query)
        write(store, ids, path, anonymous)
    return len(ids)


def figures(context: Context, day: str) -> tuple[Summary, GradedEyes, str, float]:
    """The summary; and the current model's graded eyes, digest and own referral threshold."""
    model = find_model(context.model)
    outputs = (*model.card.outputs, *find_model(DEFAULT_MODEL).card.outputs)
    threshold = next(o.threshold for o in outputs if o.name == "referable" and not o.experimental)
    with Store(context.records) as store:
        return (
            summarise(store, day),
            graded_eyes(store, model.referral_digests),
            model.referral_digests[0],
            threshold or 0.5,
        )


def back_up(context: Context, refresh: bool) -> None:
    with Store(context.records) as store:
        backups.back_up_daily(store, refresh=refresh)


def _screener(name: str, store: Store) -> "Screener":
    """Models stay loaded, so that the next folder starts at once."""
    with _loading:
        from fundusdesk.analysis.screener import Screener

        model = find_model(name)
        key = (model.digest, Clinic.load(store).referral_threshold(model))
        if key not in _screeners:
            _screeners[key] = Screener(
                model, "auto", lambda text: _notices.append(Notice(text)), key[1]
            )
        return _screeners[key]


def _drained() -> list[Notice]:
    drained, _notices[:] = _notices[:], []
    return drained
