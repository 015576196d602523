"""One table over any set of models, whether they were trained for it or given."""

import statistics
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from fundusdesk.tables import Cell, write_table
from fundusdesk_trainer.evaluation.cost import Cost
from fundusdesk_trainer.evaluation.metrics import Metrics
from fundusdesk_trainer.evaluation.paired import Difference

_FIGURES: dict[str, Callable[[Metrics], float | None]] = {
    "accuracy": lambda metrics: metrics.accuracy.value if metrics.accuracy else None,
    "f1": lambda m: m.classes["dr"].f1 if set(m.classes) == {"dr", "no_dr"} else m.macro("f1"),
    "auroc": lambda metrics: metrics.auroc,
    "kappa": lambda metrics: metrics.kappa.value if metrics.kappa else None,
    "loss": lambda metrics: metrics.loss,
}


class Row(BaseModel):
    model: str
    setting: str = ""
    trials: list[Metrics] = []
    cost: Cost | None = None

    def figure(self, name: str) -> tuple[float | None, float | None]:
        """Its mean over the trials, and its standard deviation."""
        values = [value for trial in self.trials if (value := _FIGURES[name](trial)) is not None]
        mean = statistics.mean(values) if values else None
        return mean, statistics.stdev(values) if len(values) > 1 else None


class Comparison(BaseModel):
    method: str
    rows: list[Row] = []
    differences: list[Difference] = []
    reading: list[str] = []
    """How the labels were read, where nothing was trained. A training tells that beforehand."""

    def cells(self) -> list[dict[str, Cell]]:
        cells: list[dict[str, Cell]] = []
        for row in self.rows:
            own: dict[str, Cell] = {"model": row.model, "setting": row.setting or None}
            if row.trials:
                own["trials"] = len(row.trials)
                own["photographs"] = round(statistics.mean(t.photographs for t in row.trials))
            for name in _FIGURES:
                own[name], own[f"{name}_sd"] = row.figure(name)
            if cost := row.cost:
                own |= {"parameters_m": cost.parameters / 1e6, "megabytes": cost.megabytes}
                own |= {f"ms_batch_{batch}": ms for batch, ms in cost.milliseconds.items()}
            cells.append({name: cell for name, cell in own.items() if cell is not None})
        return cells

    def save_table(self, path: Path) -> None:
        cells = self.cells()
        header = list(dict.fromkeys(name for row in cells for name in row))
        write_table(path, header, ([row.get(name) for name in header] for row in cells))

    def text_table(self) -> tuple[list[str], list[list[str]]]:
        """A header and rows to show, with each deviation beside its mean."""
        cells = self.cells()
        names = [n for n in dict.fromkeys(n for row in cells for n in row) if not n.endswith("_sd")]

        def text(row: dict[str, Cell], name: str) -> str:
            style = ".1%" if name in ("accuracy", "f1") else ".3f" if name in _FIGURES else ".2f"
            shown = (row[key] for key in (name, f"{name}_sd") if key in row)
            return " ± ".join(f"{v:{style}}" if isinstance(v, float) else str(v) for v in shown)

        titles = {"auroc": "AUROC", "f1": "F1", "parameters_m": "parameters, M", "megabytes": "MB"}
        header = [titles.get(name, name.replace("ms_batch_", "ms at ")) for name in names]
        return header, [[text(row, name) for name in names] for row in cells]

    def difference_lines(self) -> list[str]:
        return [
            f"{d.model} less {d.against}, {d.figure}: "
            f"{d.estimate.text('+.3f')} on {d.photographs:,} photographs"
            for d in self.differences
        ]
