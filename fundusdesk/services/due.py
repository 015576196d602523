"""Write the Due list out."""

from collections import Counter
from itertools import chain
from pathlib import Path

from fundusdesk.outputs import Kind, require_outputs
from fundusdesk.reports.due_table import export_due
from fundusdesk.storage.due import DueQuery, due_ids
from fundusdesk.storage.records import Records

DUE_TABLE = Kind("a Due list", (".csv", ".xlsx"), rb"patient,name,birth_date,kind,outcome,due,")


def save_due_list(
    records: Records, query: DueQuery, path: Path, anonymous: bool = False
) -> Counter[str]:
    """Returns how many there are of each kind."""
    require_outputs((path, DUE_TABLE))
    owing = due_ids(records, query)
    export_due(records, list(chain.from_iterable(owing.values())), query.on, path, anonymous)
    counts: Counter[str] = Counter()
    for outcome, ids in owing.items():
        counts[outcome.kind] += len(ids)
    return counts
