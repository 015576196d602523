"""Look after the store: back up, restore, erase, and tidy the viewing copies."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.patients import Patient
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.files import is_dicom
from fundusdesk.progress import Progress
from fundusdesk.storage import analyses, backups, photographs
from fundusdesk.storage.erasing import erase_everywhere
from fundusdesk.storage.history import log
from fundusdesk.storage.store import Store


def back_up(store: Store, refresh: bool = False) -> None:
    """Make today's backup if there is none or, with `refresh`, bring it up to date."""
    backups.back_up_daily(store, refresh=refresh)


def restore(store: Store, backup: Path, who: str) -> None:
    backups.restore_backup(store, backup)
    log(store, who, Action.RESTORED, after=State(text=backup.name))


def erase(
    store: Store,
    doomed: Sequence[Photograph],
    who: str,
    exams: Sequence[Exam] = (),
    patients: Sequence[Patient] = (),
) -> None:
    """For good: from the store, its history, its backups and the viewing copies. Of a patient who
    is named, or who is left with nothing and is not in the register, every mention goes."""
    erase_everywhere(store, doomed, exams, patients)
    counts = {"photographs": doomed, "exams": exams, "patients": patients}
    text = ", ".join(f"{len(gone)} {kind}" for kind, gone in counts.items() if gone)
    log(store, who, Action.ERASED, after=State(text=text))


def tidy_copies(store: Store) -> Generator[Progress, None, None]:
    """Shrink bulky viewing copies, and remake reduced ones from originals that are still there.

    It can be stopped at any step. An original that is away gets its turn when it is opened again.
    """
    ids = analyses.untidy_copies(store)
    for done, photograph_id in enumerate(ids, 1):
        if photograph := store.photograph(photograph_id):
            content = store.copies.tidy(photograph)
            if is_dicom(content) and not photograph.analysis.tags.study:
                _complete_tags(store, photograph, content)
            analyses.mark_tidy(store, photograph.content_id)
        yield Progress("Tidying viewing copies", done, len(ids))


def _complete_tags(store: Store, photograph: Photograph, content: bytes) -> None:
    """A version 1 store lacks what a DICOM report must repeat of the study."""
    from fundusdesk.imaging.dicom_tags import salvage_tags  # pydicom is slow to import

    read = salvage_tags(content)
    with store.transaction(durable=False):
        for p in store.photographs(photographs.with_content(store, photograph.content_id, -1)):
            if read.patient and p.evidence.tags.patient == read.patient:
                tags = replace(p.evidence.tags, sex=read.sex, study=read.study)
                analyses.save_tags(store, p.content_id, tags)
                photographs.save_filing(store, p.id, replace(p.evidence, tags=tags), p.exam_id)
