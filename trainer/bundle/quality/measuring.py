"""Set the gate's thresholds on `val`, and measure it on what it did not learn from."""

from collections import Counter, defaultdict
from collections.abc import Generator
from pathlib import Path

import numpy as np

from fundusdesk.analysis.gate_network import NOT_FUNDUS_SIGNS, Sign
from fundusdesk.analysis.preprocess import FIELD_SIZE
from fundusdesk.analysis.quality import QualityGate
from fundusdesk.models.card import Figure
from fundusdesk.progress import Progress
from fundusdesk_trainer.bundle.quality.cameras import span_of
from fundusdesk_trainer.bundle.quality.photographs import MARKED, is_good, places_in, read_rows
from fundusdesk_trainer.evaluation.metrics import as_figure
from fundusdesk_trainer.evaluation.statistics import proportion
from fundusdesk_trainer.outlines.marked import Row, field_of

_TURNED_AWAY = 0.01  # of good photographs, by each sign
_THRESHOLDS = (0.5, 0.95)
_HALF_A_DISC = 0.2  # in spans


def set_thresholds(
    gate: QualityGate, pool: Path, each: int
) -> Generator[Progress, None, dict[str, float]]:
    """No retina may be refused, and few good ones turned away, with every camera counting alike."""
    rows, odds, good = read_rows(pool, "val", each), [], []
    for done, row in enumerate(rows):
        yield Progress("Setting the quality gate's thresholds", done, len(rows))
        field = field_of(pool, row, FIELD_SIZE)
        seen, layout = gate.look(field)
        if layout.disc_centred:  # it is not turned away for its macula
            seen[Sign.MACULA_HIDDEN] = 0
        odds.append(list(seen.values()))
        good.append(bool(is_good(row, field)))
    sizes = Counter(row["source"] for row, counts in zip(rows, good, strict=True) if counts)
    weights = np.array(good) / [sizes[row["source"]] or 1 for row in rows]
    usual = np.quantile(odds, 1 - _TURNED_AWAY, axis=0, weights=weights, method="inverted_cdf")
    above_all = (1 + 3 * np.max(odds, axis=0)) / 4
    chosen = np.where([sign in NOT_FUNDUS_SIGNS for sign in Sign], above_all, usual)
    return dict(zip(Sign, chosen.clip(*_THRESHOLDS).round(3).tolist(), strict=True))


def measure_gate(
    gate: QualityGate, data: Path, each: int
) -> Generator[Progress, None, list[Figure]]:
    marked, foreign = data / MARKED, data / "not-fundus"
    parts = {
        "outside": (data / "outside", read_rows(data / "outside", None, each)),
        "not-fundus": (foreign, [{"image": path.name} for path in sorted(foreign.glob("*"))]),
        "pool, test": (data / "pool", read_rows(data / "pool", "test", each)),
        "landmarks, test": (marked, read_rows(marked, "test", each)),
    }
    counts: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for part, (folder, rows) in parts.items():
        for done, row in enumerate(rows):
            yield Progress(f"Measuring the quality gate on {part}", done, len(rows))
            where = f"outside/{row['source']}" if part == "outside" else part
            for name, hit in _outcomes(gate, folder, row).items():
                counts[name, where].append(hit)
    return [
        as_figure(name, estimate, f"{where}: {sum(hits):,} of {len(hits):,}")
        for (name, where), hits in counts.items()
        if (estimate := proportion(np.array(hits)))
    ]


def _outcomes(gate: QualityGate, folder: Path, row: Row) -> dict[str, bool]:
    field, places = field_of(folder, row, FIELD_SIZE), places_in(row)
    if not np.isnan(places).any():
        layout = gate.look(field)[1]
        errors = np.linalg.norm(places - [layout.disc, layout.fovea], axis=1)
        disc, fovea = (errors < _HALF_A_DISC * span_of(places)).tolist()
        return {"Disc found within half a disc": disc, "Fovea found within half a disc": fovea}
    quality, _ = gate.inspect(field)
    refused = quality.not_fundus is not None
    stopped = refused or bool(quality.faults)
    if "source" not in row or row.get("diagnosis") == "outlier":
        return {"Other pictures refused": refused, "Other pictures refused or turned away": stopped}
    kind = {"1": "Good photographs", "0": "Poor photographs"}.get(
        row["gradable"], "Unrated photographs"
    )
    return {f"{kind} turned away": stopped, "Retinas called not fundus": refused}
