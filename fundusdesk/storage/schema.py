"""The tables of the current version. Columns marked JSON are spelled by `storage.codec`."""

from fundusdesk.storage.database import Database

VERSION = 2

_SCHEMA = """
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
CREATE TABLE dust (camera TEXT PRIMARY KEY, memory BLOB NOT NULL)
"""


def version_of(database: Database) -> int:
    """Zero for a new file."""
    database.rows("SELECT count(*) FROM sqlite_schema")  # fails on what is no database
    return int(database.value("PRAGMA user_version"))


def create_tables(database: Database) -> None:
    """Statement by statement, since a script would end the caller's transaction."""
    for statement in _SCHEMA.split(";"):
        database.rows(statement)
    database.rows(f"PRAGMA user_version = {VERSION}")
