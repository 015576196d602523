"""The SQLite file: its connections, its transactions, and its failures in plain words."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from fundusdesk.errors import UserError

LISTED = "(SELECT value FROM json_each(?))"
"""Follows `IN`, and takes a list of any length as one parameter."""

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


class _Held(threading.local):
    connection: sqlite3.Connection | None = None


class Database:
    """Each thread gets a connection of its own for as long as it reads or writes."""

    def __init__(self, path: Path | None) -> None:
        """Without a path: an unnamed database for one thread, which leaves nothing behind."""
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._held = _Held()
        if path and _damage_mark(path).exists():
            raise DamagedStoreError(path)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        if held := self._held.connection:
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
        """Run one statement. A list among the parameters goes in as JSON, for `LISTED`."""
        given = [json.dumps(one) if isinstance(one, list) else one for one in parameters]
        if held := self._held.connection:  # the usual case, many times for each photograph
            return held.execute(query, given).fetchall()
        with self.reading() as connection:
            return connection.execute(query, given).fetchall()

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def numbers(self, query: str, *parameters: object) -> list[int]:
        """A long column `id`, as one JSON array: SQLite then works without Python's lock."""
        return list(
            json.loads(self.value(f"SELECT json_group_array(id) FROM ({query})", *parameters))
        )

    def value(self, query: str, *parameters: object) -> Any:
        """The first column of the first row. None if there is no row."""
        return next(iter(self.column(query, *parameters)), None)

    def copy_to(self, other: "Database") -> None:
        """Replace all that the other holds, in one transaction."""
        with self.reading() as source, other.reading() as target:
            source.backup(target)

    def save_as(self, path: Path) -> None:
        """Into an empty file, which is not yet in anyone's use and so needs no journal."""
        with self.reading() as source, closing(sqlite3.connect(path)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            source.backup(target)

    def empty_journal(self) -> None:
        """It holds pages as they were, and stays as large as the largest transaction."""
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def check(self) -> None:
        """Reads every page."""
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise self._damaged()

    def _damaged(self) -> DamagedStoreError:
        if self.path:
            with suppress(OSError):
                _damage_mark(self.path).touch()
        return DamagedStoreError(self.path)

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
