"""`fundusdesk clinic-audit`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from fundusdesk.commands.console import say, showing_progress


def _day(name: str, which: str) -> Any:
    about = f"The {which} day of exams, such as 2027-03-31. Otherwise, the {which} on record."
    return typer.Option(name, formats=["%Y-%m-%d"], metavar="DATE", help=about)


def clinic_audit(
    out: Annotated[Path, typer.Option(help="The spreadsheet (.xlsx).")],
    first: Annotated[datetime | None, _day("--from", "first")] = None,
    last: Annotated[datetime | None, _day("--to", "last")] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out ids, names and exams' dates.")
    ] = False,
) -> None:
    """Audit the clinic's work: volume, ungradable rate, referrals seen in time, and agreement."""
    from fundusdesk.clinic.audit import Period
    from fundusdesk.services.audit import save_audit
    from fundusdesk.storage.settings import UserSettings

    days = (first or datetime.min, last or datetime.max)
    period = Period(*(day.date().isoformat() for day in days))
    with showing_progress() as listen:  # an upgrade can take a while
        store = UserSettings.load().open_store(listen)
    with store:
        audit = save_audit(store, period, out, anonymous)
    say(f"Exams: {audit.volume.exams.total():,}. Patients: {audit.patients:,}. Saved {out}.")
