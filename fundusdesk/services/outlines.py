"""Outline photographs that screening did not, and save what graders correct.

Neither changes a result.
"""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from fundusdesk.analysis.outlines import Corrections
from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.results import Analysis
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.errors import UserError
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.progress import Notice, Progress
from fundusdesk.reports.gp_letter import pictured
from fundusdesk.services.screeners import Screeners
from fundusdesk.storage import analyses
from fundusdesk.storage import photographs as rows
from fundusdesk.storage.history import log
from fundusdesk.storage.records import Records
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import Store

if TYPE_CHECKING:
    from fundusdesk.analysis.screener import Screener


def lacks_outlines(analysis: Analysis) -> bool:
    is_fundus = analysis.verdict.result not in (Result.NOT_FUNDUS, Result.ERROR)
    return is_fundus and not (analysis.lesions and analysis.disc)


def with_outlines(screener: "Screener", field: Field, analysis: Analysis) -> Analysis:
    if not lacks_outlines(analysis):
        return analysis
    return replace(analysis, stages={**screener.outline(field, analysis), **analysis.stages})


def add_outlines(
    store: Store, settings: UserSettings, screeners: Screeners, photograph_ids: Sequence[int]
) -> Generator[Progress | Notice, None, None]:
    """Ahead of any batch. One whose picture is lost is passed over: whatever shows it says so."""
    for done, photograph in enumerate(store.photographs(photograph_ids), 1):
        if lacks_outlines(photograph.analysis):
            screener = screeners.get(store, settings.model, settings.device)
            with suppress(UnreadableError):
                content = store.copies.read(photograph)  # an old copy may be a reduced one
                with screeners.ahead_of_batches():
                    field = field_for(content, screener.model.card.preprocessing)
                    outlined = with_outlines(screener, field, photograph.analysis)
                    analyses.add_stages(store, photograph.content_id, outlined.stages)
            yield from screeners.notices()
        yield Progress("Outlining", done, len(photograph_ids))


def outline_for_letters(
    store: Store, settings: UserSettings, screeners: Screeners, exam_ids: Sequence[int]
) -> Generator[Progress | Notice, None, None]:
    lacking = [number for exam in store.exams(exam_ids) for number in unoutlined(exam)]
    yield from add_outlines(store, settings, screeners, lacking)


def unoutlined(exam: Exam) -> list[int]:
    """The photographs that its GP's letter would show without outlines."""
    return [shown.id for shown in pictured(exam) if lacks_outlines(shown.analysis)]


def correct_outlines(
    records: Records, photograph: Photograph, corrections: Corrections, who: str
) -> None:
    """`photograph` is as the grader saw it: what someone else has since corrected is kept."""
    with records.transaction():
        current = records.photograph(photograph.id)
        seen = (photograph.content_id, photograph.corrections)
        if current is None or (current.content_id, current.corrections) != seen:
            raise UserError("These outlines were changed in another window. Look at them again.")
        analyses.save_corrections(records, photograph.content_id, corrections)
        rows.refresh(records, rows.with_content(records, photograph.content_id, -1))
        states = (State(corrections=one) for one in (photograph.corrections, corrections))
        log(records, who, Action.OUTLINES_CORRECTED, photograph, *states)
