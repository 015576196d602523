"""The SQLite file: its schema, its connections, and its failures in plain words."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fundusdesk.errors import UserError

MIGRATIONS = (
    """
    CREATE TABLE judges (id INTEGER PRIMARY KEY, judge TEXT NOT NULL UNIQUE);
    CREATE TABLE readings (
        content_id TEXT PRIMARY KEY, judge_id INTEGER NOT NULL REFERENCES judges,
        screened_at TEXT NOT NULL, outcome TEXT NOT NULL, fingerprint BLOB NOT NULL,
        heat BLOB NOT NULL
    );
    CREATE TABLE reviews (content_id TEXT PRIMARY KEY REFERENCES readings, review TEXT NOT NULL);
    CREATE TABLE imports (id INTEGER PRIMARY KEY AUTOINCREMENT, started_at TEXT NOT NULL);
    CREATE TABLE exams (
        id INTEGER PRIMARY KEY AUTOINCREMENT, patient TEXT NOT NULL, name TEXT NOT NULL,
        birth_date TEXT NOT NULL, day TEXT NOT NULL, study_uid TEXT NOT NULL,
        scope TEXT NOT NULL, import_id INTEGER NOT NULL,
        result TEXT NOT NULL DEFAULT 'ungradable', priority REAL NOT NULL DEFAULT 0,
        reviewed INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX exams_by_patient ON exams (patient, day);
    CREATE TABLE photographs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, content_id TEXT NOT NULL REFERENCES readings,
        path BLOB NOT NULL, file_name TEXT NOT NULL, stamp TEXT NOT NULL, day TEXT NOT NULL,
        exam_id INTEGER REFERENCES exams, eye TEXT NOT NULL, by_hand INTEGER NOT NULL DEFAULT 0,
        picture INTEGER, twin_of INTEGER,
        import_id INTEGER NOT NULL, position INTEGER NOT NULL, seen_on TEXT NOT NULL,
        result TEXT NOT NULL DEFAULT 'error', priority REAL NOT NULL DEFAULT 0,
        reviewed INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX photographs_by_content ON photographs (content_id);
    CREATE INDEX photographs_by_path ON photographs (path);
    CREATE INDEX photographs_by_exam ON photographs (exam_id);
    CREATE INDEX photographs_by_picture ON photographs (picture);
    CREATE INDEX photographs_by_import ON photographs (import_id, position);
    CREATE TABLE history (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL,
        photograph_id INTEGER, before TEXT NOT NULL, after TEXT NOT NULL, model TEXT NOT NULL
    );
    CREATE INDEX history_by_photograph ON history (photograph_id);
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)
    """,
)
"""One script for each schema version. A released one never changes: add another."""

_BUSY_SECONDS = 20
_TROUBLES = {
    "SQLITE_FULL": "The disk is full. Free some space and try again",
    "SQLITE_BUSY": "Another FundusDesk is using the records. Try again in a moment",
    "SQLITE_READONLY": "The records' folder is read-only",
    "SQLITE_CANTOPEN": "The records' folder is missing, or closed to this account",
    "SQLITE_IOERR": "The disk that holds the records is full or cannot be reached",
}


class DamagedStoreError(UserError):
    def __init__(self, path: Path | None) -> None:
        super().__init__(
            f"The records in {path} are damaged. Start the window afresh to set them aside "
            "and go back to a backup."
        )


class Database:
    """Each thread gets a connection of its own for as long as it reads or writes."""

    def __init__(self, path: Path | None) -> None:
        """Without a path: an unnamed database for one thread, which leaves nothing behind."""
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._held = threading.local()
        if path and _damage_mark(path).exists():
            raise DamagedStoreError(path)
        try:
            self.migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        if (held := getattr(self._held, "connection", None)) is not None:
            yield held
            return
        with self._explained():
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            self._held.connection = connection
            try:
                yield connection
            finally:
                self._held.connection = None
                self._idle.append(connection)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. All survive a crash; `durable` ones, a power cut too."""
        with self.reading() as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            try:
                yield connection
                connection.commit()
            finally:
                connection.rollback()

    def rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        with self.reading() as connection:
            return connection.execute(query, parameters).fetchall()

    def migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        with self.writing() as connection:
            for script in MIGRATIONS[self._version() :]:  # read again, now that the lock is ours
                for statement in script.split(";"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def check(self) -> None:
        """Reads every page."""
        if self.rows("PRAGMA quick_check(1)")[0][0] != "ok":
            raise self._damaged()

    def _damaged(self) -> DamagedStoreError:
        if self.path:
            with suppress(OSError):
                _damage_mark(self.path).touch()
        return DamagedStoreError(self.path)

    def _version(self) -> int:
        self.rows("SELECT count(*) FROM sqlite_schema")
        version = int(self.rows("PRAGMA user_version")[0][0])
        if version > len(MIGRATIONS):
            raise UserError(f"{self.path} was written by a newer FundusDesk. Upgrade to open it.")
        return version

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path or "", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        try:
            _enter_wal_mode(connection)
            for pragma in ("foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            if code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise self._damaged() from error
            if code in _TROUBLES:
                raise UserError(f"{_TROUBLES[code]}. What was saved before is safe.") from error
            raise


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    """On a new file SQLite does not wait for this lock, as it does for others."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def _damage_mark(path: Path) -> Path:
    """Opening reads only a few pages, so damage that was met deeper in must be remembered."""
    return path.with_name(f"{path.name}-damaged")
