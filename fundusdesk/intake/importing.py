"""Put screened photographs on record."""

import os
import sqlite3
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fundusdesk.analysis.batch import Screened, Sink, screen_files
from fundusdesk.clinic.photographs import Person, Photograph
from fundusdesk.imaging.files import ImageFile, stamp_of
from fundusdesk.imaging.identity import (
    FINGERPRINT_BYTES,
    as_rows,
    content_id,
    differing_bits,
    same_photograph,
)
from fundusdesk.imaging.picture import Picture
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.grouping import exam_for, identify, scope_of
from fundusdesk.intake.naming import NamingRule
from fundusdesk.storage import codec
from fundusdesk.storage.store import Store, now
from fundusdesk.tables import printable

if TYPE_CHECKING:
    from fundusdesk.analysis.screener import Screener

_REMEMBERED = 2000  # re-saved copies are looked for among so many of the latest photographs
_TWIN_BITS = 30  # one shot in two formats; a retake of the same eye differs in more


class Intake:
    """One import: a folder that was opened, or one spell of watching."""

    def __init__(
        self, store: Store, rule: NamingRule, who: str = "", regroup: bool = False
    ) -> None:
        """`regroup` applies the rule to photographs that an earlier rule has already filed."""
        self._regroup = regroup
        self._store = store
        self._rule = rule
        self._who = who
        self._position = 0
        with store.database.writing() as connection:
            inserted = connection.execute("INSERT INTO imports VALUES (NULL, ?)", [now()])
            self.import_id = int(inserted.lastrowid or 0)
        self._recent = _RecentPictures(store)

    def screen(
        self,
        screener: "Screener",
        files: Iterable[ImageFile],
        sinks: Sequence[Sink] = (),
        fallback: Person | None = None,
    ) -> Generator[tuple[Photograph, bool], None, None]:
        """Each photograph once it is saved, and whether its outcome was already on record."""

        def keep_copy(screened: Screened, content: bytes, picture: Picture) -> None:
            self._store.copies.keep(screened.content_id, content, picture)

        lasting = self._store.folder is not None
        recall, on_new = (self._store.recall, [keep_copy]) if lasting else (None, [])
        with closing(screen_files(screener, files, sinks, recall, on_new)) as results:
            for screened in results:
                yield self.add(screened, fallback), screened.recalled

    def add(self, screened: Screened, fallback: Person | None = None) -> Photograph:
        path = screened.file.path
        known_as = screened.content_id or content_id(b"unread " + os.fsencode(path))
        tags = identify(screened.file, screened.outcome.tags, self._rule, fallback)
        with self._store.database.writing(durable=False) as connection:
            former_exams = self._forget_failures(connection, path, known_as)
            self._save_reading(connection, known_as, screened)
            rows = connection.execute("SELECT id FROM photographs WHERE content_id = ?", [known_as])
            same_content = list(self._store.photographs([row[0] for row in rows.fetchmany(50)]))
            earlier = self._same_file(connection, same_content, path, tags)
            photograph_id = earlier.id if earlier else self._insert(connection, known_as, tags)
            self._position += 1
            connection.execute(
                "UPDATE photographs SET path = ?, file_name = ?, stamp = ?, import_id = ?,"
                " position = ?, seen_on = ? WHERE id = ?",
                (
                    *(os.fsencode(path), printable(path.name), stamp_of(path), self.import_id),
                    *(self._position, date.today().isoformat(), photograph_id),
                ),
            )
            if earlier is None or self._awaits_patient(connection, earlier):
                # A photograph already on file is nobody's by virtue of who is seated now.
                tags = (
                    identify(screened.file, screened.outcome.tags, self._rule)
                    if same_content
                    else tags
                )
                former_exams += self._file(connection, photograph_id, screened, tags, same_content)
            if earlier is None and fallback and tags.patient == fallback.patient:
                connection.execute(
                    "UPDATE photographs SET by_hand = 1 WHERE id = ?", [photograph_id]
                )
            self._store.settle(
                [photograph_id], [*former_exams, earlier.exam_id if earlier else None]
            )
            photograph = self._store.photograph(photograph_id)
            assert photograph is not None
            if earlier is None:
                self._store.log(
                    self._who, "screened", photograph, after=photograph.outcome.verdict.reason
                )
            return photograph

    def _forget_failures(
        self, connection: sqlite3.Connection, path: Path, known_as: str
    ) -> list[int | None]:
        """Drop what this path gave while it was half copied or locked."""
        failures = connection.execute(
            "DELETE FROM photographs WHERE path = ? AND content_id != ? AND result = 'error'"
            " RETURNING exam_id",
            (os.fsencode(path), known_as),
        )
        return [row[0] for row in failures.fetchall()]

    def _save_reading(
        self, connection: sqlite3.Connection, known_as: str, screened: Screened
    ) -> None:
        outcome = screened.outcome
        judge = codec.judge_text(outcome.judge)
        connection.execute("INSERT OR IGNORE INTO judges VALUES (NULL, ?)", [judge])
        (judge_id,) = connection.execute(
            "SELECT id FROM judges WHERE judge = ?", [judge]
        ).fetchone()
        # A past result is never rewritten, unless it was a failure.
        connection.execute(
            "INSERT INTO readings VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
            " SET judge_id = ?2, screened_at = ?3, outcome = ?4, fingerprint = ?5, heat = ?6"
            " WHERE json_extract(outcome, '$[0].result') = 'error'",
            (
                *(known_as, judge_id, now(), codec.outcome_text(outcome)),
                *(outcome.fingerprint, codec.heat_bytes(outcome.heat)),
            ),
        )

    def _same_file(
        self, connection: sqlite3.Connection, same_content: list[Photograph], path: Path, tags: Tags
    ) -> Photograph | None:
        """The record of this very file, here or where it was before it was moved or renamed."""
        if not same_content:
            return None
        here = connection.execute(
            "SELECT id FROM photographs WHERE path = ? AND content_id = ?",
            (os.fsencode(path), same_content[0].content_id),
        ).fetchone()
        if here:
            return self._store.photograph(here[0])
        moved = (p for p in same_content if not os.path.exists(p.path))
        return next((p for p in moved if p.path.name == path.name or _may_be(p, tags)), None)

    def _awaits_patient(self, connection: sqlite3.Connection, photograph: Photograph) -> bool:
        by_hand = connection.execute(
            "SELECT by_hand FROM photographs WHERE id = ?", [photograph.id]
        )
        return (self._regroup or photograph.exam_id is None) and not by_hand.fetchone()[0]

    def _insert(self, connection: sqlite3.Connection, known_as: str, tags: Tags) -> int:
        inserted = connection.execute(
            "INSERT INTO photographs (content_id, path, file_name, stamp, day, eye, import_id,"
            " position, seen_on) VALUES (?, '', '', '', ?, ?, 0, 0, '')",
            (known_as, tags.taken, tags.eye),
        )
        return int(inserted.lastrowid or 0)

    def _file(
        self,
        connection: sqlite3.Connection,
        photograph_id: int,
        screened: Screened,
        tags: Tags,
        same_content: list[Photograph],
    ) -> list[int | None]:
        """Give a photograph its exam and link it to its copies. Returns exams that lost one."""
        fingerprint = screened.outcome.fingerprint
        alike, in_other_format = self._recent.find(fingerprint, tags.dicom)
        copies = [p for p in same_content if p.id != photograph_id]
        formats = list(self._store.photographs(in_other_format))
        twin = next((p for p in (*copies, *formats) if _may_be(p, tags)), None)
        if (
            twin
            and twin.exam_id
            and (twin in copies or not tags.dicom)
            and (tags.patient or twin in formats)
        ):
            exam_id: int | None = twin.exam_id
        else:
            exam_id = exam_for(
                connection, tags, scope_of(screened.file, tags, self._rule), self.import_id
            )
        first = next(iter([p.id for p in copies] + alike), photograph_id) if fingerprint else None
        connection.execute(
            "UPDATE photographs SET exam_id = ?1, eye = ?2, twin_of = nullif(?3, ?5),"
            " picture = coalesce((SELECT picture FROM photographs WHERE id = ?4), ?4)"
            " WHERE id = ?5",
            (
                exam_id,
                tags.eye or (twin.labelled_eye if twin else ""),
                twin and (twin.twin_of or twin.id),
                first,
                photograph_id,
            ),
        )
        self._recent.add(photograph_id, fingerprint, tags.dicom)
        if twin and twin in formats and tags.dicom and exam_id:  # its tags speak for both files
            connection.execute(
                "UPDATE photographs SET exam_id = ?, eye = iif(eye = '', ?, eye), day = ?"
                " WHERE id = ? AND NOT by_hand",
                (exam_id, tags.eye, tags.taken, twin.id),
            )
            return [twin.exam_id]
        return []


def _may_be(photograph: Photograph, tags: Tags) -> bool:
    """Nothing says that they are two patients', or two eyes."""
    patients = {tags.patient, photograph.person.patient if photograph.person else ""} - {""}
    return len(patients) < 2 and len({tags.eye, photograph.labelled_eye} - {""}) < 2


class _RecentPictures:
    def __init__(self, store: Store) -> None:
        self._ids = np.zeros(_REMEMBERED, np.int64)
        self._fingerprints = np.zeros((_REMEMBERED, FINGERPRINT_BYTES), np.uint8)
        self._dicom = np.zeros(_REMEMBERED, np.bool_)
        self._added = 0
        latest = store.database.rows(
            "SELECT id, fingerprint, json_extract(outcome, '$[2].dicom')"
            " FROM photographs JOIN readings USING (content_id) ORDER BY id DESC LIMIT ?",
            _REMEMBERED,
        )
        for photograph_id, fingerprint, dicom in reversed(latest):
            self.add(photograph_id, fingerprint, bool(dicom))

    def add(self, photograph_id: int, fingerprint: bytes, dicom: bool) -> None:
        if fingerprint:
            self._ids[self._added % _REMEMBERED] = photograph_id
            self._fingerprints[self._added % _REMEMBERED] = as_rows([fingerprint])[0]
            self._dicom[self._added % _REMEMBERED] = dicom
            self._added += 1

    def find(self, fingerprint: bytes, dicom: bool) -> tuple[list[int], list[int]]:
        """Ids of the same photograph, and of those among them that are the same shot in the
        other format."""
        if not fingerprint:
            return [], []
        own = as_rows([fingerprint])
        same = np.flatnonzero(same_photograph(self._fingerprints[: self._added], own))[:8]
        close = differing_bits(self._fingerprints[same], own) <= _TWIN_BITS
        twins = same[close & (self._dicom[same] != dicom)]
        return self._ids[same].tolist(), self._ids[twins].tolist()
