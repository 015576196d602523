"""Audit a clinic's work: for the page, and as a spreadsheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from fundusdesk.clinic.audit import Audit, Between, Disagreement, Period
from fundusdesk.errors import UserError
from fundusdesk.outputs import Kind, require_outputs
from fundusdesk.reports.audit_tables import SHEETS, sheets_of
from fundusdesk.storage.audit import count_disagreements, disagreements, read_audit
from fundusdesk.storage.records import Records
from fundusdesk.tables import write_workbook

AUDIT_WORKBOOK = Kind("a clinic's audit", (".xlsx",), rb"figure,value", SHEETS)

_LATEST = 200


@dataclass(frozen=True)
class Overview:
    audit: Audit
    counts: Mapping[Between, int]
    """Of disagreements."""
    latest: Mapping[Between, Sequence[Disagreement]]


def overview(records: Records, period: Period) -> Overview:
    return Overview(
        read_audit(records, period, date.today().isoformat()),
        {between: count_disagreements(records, period, between) for between in Between},
        {between: disagreements(records, period, between, _LATEST) for between in Between},
    )


def save_audit(records: Records, period: Period, path: Path, anonymous: bool = False) -> Audit:
    if path.suffix.lower() != ".xlsx":
        raise UserError(f"The audit has several sheets, so {path} must end in .xlsx.")
    require_outputs((path, AUDIT_WORKBOOK))
    audit = read_audit(records, period, date.today().isoformat())
    differing = {between: disagreements(records, period, between) for between in Between}
    write_workbook(path, sheets_of(audit, differing, anonymous))
    return audit
