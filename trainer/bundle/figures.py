"""The figures on a bundled model's card, from screening photographs that it did not learn from."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import cohen_kappa_score

from fundusdesk.analysis.rules import Rules
from fundusdesk.analysis.verdict import Result, grade_of
from fundusdesk.models.card import DR_LEVELS, FINDINGS, GRADABLE, Figure, title_of
from fundusdesk_trainer.bundle.screened_set import ScreenedSet, graded_for_dr, healthy, label
from fundusdesk_trainer.bundle.shared_data import OUTPUTS
from fundusdesk_trainer.data.tasks import Task, has_published_label
from fundusdesk_trainer.evaluation.metrics import as_figure
from fundusdesk_trainer.evaluation.statistics import (
    Estimate,
    bootstrap,
    proportion,
    reliability,
    weighted_auroc,
)

Estimates = Iterator[tuple[str, Estimate | None]]


def by_source(screened: ScreenedSet, rules: Rules, part: str) -> list[Figure]:
    """Within a source, telling cameras apart gains a model nothing."""
    figures = []
    for source in dict.fromkeys(screened.dataset.sources.tolist()):
        own = screened.of_source(source)
        estimates = [*_dr(own, rules), *_healthy(own, rules), *_quality(own)]
        estimates += [pair for name in FINDINGS for pair in _output(own, name, rules)]
        figures += [as_figure(name, e, f"{part}: {source}") for name, e in estimates if e]
    return figures


def dr_over_sources(screened: ScreenedSet, rules: Rules, part: str) -> list[Figure]:
    graded = screened.select(graded_for_dr(screened.dataset))
    scored = graded.select(~np.isnan(graded.probabilities).any(axis=1))
    estimates = [*_dr(graded, rules), *_output(graded, "proliferative", rules)]
    return [as_figure(name, e, part) for name, e in [*estimates, *_grades(scored, rules)] if e]


def _output(screened: ScreenedSet, name: str, rules: Rules) -> Estimates:
    """A picture that was not graded counts as not flagged."""
    scores = np.nan_to_num(screened.probabilities[:, OUTPUTS.index(name)])
    truth, title = label(screened.dataset, name), title_of(name)
    if (truth == 1).any():
        flagged = scores >= rules.threshold(name)
        yield f"{title}, AUROC", bootstrap(weighted_auroc(scores, truth), screened.dataset.groups)
        yield f"{title}, sensitivity", proportion(flagged[truth == 1])
        yield f"{title}, specificity", proportion(~flagged[truth == 0])
        yield f"{title}, called routine", proportion(screened.results[truth == 1] == Result.ROUTINE)
        if name == "oedema":
            yield f"{title}, not referred", proportion(screened.results[truth == 1] != Result.REFER)
        yield f"{title}, eyes", Estimate(value=(truth == 1).sum())


def _dr(screened: ScreenedSet, rules: Rules) -> Estimates:
    if graded_for_dr(screened.dataset).any():
        yield from _output(screened, "referable", rules)


def _grades(screened: ScreenedSet, rules: Rules) -> Estimates:
    dataset = screened.dataset
    rows = [dict(zip(OUTPUTS, row, strict=True)) for row in screened.probabilities]
    truth = np.sum([label(dataset, name) for name in DR_LEVELS], axis=0)
    known = ~np.isnan(truth)
    grades = np.array([grade_of(row, rules) for row in rows])
    kappa = cohen_kappa_score(truth[known], grades[known], labels=range(5), weights="quadratic")
    yield "DR grade, quadratic kappa", Estimate(value=kappa)
    odds = screened.probabilities[known, OUTPUTS.index("referable")]
    bins = reliability(odds, label(dataset, "referable")[known])
    error = sum(abs(said - seen) * count for said, seen, count in bins) / known.sum()
    yield "Referable DR, calibration error", Estimate(value=error)
    published = np.array([has_published_label(sample, Task()) for sample in dataset.samples])
    right = np.array([row["dr"] >= 0.5 for row in rows]) == label(dataset, "dr")
    counted = published & ~np.isnan(label(dataset, "dr"))
    yield "DR or not, accuracy on the published-style subset", proportion(right[counted])


def _healthy(screened: ScreenedSet, rules: Rules) -> Estimates:
    well = screened.select(healthy(screened.dataset))
    if len(well.dataset):
        yield "Healthy, eyes", Estimate(value=len(well.dataset))
        for result in (Result.REFER, Result.CHECK, Result.UNGRADABLE):
            yield f"Healthy, called {result}", proportion(well.results == result)
        yield "Healthy, called urgent", proportion(well.urgent)
        for name in FINDINGS:
            flagged = well.probabilities[:, OUTPUTS.index(name)] >= rules.threshold(name)
            yield f"Healthy, flagged for {name}", proportion(flagged)


def _quality(screened: ScreenedSet) -> Estimates:
    gradable, results = label(screened.dataset, GRADABLE), screened.results
    turned_away = np.isin(results, [Result.UNGRADABLE, Result.NOT_FUNDUS])
    yield "Good photographs turned away", proportion(turned_away[gradable == 1])
    yield "Poor photographs called routine", proportion(results[gradable == 0] == Result.ROUTINE)
