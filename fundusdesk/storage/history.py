"""The log of every change."""

from fundusdesk.clinic.history import Action, Change, State
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.storage import codec
from fundusdesk.storage.records import Records, now

_NOTHING = State()


def log(
    records: Records,
    who: str,
    action: Action,
    photograph: Photograph | None = None,
    before: State = _NOTHING,
    after: State = _NOTHING,
) -> None:
    with records.transaction():
        records.database.rows(
            "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            *(now(), who, action, photograph and photograph.id),
            *(codec.STATE.text(before), codec.STATE.text(after)),
            str(photograph.analysis.model) if photograph else "",
        )


def history_of(records: Records, photograph: Photograph) -> list[Change]:
    """Earliest first."""
    rows = records.database.rows(
        "SELECT at, who, action, before, after, model FROM history WHERE photograph_id = ?"
        " ORDER BY id",
        photograph.id,
    )
    return [
        Change(at, who, Action(action), codec.STATE.read(before), codec.STATE.read(after), model)
        for at, who, action, before, after, model in rows
    ]
