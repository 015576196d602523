"""What has been learned of each camera's dust."""

import uuid

from fundusdesk.storage.records import Records
from fundusdesk.storage.settings import read_setting, write_setting

_ERA = "dust era"


def dust_era(records: Records) -> str:
    """Changes whenever the dust is forgotten, so that a running watch can forget it too."""
    return read_setting(records, _ERA) or ""


def load_dust(records: Records) -> dict[str, bytes]:
    rows = records.database.rows("SELECT camera, memory FROM dust ORDER BY rowid")
    return {row["camera"]: row["memory"] for row in rows}


def save_dust(records: Records, cameras: dict[str, bytes], era: str) -> None:
    """Unless it was learned before the dust was last forgotten."""
    with records.transaction(durable=False):
        if era == dust_era(records):
            records.database.rows("DELETE FROM dust")
            for camera, memory in cameras.items():
                records.database.rows("INSERT INTO dust VALUES (?, ?)", camera, memory)


def forget_dust(records: Records) -> None:
    """A mean of few frames shows the eyes that went into it."""
    records.database.rows("DELETE FROM dust")
    write_setting(records, _ERA, f'"{uuid.uuid4().hex}"')
