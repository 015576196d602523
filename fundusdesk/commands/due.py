"""`fundusdesk due`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from fundusdesk.commands.console import say
from fundusdesk.errors import UserError


def due(
    out: Annotated[Path, typer.Option(help="The list, as .csv or .xlsx.")],
    on: Annotated[
        str | None, typer.Option(metavar="DATE", help="Such as 2027-03-31. Today, if not given.")
    ] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out ids, names and dates.")
    ] = False,
) -> None:
    """List open referrals, retakes that are owed and recalls that are due, most pressing first."""
    from fundusdesk.services.due import save_due_list
    from fundusdesk.storage.due import DueQuery
    from fundusdesk.storage.settings import UserSettings

    try:
        day = date.today() if on is None else date.fromisoformat(on.strip())
    except ValueError as error:
        raise UserError(f"Write --on as year-month-day, such as 2027-03-31, not “{on}”.") from error
    with UserSettings.load().open_store() as store:
        counts = save_due_list(store, DueQuery(day.isoformat()), out, anonymous)
    tally = ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items())
    say(f"Due on {day}: {tally}. Saved {out}.")
