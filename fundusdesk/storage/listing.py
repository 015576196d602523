"""Which photographs or exams a list shows, and in what order."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.exams import worst
from fundusdesk.clinic.masking import Mask
from fundusdesk.storage.database import LISTED
from fundusdesk.storage.patients import matching
from fundusdesk.storage.records import Records

Kind = Literal["photographs", "exams"]
Order = Literal["risk", "name", "opened", "newest"]

_UNREVIEWED = "NOT p.reviewed AND p.twin_of IS NULL AND p.result NOT IN ('error', 'not_fundus')"
_ORDERS: dict[Kind, dict[Order, str]] = {
    "photographs": {
        "risk": "p.priority, p.id",
        "name": "p.file_name COLLATE NOCASE, p.id",
        "opened": "p.import_id, p.position",
        "newest": "p.import_id DESC, p.position DESC",
    },
    "exams": {
        "risk": "e.priority, e.id",
        "name": "e.patient_id COLLATE NOCASE, e.day",
        "opened": "e.id",
        "newest": "e.id DESC",
    },
}


@dataclass(frozen=True)
class Query:
    kind: Kind = "photographs"
    imports: tuple[int, ...] | None = None
    seen_on: str = ""
    tray: bool = False
    """Only photographs that have no patient, or whose patient is in doubt."""
    results: tuple[Result, ...] = ()
    unreviewed: bool = False
    search: str = ""
    order: Order = "opened"
    masked: tuple[int, ...] = ()
    """Rows whose results no filter, count or order may give away."""


@dataclass(frozen=True)
class Tray:
    """The photographs that wait for someone to say whose they are."""

    unfiled: int = 0
    in_doubt: int = 0
    worst: Result | None = None
    urgent: bool = False

    @property
    def total(self) -> int:
        return self.unfiled + self.in_doubt


def list_ids(records: Records, query: Query) -> list[int]:
    table, conditions, parameters = _selection(query)
    if query.results:
        conditions += f" AND {table[-1]}.result IN ({', '.join('?' * len(query.results))})"
        conditions += f" AND NOT {_among(query.masked)}"
        parameters += query.results
    order = _ORDERS[query.kind][query.order]
    if query.masked and query.order == "risk":  # after the urgent, whatever their own risk
        order = f"iif({_among(query.masked)}, 0, priority), id"
    ids = f"SELECT {table[-1]}.id FROM {table} WHERE {conditions} ORDER BY {order}"
    return records.database.numbers(ids, *parameters)


def count_results(records: Records, query: Query) -> Counter[Result]:
    """Whatever results the query is narrowed to. Masked rows are left out."""
    table, conditions, parameters = _selection(query)
    conditions += f" AND NOT {_among(query.masked)}"
    counts = f"SELECT result, count(*) FROM {table} WHERE {conditions} GROUP BY result"
    return Counter({Result(result): n for result, n in records.database.rows(counts, *parameters)})


def count_tray(records: Records, query: Query = Query()) -> Tray:
    table, conditions, parameters = _selection(replace(query, kind="photographs", tray=True))
    rows = records.database.rows(
        "SELECT weight, sum(exam_id IS NULL), count(exam_id), min(priority) < 0"
        f" FROM {table} WHERE {conditions} GROUP BY weight",
        *parameters,
    )
    if not rows:
        return Tray()
    results, unfiled, in_doubt, urgent = zip(*rows, strict=True)
    return Tray(sum(unfiled), sum(in_doubt), worst(map(Result, results)), any(urgent))


def masked_ids(records: Records, kind: Kind, mask: Mask) -> tuple[int, ...]:
    """Those that await a second opinion which this user may give, as `Mask` has it."""
    column = "p.exam_id" if kind == "exams" else "p.id"
    ids = records.database.column(
        f"SELECT DISTINCT {column} FROM second_opinions s CROSS JOIN photographs p"
        f" USING (content_id) WHERE s.standing = 'awaited' AND {column} IS NOT NULL"
        " AND (?2 OR s.second ->> 'grader' = ?1)"
        " AND ?1 NOT IN (SELECT value FROM json_each(s.first_graders)) ORDER BY 1",
        *(mask.who, mask.second_grader or mask.blind),
    )
    return tuple(ids)


def disputed_ids(records: Records) -> list[int]:
    """Exams, most pressing first."""
    return records.database.column(
        "SELECT id FROM exams WHERE standing = 'disputed' AND id IN (SELECT exam_id"
        " FROM second_opinions s CROSS JOIN photographs USING (content_id)"
        " WHERE s.standing = 'disputed') ORDER BY priority, id"
    )


def has_photographs(records: Records) -> bool:
    return bool(records.database.value("SELECT 1 FROM photographs LIMIT 1"))


def graded_ids(records: Records) -> list[int]:
    """A photograph for each content that a grader has decided."""
    query = "SELECT min(id) FROM photographs WHERE reviewed GROUP BY content_id"
    return records.database.column(query)


def first_unreviewed(records: Records, ids: list[int], masked: tuple[int, ...]) -> int | None:
    """The first of these photographs that still needs a grader, or this one's second opinion."""
    first: int | None = records.database.value(
        "SELECT p.id FROM json_each(?) AS listed CROSS JOIN photographs p ON p.id = listed.value"
        f" WHERE ({_UNREVIEWED}) OR p.id IN {LISTED} LIMIT 1",
        *(ids, list(masked)),
    )
    return first


def _among(ids: tuple[int, ...]) -> str:
    return f"id IN ({', '.join(f'{one:d}' for one in ids)})"


def _selection(query: Query) -> tuple[str, str, list[object]]:
    """The table, the conditions and their parameters. An exam goes with its photographs, but it
    may have none, so its day and its patient are its own."""
    of_exams = query.kind == "exams"
    wanted: dict[str, list[object]] = {}

    def having(condition: str) -> str:
        of_exam = f"e.id IN (SELECT exam_id FROM photographs p WHERE {condition})"
        return of_exam if of_exams else condition

    if query.imports is not None:
        sighted = f"SELECT photograph_id FROM sightings WHERE import_id IN {LISTED}"
        wanted[having(f"p.id IN ({sighted})")] = [list(query.imports)]
    if query.seen_on:
        seen = having("p.seen_on = ?") + " OR e.day = ?" * of_exams
        wanted[f"({seen})"] = [query.seen_on] * (1 + of_exams)
    if query.tray:
        wanted[having("p.in_tray = 1")] = []
    if query.search:
        patient, words = matching(query.search)
        theirs = f"SELECT f.id FROM patients t JOIN exams f USING (record) WHERE {patient}"
        named = having("instr(lower(p.file_name), lower(?))")
        exam_id = "e.id" if of_exams else "p.exam_id"
        wanted[f"({named} OR {exam_id} IN ({theirs}))"] = [query.search, *words]
    if query.unreviewed:
        wanted["NOT e.reviewed" if of_exams else _UNREVIEWED] = []
    parameters = [parameter for own in wanted.values() for parameter in own]
    return "exams e" if of_exams else "photographs p", " AND ".join(wanted) or "1", parameters
