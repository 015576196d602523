"""Upgrade a version 1 store, which had exams but no patients, and sentences in place of codes."""

import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from fundusdesk.analysis.reasons import Code, Reason
from fundusdesk.analysis.results import Scores
from fundusdesk.analysis.verdict import URGENT_GRADE, Result, Verdict
from fundusdesk.clinic.evidence import Evidence, NameReading, Seat, Word
from fundusdesk.clinic.history import Action, State
from fundusdesk.clinic.patients import Patient, Person, is_described
from fundusdesk.clinic.whose import Conflict, leading_claim, whose
from fundusdesk.progress import Progress
from fundusdesk.storage import codec
from fundusdesk.storage.records import Records
from fundusdesk.storage.schema import create_version_2
from fundusdesk.storage.version_2 import Report

type _Counted = Callable[[Iterable[sqlite3.Row]], Iterable[sqlite3.Row]]
"""Reports the progress through some rows."""

_REPORT_EVERY = 1000
# Each comes before the tables that it refers to.
_TABLES = (
    *("history", "photographs", "reviews", "readings"),
    *("judges", "exams", "imports", "settings"),
)
_FINDINGS = ["glaucoma", "cataract", "amd", "hypertension", "myopia", "other"]
_ACTIONS = {
    "set the eye": Action.EYE_SET,
    "changed the clinic's settings": Action.SETTINGS_CHANGED,
    "restored a backup": Action.RESTORED,
}
_DAY = r"\d{4}-\d\d-\d\d"
_WHOSE = re.compile(rf"(.*?)(?: · (.*?))?(?: ({_DAY}))?(?:, ({_DAY}))?", re.DOTALL)
_PLAIN_COPIES = """
    INSERT INTO imports SELECT * FROM old_imports;
    INSERT INTO settings SELECT * FROM old_settings;
    INSERT INTO untidy_copies SELECT content_id FROM analyses;
    INSERT INTO sightings SELECT id, import_id FROM photographs;
    UPDATE photographs SET twin_of = NULL WHERE twin_of NOT IN (SELECT id FROM photographs)
"""
# Version 1 let one picture stand for both eyes.
_OF_BOTH_EYES = """
    SELECT min(id) FROM photographs WHERE exam_id IS NOT NULL AND picture IS NOT NULL
    GROUP BY exam_id, picture HAVING count(*) > 1
"""


def upgrade_version_1(records: Records, report: Report) -> list[int]:
    """To version 2, within the caller's transaction. Photographs and exams keep their numbers.

    Returns the photographs that need a refresh, once the store is of the current version.
    """
    with records.database.writing() as connection:
        indexes = "SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL"
        for index in records.database.column(indexes):
            connection.execute(f"DROP INDEX {index}")
        for table in _TABLES:
            connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
        create_version_2(records.database)

        def counted(step: str, table: str, rows: Iterable[sqlite3.Row]) -> Iterator[sqlite3.Row]:
            total = records.database.value(f"SELECT count(*) FROM old_{table}")
            for done, row in enumerate(rows):
                if done % _REPORT_EVERY == 0:
                    report(Progress(f"Copying the {step}", done, total))
                yield row

        _copy_analyses(connection, partial(counted, "results", "readings"))
        people = _copy_exams(connection)
        in_conflict = _copy_photographs(
            connection, people, partial(counted, "photographs", "photographs")
        )
        connection.executemany(
            "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            _history(connection, partial(counted, "history", "history")),
        )
        report(Progress("Clearing the old tables"))
        for statement in _PLAIN_COPIES.split(";"):
            connection.execute(statement)
        for table in _TABLES:
            connection.execute(f"DELETE FROM old_{table}")  # far quicker than DROP's own checks
            connection.execute(f"DROP TABLE old_{table}")
        return [*in_conflict, *records.database.column(_OF_BOTH_EYES)]


def _copy_analyses(connection: sqlite3.Connection, counted: _Counted) -> None:
    digests = {}
    for model_id, text in connection.execute("SELECT * FROM old_judges").fetchall():
        model = json.loads(text)
        rules, digests[model_id] = model["rules"], model["digest"]
        if rules.get("exclusive"):
            rules |= {"findings": [], "classes": rules["findings"]}
        text = codec.MODEL.text(codec.MODEL.read(json.dumps(model)))
        connection.execute("INSERT INTO models VALUES (?, ?)", (model_id, text))
    for row in counted(connection.execute("SELECT * FROM old_readings")):
        content_id, model_id, screened_at, outcome, fingerprint, heat = row
        verdict, probabilities, tags = json.loads(outcome)
        texts = (codec.VERDICT.text(_verdict(verdict)), json.dumps(tags, ensure_ascii=False))
        connection.execute(
            "INSERT INTO analyses VALUES (?, ?, ?, ?, ?, ?)",
            (content_id, model_id, screened_at, *texts, fingerprint),
        )
        if probabilities:
            digest = digests[model_id]
            scores = Scores(digest=digest, probabilities=probabilities).to_bytes()
            connection.execute(
                "INSERT INTO stages VALUES (?, 'scores', ?, ?), (?, 'heat', ?, ?)",
                (content_id, digest, scores, content_id, digest, heat),
            )
    connection.execute(
        "INSERT INTO reviews SELECT content_id, json_set(review, '$.offered', json(?),"
        " '$.complete_without_grade', json(json_type(review, '$.maculopathy'))) FROM old_reviews",
        [json.dumps(_FINDINGS)],
    )


def _verdict(old: dict[str, Any]) -> Verdict:
    result, grade, findings = Result(old["result"]), old["grade"], tuple(old["findings"])
    shown = () if result is Result.REFER else (*findings, *["dr"] * bool(grade))
    return Verdict(
        *(result, (Reason(Code.AS_WRITTEN, (old["reason"],)),), grade, findings, old["gradable"]),
        urgent=grade == URGENT_GRADE,
        focus=shown[0] if shown else "referable",
    )


def _copy_exams(connection: sqlite3.Connection) -> dict[int, Person]:
    """Exams become one patient's only where version 1 showed them as "same id and details", and
    had kept no two of them apart on one day. Returns each exam's person."""
    people: dict[int, Person] = {}
    visits: dict[Person, list[sqlite3.Row]] = defaultdict(list)
    for exam in connection.execute("SELECT * FROM old_exams ORDER BY id"):
        kind, _, issuer = exam["scope"].partition(" ")
        details = (exam["patient"], exam["name"], exam["birth_date"])
        people[exam["id"]] = person = Person(*details, issuer=issuer if kind == "person" else "")
        visits[person].append(exam)
    for person, exams in visits.items():
        one_a_day = max(Counter(exam["day"] for exam in exams).values()) == 1
        for own in [exams] if one_a_day and is_described(person) else zip(exams):
            record = connection.execute(
                "INSERT INTO patients VALUES (?, ?, ?, ?, '', ?)",
                (own[0]["id"], person.id, person.name, person.birth_date, person.issuer),
            ).lastrowid
            kept = itemgetter("day", "result", "priority", "reviewed")
            connection.executemany(
                "INSERT INTO exams VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(exam["id"], record, person.id, *kept(exam)) for exam in own],
            )
    return people


def _copy_photographs(
    connection: sqlite3.Connection, people: dict[int, Person], counted: _Counted
) -> list[int]:
    """Each stays in its exam. Returns those whose evidence turns out to be in conflict."""
    edits: dict[int, set[str]] = defaultdict(set)
    for photograph_id, action in connection.execute(
        "SELECT photograph_id, action FROM old_history"
    ):
        if action != "screened":
            edits[photograph_id].add(action)
    rows = connection.execute(
        "SELECT p.*, a.tags, e.day AS exam_day, e.scope FROM old_photographs p"
        " JOIN analyses a USING (content_id) LEFT JOIN old_exams e ON e.id = p.exam_id"
        " ORDER BY p.exam_id, p.id"
    )
    kept = (
        *("id", "content_id", "exam_id", "picture", "twin_of", "path", "file_name", "stamp"),
        *("seen_on", "import_id", "position", "result", "priority", "reviewed"),
    )
    insert = (
        f"INSERT INTO photographs ({', '.join(kept)}, evidence, scope, day, weight, in_tray)"
        f" VALUES ({'?, ' * len(kept)}?, ?, ?, ?, ?)"
    )
    in_conflict = []
    for exam_id, members in groupby(counted(rows), itemgetter("exam_id")):
        own = [(row, codec.TAGS.read(row["tags"])) for row in members]
        dicom = {row["twin_of"] or row["id"]: tags for row, tags in own if tags.dicom and exam_id}
        for row, tags in own:
            twins = tags if tags.dicom else dicom.get(row["twin_of"] or row["id"], tags)
            evidence = Evidence(twins, NameReading(eye=row["eye"]), row["day"])
            evidence = _as_filed(evidence, row, people.get(exam_id), edits.get(row["id"], set()))
            claim = leading_claim(answer := whose(evidence))
            in_conflict += [row["id"]] * isinstance(answer, Conflict)
            derived = (
                claim.scope if claim else "",
                row["exam_day"] or row["day"],
                row["result"],
                exam_id is None and row["result"] != Result.NOT_FUNDUS,
            )
            text = codec.EVIDENCE.text(evidence)
            connection.execute(insert, (*itemgetter(*kept)(row), text, *derived))
    return in_conflict


def _as_filed(
    evidence: Evidence, row: sqlite3.Row, person: Person | None, edits: set[str]
) -> Evidence:
    """Add what must have put a photograph where it is. Version 1 marked one as filed by hand
    when it was edited, or when the seated patient took it."""
    if "set the eye" in edits:
        evidence = replace(evidence, name=NameReading(), eye_word=row["eye"])
    day, (kind, _, place) = row["exam_day"] or row["day"], (row["scope"] or "").partition(" ")
    name = replace(evidence.name, place=place if kind == "folder" else "")
    if edits & {"assigned", "corrected"}:
        return replace(evidence, name=name, word=Word(person, day))
    if person is None or person.id == evidence.tags.patient:
        return replace(evidence, name=name)
    if row["by_hand"]:
        return replace(evidence, name=name, seat=Seat(person, day))
    return replace(evidence, name=replace(name, patient=person.id, day=day))


def _history(connection: sqlite3.Connection, counted: _Counted) -> Iterator[tuple[object, ...]]:
    rows = connection.execute(
        "SELECT * FROM old_history"
        " WHERE photograph_id IS NULL OR photograph_id IN (SELECT id FROM photographs)"
    )
    for number, at, who, action, photograph_id, before, after, model in counted(rows):
        code = _ACTIONS.get(action) or Action(action)
        states = (codec.STATE.text(_state(code, text)) for text in (before, after))
        yield number, at, who, code, photograph_id, *states, model


def _state(action: Action, text: str) -> State:
    """People are taken out of the sentences, so that erasing one can find them."""
    if action not in (Action.ASSIGNED, Action.CORRECTED):
        return State(text=text)
    match = _WHOSE.fullmatch(text)
    if text == "nobody" or not match:
        return State()
    *details, day = match.groups("")
    return State(Patient(0, Person(*details)), day)
