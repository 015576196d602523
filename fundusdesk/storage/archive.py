"""Fill a scratch store to the size of a clinic's archive, for `fundusdesk speed`."""

import os

from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.storage.store import Store

_FIRST = 1_000_000
_GROW = """
    CREATE TEMP TABLE seeds AS SELECT row_number() OVER () - 1 AS seed, * FROM photographs;
    CREATE TEMP TABLE grown AS WITH RECURSIVE counted (n) AS (
        SELECT {first} UNION ALL SELECT n + 1 FROM counted WHERE n < {last}
    ) SELECT n, seeds.* FROM counted JOIN seeds ON seed = n % (SELECT count(*) FROM seeds);
    INSERT INTO analyses SELECT n, model_id, screened_at, verdict, tags, fingerprint
        FROM grown JOIN analyses USING (content_id);
    INSERT INTO stages SELECT n, name, digest, stages.result
        FROM grown JOIN stages USING (content_id);
    INSERT INTO patients (record, id, name, birth_date, sex, issuer)
        SELECT n, n, '', '', '', '' FROM grown WHERE n % 2 = 0;
    INSERT INTO exams (id, record, patient_id, day, result, priority)
        SELECT n, n, n, day, result, priority FROM grown WHERE n % 2 = 0;
    INSERT INTO photographs (
        id, content_id, evidence, exam_id, picture, path, file_name, stamp, seen_on, position,
        day, result, priority
    ) SELECT n, n, evidence, n - n % 2, n, path, n || file_name, '', day, n,
        day, iif(n % 5, 'routine', result), random() / 1e19 FROM grown
"""
_VISITS = """
    INSERT INTO patients (record, id, name, birth_date, sex, issuer) WITH RECURSIVE counted (n) AS (
        SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {patients}
    ) SELECT n, n, 'Patient ' || n, '', '', '' FROM counted;
    INSERT INTO exams (record, patient_id, day, owed, due)
    SELECT record, patient, day, iif(record % 20, {routine}, record / 20 % {routine}), day FROM (
        SELECT record, t.id AS patient,
            date('now', printf('-%d days', 365 * value + record * 7 % 365)) AS day
        FROM json_each('{years}'), patients t
    )
"""


def add_visits(store: Store, patients: int, visits: int) -> None:
    """Yearly exams without photographs, all overdue. One patient in twenty is not routine."""
    years = list(range(visits, 0, -1))
    script = _VISITS.format(patients=patients, years=years, routine=Outcome.ROUTINE.rank)
    with store.transaction():
        for statement in script.split(";"):
            store.database.rows(statement)


def grow_archive(store: Store, count: int) -> None:
    """Copy the photographs that it holds, each as another photograph of another exam."""
    with store.transaction():
        for statement in _GROW.format(first=_FIRST, last=_FIRST + count).split(";"):
            store.database.rows(statement)
        # The copies' ids are made up, so each is given the viewing copy of the row it came from.
        for number, source in store.database.rows("SELECT n, content_id FROM grown"):
            copy, original = (store.copies.path(str(name)) for name in (number, source))
            assert copy is not None and original is not None
            copy.parent.mkdir(exist_ok=True)
            os.link(original, copy)
