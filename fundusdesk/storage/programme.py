"""The clinic's programme. It is a setting of its own, since every exam is read with it."""

from functools import lru_cache

from fundusdesk.clinic.programme import Programme
from fundusdesk.storage import codec
from fundusdesk.storage.database import Database

_parsed = lru_cache(maxsize=4)(codec.PROGRAMME.read)


def read_programme(database: Database) -> Programme:
    return _parsed(database.value("SELECT value FROM settings WHERE name = 'programme'") or "{}")


def write_programme(database: Database, programme: Programme) -> None:
    text = codec.PROGRAMME.text(programme)
    database.rows("INSERT OR REPLACE INTO settings VALUES ('programme', ?)", text)
