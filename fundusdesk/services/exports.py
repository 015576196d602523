"""Write the records out as tables."""

from pathlib import Path

from fundusdesk.outputs import EXAM_TABLE, PHOTOGRAPH_TABLE, require_outputs
from fundusdesk.reports.exports import export_exams, export_labels, export_photographs
from fundusdesk.storage.listing import Query, graded_ids, list_ids
from fundusdesk.storage.records import Records
from fundusdesk.storage.store import REVIEWED_LABELS, Store


def export_table(records: Records, query: Query, path: Path, anonymous: bool = False) -> int:
    """A row for each photograph or each exam, as the query asks. Returns how many."""
    of_exams = query.kind == "exams"
    require_outputs((path, EXAM_TABLE if of_exams else PHOTOGRAPH_TABLE))
    ids = unmasked_ids(records, query)
    (export_exams if of_exams else export_photographs)(records, ids, path, anonymous)
    return len(ids)


def unmasked_ids(records: Records, query: Query) -> list[int]:
    """A file cannot hide a result as a list does, so masked rows are left out of it."""
    masked = set(query.masked)
    return [one for one in list_ids(records, query) if one not in masked]


def export_reviewed_labels(store: Store) -> Path:
    """For the trainer. It lies in the store, so that erasing a patient reaches it."""
    path = store.lasting_folder / REVIEWED_LABELS
    export_labels(store, graded_ids(store), path)
    return path
