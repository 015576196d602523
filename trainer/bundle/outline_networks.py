"""Build the lesion and disc networks, and see what they find in the held-out photographs."""

from collections import Counter, defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from fundusdesk.analysis.combining import LEAST_DIAMETER, Signs, disc_signs, lesion_signs
from fundusdesk.analysis.lesions import Candidate, evidence_in, worth_showing
from fundusdesk.analysis.outlines import Outlines
from fundusdesk.analysis.results import Analysis, Disc, Landmarks, Lesions, StageResult
from fundusdesk.analysis.screener import Screener
from fundusdesk.imaging.field import Field
from fundusdesk.models.card import Card, Figure
from fundusdesk.models.catalogue import bundled_path
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.runners.graph import export_weightless_graph, weightless_graph_path
from fundusdesk.progress import Progress
from fundusdesk.saving import save_bytes
from fundusdesk_trainer.bundle.cards import TERMS
from fundusdesk_trainer.bundle.screened_set import healthy, label
from fundusdesk_trainer.data.dataset import Dataset, credits_of
from fundusdesk_trainer.evaluation.evaluate import screen_samples
from fundusdesk_trainer.evaluation.metrics import as_figure
from fundusdesk_trainer.evaluation.statistics import proportion
from fundusdesk_trainer.outlines.lesion_examples import marked_kinds
from fundusdesk_trainer.outlines.marked import rows_of
from fundusdesk_trainer.outlines.networks import (
    UNTRAINED,
    Effort,
    Subject,
    Work,
    save_network,
    train_network,
    with_evidence_needed,
)
from fundusdesk_trainer.outlines.scores import score_outlines

FOLDERS: dict[Subject, str] = {"lesions": "outlines/lesions", "disc": "outlines/discs"}

_FALSE_ALARMS = 0.13  # of the eyes without DR, on any one camera
_METHODS = {
    "lesions": "A small U-Net. It learned the masks, and the pool's healthy eyes wherever it saw a "
    "lesion in them. Its thresholds are from val and the outside cameras.",
    "disc": "A small U-Net. It learned the masks and the labels for glaucoma, and then the pool's "
    "discs too, as model-labelled by itself.",
}


class Seen(StageResult):
    """All that could count for or against one eye, before the lesions' thresholds are set."""

    disc: Disc | None = None
    landmarks: Landmarks | None = None
    candidates: list[Candidate] | None = None
    """None where screening would never look for lesions."""

    def signs(self, lesion_card: Card) -> Signs:
        signs = dict(disc_signs(self.disc)) if self.disc else {}
        if self.candidates is not None:
            found = Lesions(digest="", found=worth_showing(self.candidates, lesion_card.outputs))
            signs |= lesion_signs(Outlines(found, self.disc, self.landmarks))
        return signs


_SEEN = TypeAdapter(list[Seen])


def train_networks(data: Path, runs: Path, staged: Path, device: str, effort: Effort) -> Work[None]:
    """One that is in `runs` is not trained again."""
    for subject, folder in FOLDERS.items():
        trained = bundled_path(subject, runs)
        if not trained.exists():
            network = yield from train_network(
                subject, data / folder, data / "pool", device, effort
            )
            save_network(trained, UNTRAINED[subject], network)
        network = ModelFile.open(trained).encoder(0)
        model = save_network(bundled_path(subject, staged), UNTRAINED[subject], network)
        (source,) = encoders_of(model)
        save_bytes(weightless_graph_path(source, staged), export_weightless_graph(source))


def see(screener: Screener, dataset: Dataset, kept: Path) -> Generator[Progress, None, list[Seen]]:
    def complete(field: Field, analysis: Analysis) -> Analysis:
        verdict, candidates = analysis.verdict, None
        if verdict.gradable and field.diameter >= LEAST_DIAMETER:
            known = (analysis.disc, analysis.landmarks, analysis.dust)
            candidates = screener.outliner.candidates(field, *known)
        disc = analysis.disc if verdict.gradable or verdict.disc_only else None
        seen = Seen(digest="", disc=disc, landmarks=analysis.landmarks, candidates=candidates)
        return replace(analysis, stages={"seen": seen})

    if kept.exists():
        return _SEEN.validate_json(kept.read_bytes())
    found = []
    with closing(screen_samples(screener, dataset, complete)) as screened:
        for one in screened:
            found.append(one.analysis.stage("seen", Seen) or Seen(digest=""))
            yield Progress("Outlining", len(found), len(dataset))
    save_bytes(kept, _SEEN.dump_json(found))
    return found


def finish_networks(
    data: Path, staged: Path, device: str, parts: Sequence[tuple[str, Dataset, list[Seen]]]
) -> Work[Card]:
    """Set the lesions' thresholds, and describe and measure both. Returns the lesions' card."""
    cards = {**UNTRAINED, "lesions": _with_thresholds(UNTRAINED["lesions"], parts)}
    for subject, folder in FOLDERS.items():
        path, card = bundled_path(subject, staged), cards[subject]
        network = ModelFile.open(path).encoder(0)
        model, figures = save_network(path, card, network), []
        for split in sorted({row["split"] for row in rows_of(data / folder)} - {"train"}):
            figures += yield from score_outlines(model, data / folder, split, device)
        for part in parts:
            figures += _on_whole_photographs(card, *part)
        rows = rows_of(data / folder, "train")
        sources = Counter(
            row["source"] for row in rows if subject == "disc" or marked_kinds(row).any()
        )
        about = {"method": _METHODS[subject], "terms": TERMS, "data": credits_of(sources)}
        save_network(path, card.model_copy(update={**about, "figures": tuple(figures)}), network)
    return cards["lesions"]


def _with_thresholds(card: Card, parts: Sequence[tuple[str, Dataset, list[Seen]]]) -> Card:
    """By the camera on which it errs most: a sharp or dusty one shows more specks."""
    by_camera, unit = defaultdict(list), with_evidence_needed(1)
    for _, dataset, seen in parts:
        for source, one, well in zip(dataset.sources, seen, _without_dr(dataset), strict=True):
            if well and one.candidates is not None:
                by_camera[source].append(evidence_in(one.candidates, unit))
    reached = [np.quantile(own, 1 - _FALSE_ALARMS) for own in by_camera.values() if len(own) > 50]
    if not reached:
        return card
    return card.model_copy(update={"outputs": tuple(with_evidence_needed(max(*reached, 1)))})


def _without_dr(dataset: Dataset) -> np.ndarray:
    return np.asarray(healthy(dataset) & (label(dataset, "dr") == 0))


def _on_whole_photographs(
    card: Card, part: str, dataset: Dataset, seen: list[Seen]
) -> list[Figure]:
    if card.name == "lesions":
        looked = np.array([one.candidates is not None for one in seen])
        hits = np.array([bool(worth_showing(one.candidates or (), card.outputs)) for one in seen])
        groups = {
            "Healthy, with any outline": _without_dr(dataset),
            "Referable DR, with any outline": label(dataset, "referable") == 1,
        }
    else:
        looked = np.array([bool(one.disc and one.disc.disc) for one in seen])
        hits = np.array([bool(one.disc and one.disc.cup_to_disc) for one in seen])
        groups = {
            "Healthy, given a ratio": healthy(dataset),
            "Pathological myopia, given a ratio": label(dataset, "myopia") == 1,
        }
    return [
        as_figure(name, estimate, f"{part}: {source}")
        for source in dict.fromkeys(dataset.sources.tolist())
        for name, eyes in groups.items()
        if (estimate := proportion(hits[eyes & looked & (dataset.sources == source)]))
    ]
