"""Write a store's records as version 2 held them, for `fundusdesk speed` to time their upgrade."""

from contextlib import closing
from pathlib import Path

from fundusdesk.storage.database import Database
from fundusdesk.storage.schema import create_version_2
from fundusdesk.storage.store import STORE_FILE


def copy_as_version_2(store: Path, target: Path) -> None:
    """Both are folders."""
    target.mkdir()
    with closing(Database(target / STORE_FILE)) as database:
        create_version_2(database)
        database.rows("PRAGMA foreign_keys = OFF")
        database.rows("ATTACH ? AS current", str(store / STORE_FILE))
        tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        for table in database.column(tables):
            columns = ", ".join(database.column("SELECT name FROM pragma_table_info(?)", table))
            database.rows(f"INSERT INTO main.{table} SELECT {columns} FROM current.{table}")
        database.rows("PRAGMA user_version = 2")
