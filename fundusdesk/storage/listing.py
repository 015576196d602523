"""Which photographs or exams a list shows, and in what order."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from fundusdesk.analysis.verdict import Result
from fundusdesk.storage.store import Store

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
        "name": "e.patient COLLATE NOCASE, e.day",
        "opened": "e.id",
        "newest": "e.id DESC",
    },
}


@dataclass(frozen=True)
class Query:
    kind: Kind = "photographs"
    imports: tuple[int, ...] | None = None
    seen_on: str = ""
    results: tuple[Result, ...] = ()
    unreviewed: bool = False
    search: str = ""
    order: Order = "opened"


def list_ids(store: Store, query: Query) -> list[int]:
    table, conditions, parameters = _selection(query)
    if query.results:
        conditions += f" AND {table[-1]}.result IN ({', '.join('?' * len(query.results))})"
        parameters += query.results
    order = _ORDERS[query.kind][query.order]
    # As one JSON array: SQLite then does the whole job without holding Python's lock.
    ids = f"SELECT {table[-1]}.id FROM {table} WHERE {conditions} ORDER BY {order}"
    return list(
        json.loads(
            store.database.rows(f"SELECT json_group_array(id) FROM ({ids})", *parameters)[0][0]
        )
    )


def count_results(store: Store, query: Query) -> Counter[Result]:
    """Whatever results the query is narrowed to."""
    table, conditions, parameters = _selection(query)
    counts = f"SELECT result, count(*) FROM {table} WHERE {conditions} GROUP BY result"
    return Counter({Result(result): n for result, n in store.database.rows(counts, *parameters)})


def count_unassigned(store: Store, query: Query) -> int:
    """Photographs of the retina that are in no exam."""
    table, conditions, parameters = _selection(replace(query, kind="photographs"))
    unassigned = "p.exam_id IS NULL AND p.result != 'not_fundus'"
    count = f"SELECT count(*) FROM {table} WHERE {conditions} AND {unassigned}"
    return int(store.database.rows(count, *parameters)[0][0])


def _selection(query: Query) -> tuple[str, str, list[object]]:
    of_photographs = ["1"]
    parameters: list[object] = []
    if query.imports is not None:
        of_photographs.append("p.import_id IN (SELECT value FROM json_each(?))")
        parameters.append(json.dumps(query.imports))
    if query.seen_on:
        of_photographs.append("p.seen_on = ?")
        parameters.append(query.seen_on)
    if query.search:
        of_photographs.append(
            "(instr(lower(p.file_name), lower(?)) OR p.exam_id IN"
            " (SELECT id FROM exams WHERE instr(lower(patient || ' ' || name), lower(?))))"
        )
        parameters += [query.search] * 2
    conditions = " AND ".join(of_photographs)
    if query.kind == "exams":
        conditions = f"e.id IN (SELECT exam_id FROM photographs p WHERE {conditions})"
        return "exams e", conditions + " AND NOT e.reviewed" * query.unreviewed, parameters
    if query.unreviewed:
        conditions += f" AND {_UNREVIEWED}"
    return "photographs p", conditions, parameters


def first_unreviewed(store: Store, ids: list[int]) -> int | None:
    """The first of these photographs that still needs a grader."""
    rows = store.database.rows(
        "SELECT p.id FROM json_each(?) AS listed CROSS JOIN photographs p ON p.id = listed.value"
        f" WHERE {_UNREVIEWED} LIMIT 1",
        json.dumps(ids),
    )
    return int(rows[0][0]) if rows else None
