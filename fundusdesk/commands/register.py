"""`fundusdesk register`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from fundusdesk.clinic.dates import Order
from fundusdesk.commands.console import require_existing, say, showing_progress
from fundusdesk.errors import UserError
from fundusdesk.progress import finish


def register(
    file: Annotated[Path, typer.Argument(help="The clinic's list, as CSV or Excel.")],
    dates: Annotated[Order | None, typer.Option(help="How birth dates are written.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="Name a column, such as id=MRN. ROLE= drops one."),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="List each row; save nothing.")
    ] = False,
) -> int:
    """Import a list of patients into the window's records."""
    from fundusdesk.clinic.register import Effect, fields_of
    from fundusdesk.intake.list_columns import ROLES, propose_columns
    from fundusdesk.intake.patient_list import read_patients, read_sheet
    from fundusdesk.services import register as service
    from fundusdesk.storage.settings import UserSettings

    require_existing([file])
    sheet, settings = read_sheet(file), UserSettings.load()
    columns = propose_columns(sheet.header)
    for role, equals, heading in (given.partition("=") for given in column or []):
        if role not in ROLES or not equals:
            raise UserError(f"Write --column ROLE=NAME. Roles: {', '.join(ROLES)}.")
        place = sheet.place_of(heading) if heading else None
        columns = {r: p for r, p in columns.items() if r != role and p != place}
        columns |= {} if place is None else {role: place}
    try:
        listed = read_patients(sheet, columns, dates, date.today())
    except UserError as error:
        raise UserError(f"{error} Name it with --column, such as --column id=MRN.") from error
    with showing_progress() as listen, settings.open_store(listen) as store:
        listed = service.preview(store, listed)
        if not preview:
            finish(service.import_rows(store, listed.rows, settings.who, []), listen)

    say("Columns: " + ", ".join(f"{role}={sheet.header[p]}" for role, p in columns.items()))
    lines = []
    for row in listed.rows:
        if preview or (row.remark and row.effect is not Effect.REPEATED):
            known = fields_of(row.entry).values() if preview else [row.entry.person.name]
            who = ", ".join(filter(None, [row.entry.person.id, *known]))
            lines.append(f"Row {row.number} ({who[:400]}): {row.effect}. {row.remark}".strip())
    if listed.needs_order:
        listed.remarks.append("Say which comes first with --dates day-first or month-first.")
    tally = f"{service.tally_text(listed.rows)}.{' Nothing was saved.' * preview}"
    say("\n".join([*lines, *listed.remarks, tally]))
    return int(any(row.effect is Effect.LEFT_OUT for row in listed.rows))
