"""The tables: those of version 2, and what version 3 adds to them.

A new store is made by the same steps as an upgraded one, so the two cannot differ. Columns marked
JSON are spelled by `storage.codec`.
"""

import sqlite3

from fundusdesk.storage.database import Database

VERSION = 3

_VERSION_2 = """
CREATE TABLE patients (
    record INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL, name TEXT NOT NULL, birth_date TEXT NOT NULL, sex TEXT NOT NULL,
    issuer TEXT NOT NULL,
    UNIQUE (id, record)
);
CREATE TABLE exams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record INTEGER NOT NULL,
    patient_id TEXT NOT NULL,  -- repeated here to find one day's namesakes by an index
    day TEXT NOT NULL,
    -- Derived, for lists to sort and filter by:
    result TEXT NOT NULL DEFAULT 'ungradable', priority REAL NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0,
    UNIQUE (record, day),
    FOREIGN KEY (patient_id, record) REFERENCES patients (id, record) ON UPDATE CASCADE
);
CREATE INDEX exams_by_patient_id ON exams (patient_id, day);

-- What is known of a file's bytes, wherever they lie.
CREATE TABLE models (id INTEGER PRIMARY KEY, model TEXT NOT NULL UNIQUE);  -- JSON
CREATE TABLE analyses (
    content_id TEXT PRIMARY KEY,
    model_id INTEGER NOT NULL REFERENCES models,
    screened_at TEXT NOT NULL,
    verdict TEXT NOT NULL, tags TEXT NOT NULL,  -- JSON
    fingerprint BLOB NOT NULL
);
CREATE TABLE stages (
    content_id TEXT NOT NULL REFERENCES analyses ON DELETE CASCADE,
    name TEXT NOT NULL, digest TEXT NOT NULL, result BLOB NOT NULL,
    PRIMARY KEY (content_id, name)
);
CREATE TABLE reviews (
    content_id TEXT PRIMARY KEY REFERENCES analyses ON DELETE CASCADE,
    review TEXT NOT NULL  -- JSON
);
CREATE TABLE untidy_copies (
    content_id TEXT PRIMARY KEY REFERENCES analyses ON DELETE CASCADE
) WITHOUT ROWID;

CREATE TABLE photographs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    content_id TEXT NOT NULL REFERENCES analyses,
    evidence TEXT NOT NULL,  -- JSON
    exam_id INTEGER REFERENCES exams,
    left_exam INTEGER REFERENCES exams ON DELETE SET NULL,  -- by a rename that is not yet settled
    picture INTEGER, twin_of INTEGER,
    -- Where and when it was last seen. The stamp is blank once another file has taken the path.
    path BLOB NOT NULL DEFAULT '', file_name TEXT NOT NULL DEFAULT '',
    stamp TEXT NOT NULL DEFAULT '', seen_on TEXT NOT NULL DEFAULT '',
    import_id INTEGER NOT NULL DEFAULT 0, position INTEGER NOT NULL DEFAULT 0,
    -- Derived:
    scope TEXT NOT NULL DEFAULT '', day TEXT NOT NULL DEFAULT '',
    result TEXT NOT NULL DEFAULT 'error', priority REAL NOT NULL DEFAULT 0,
    weight TEXT NOT NULL DEFAULT 'error',
    reviewed INTEGER NOT NULL DEFAULT 0, in_tray INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX photographs_by_content ON photographs (content_id);
CREATE INDEX photographs_by_path ON photographs (path);
CREATE INDEX photographs_by_exam ON photographs (exam_id);
CREATE INDEX photographs_by_picture ON photographs (picture);
CREATE INDEX photographs_by_import ON photographs (import_id, position);
CREATE INDEX photographs_by_scope ON photographs (scope);
CREATE INDEX photographs_that_left ON photographs (left_exam) WHERE left_exam IS NOT NULL;
CREATE INDEX photographs_in_tray ON photographs (in_tray) WHERE in_tray = 1;

CREATE TABLE imports (id INTEGER PRIMARY KEY AUTOINCREMENT, started_at TEXT NOT NULL);
CREATE TABLE sightings (
    photograph_id INTEGER NOT NULL REFERENCES photographs ON DELETE CASCADE,
    import_id INTEGER NOT NULL,
    PRIMARY KEY (photograph_id, import_id)
) WITHOUT ROWID;
CREATE INDEX sightings_by_import ON sightings (import_id);

CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL,
    photograph_id INTEGER REFERENCES photographs ON DELETE CASCADE,
    before TEXT NOT NULL, after TEXT NOT NULL,  -- JSON
    model TEXT NOT NULL
);
CREATE INDEX history_by_photograph ON history (photograph_id);

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);  -- JSON
CREATE TABLE dust (camera TEXT PRIMARY KEY, memory BLOB NOT NULL);
"""

_VERSION_3 = """
-- The register
ALTER TABLE patients ADD words TEXT NOT NULL DEFAULT '';  -- derived, to search in
ALTER TABLE patients ADD registered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE patients ADD gp TEXT NOT NULL DEFAULT '';
ALTER TABLE patients ADD phone TEXT NOT NULL DEFAULT '';
CREATE TABLE eye_notes (
    record INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    day TEXT NOT NULL,  -- blank for an acuity from an imported list
    eye TEXT NOT NULL, acuity TEXT NOT NULL, obstacle TEXT NOT NULL,
    PRIMARY KEY (record, day, eye)
) WITHOUT ROWID;

-- Grading. `reviews` holds the first grader's word, and a row here asks for a second.
CREATE TABLE second_opinions (
    content_id TEXT PRIMARY KEY REFERENCES analyses ON DELETE CASCADE,
    standing TEXT NOT NULL,
    first_graders TEXT NOT NULL, second TEXT NOT NULL, settlement TEXT NOT NULL  -- JSON
);
CREATE INDEX second_opinions_by_standing ON second_opinions (standing);
CREATE TABLE corrections (
    content_id TEXT PRIMARY KEY REFERENCES analyses ON DELETE CASCADE,
    corrections TEXT NOT NULL  -- JSON
);
CREATE TABLE decisions (
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    role TEXT NOT NULL,
    decision TEXT NOT NULL,  -- JSON
    PRIMARY KEY (exam_id, role)
) WITHOUT ROWID;

-- Follow-up
CREATE TABLE closures (
    exam_id INTEGER PRIMARY KEY REFERENCES exams ON DELETE CASCADE,
    closure TEXT NOT NULL  -- JSON
);
-- Derived:
ALTER TABLE exams ADD standing TEXT NOT NULL DEFAULT 'not_asked';
ALTER TABLE exams ADD outcome TEXT NOT NULL DEFAULT 'retake';
ALTER TABLE exams ADD owed INTEGER;  -- the rank of the outcome that is still owed, if any
ALTER TABLE exams ADD due TEXT;  -- when that is
ALTER TABLE exams ADD by_interval INTEGER NOT NULL DEFAULT 1;  -- `due` moves with the intervals
ALTER TABLE exams ADD superseded INTEGER NOT NULL DEFAULT 0;
CREATE INDEX exams_by_day ON exams (day);
CREATE INDEX exams_owing ON exams (owed, superseded, due) WHERE owed IS NOT NULL;
CREATE TRIGGER exam_begun AFTER INSERT ON exams BEGIN
    UPDATE exams SET superseded = 1 WHERE record = new.record AND NOT superseded
    AND day < (SELECT max(day) FROM exams WHERE record = new.record);
END;
CREATE TRIGGER exam_dropped AFTER DELETE ON exams BEGIN
    UPDATE exams SET superseded = 0 WHERE record = old.record
    AND day = (SELECT max(day) FROM exams WHERE record = old.record);
END;

-- Derived, for the audit: a row for each graded eye, under its first field
CREATE TABLE graded_eyes (
    photograph_id INTEGER PRIMARY KEY REFERENCES photographs ON DELETE CASCADE,
    exam_id INTEGER REFERENCES exams ON DELETE CASCADE,
    day TEXT NOT NULL, eye TEXT NOT NULL, standing TEXT NOT NULL, result TEXT NOT NULL,
    model_level INTEGER, model_result TEXT NOT NULL,
    first_grader TEXT, first_level INTEGER, first_maculopathy INTEGER, first_outcome TEXT,
    second_grader TEXT, second_level INTEGER, second_maculopathy INTEGER, second_outcome TEXT,
    settlement_grader TEXT, settlement_level INTEGER, settlement_maculopathy INTEGER,
    settlement_outcome TEXT
);
CREATE INDEX graded_eyes_by_exam ON graded_eyes (exam_id);

-- A change may be to a photograph, an exam or a patient.
ALTER TABLE history ADD exam_id INTEGER REFERENCES exams ON DELETE CASCADE;
ALTER TABLE history ADD record INTEGER REFERENCES patients ON DELETE CASCADE;
CREATE INDEX history_by_exam ON history (exam_id) WHERE exam_id IS NOT NULL;
CREATE INDEX history_by_patient ON history (record) WHERE record IS NOT NULL;
"""


def version_of(database: Database) -> int:
    """Zero for a new file."""
    database.rows("SELECT count(*) FROM sqlite_schema")  # fails on what is no database
    return int(database.value("PRAGMA user_version"))


def create_version_2(database: Database) -> None:
    _run(database, _VERSION_2)


def add_version_3(database: Database) -> None:
    _run(database, _VERSION_3)
    database.rows("PRAGMA user_version = 3")


def _run(database: Database, script: str) -> None:
    """Statement by statement, since a script would end the caller's transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            database.rows(statement.rpartition(";")[0])
            statement = ""
