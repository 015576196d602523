"""The release check: fail if a bundled model does worse on real photographs than was recorded.

Of data that marks a `val` split, only that split is used.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fundusdesk.analysis.verdict import Result
from fundusdesk.commands.console import showing_progress
from fundusdesk.errors import UserError
from fundusdesk.models.card import GRADABLE, RIGHT_EYE
from fundusdesk.models.catalogue import BUNDLED_MODELS, find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.progress import finish
from fundusdesk.saving import save_bytes
from fundusdesk_trainer.data.dataset import Dataset, load_dataset
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Task
from fundusdesk_trainer.evaluation.evaluate import Evaluation, evaluate_model, unseen_part

RECORDED = Path(__file__).with_name("model_figures.json")

Figures = dict[str, float]
"""By "source: figure". But for the count of photographs, higher is better."""

_COUNT = "photographs"
_AUROC_SLACK, _SHARE_SLACK = 0.005, 0.02
_GRADED = (Result.ROUTINE, Result.CHECK, Result.REFER)
_TASK = Task(kind="findings")


def measure(model: ModelFile, datasets: Sequence[Dataset]) -> Figures:
    figures = {}
    with showing_progress() as listen:
        for dataset in datasets:
            split = "val" if any(sample.split == "val" for sample in dataset.samples) else ""
            unseen, left_out = unseen_part(_for_outputs(model, dataset), [model], split)
            for source in sorted(set(unseen.sources.tolist())):
                part = unseen.select(unseen.sources == source)
                done = finish(evaluate_model(model, part, left_out, _TASK.healthy_classes), listen)
                for name, value in _figures(model, done.evaluation):
                    figures[f"{source}: {name}"] = round(value, 4)
    return figures


def _for_outputs(model: ModelFile, dataset: Dataset) -> Dataset:
    """Any other label would count as a disease, even "good" in a set about quality."""
    labels = dataset.labels
    kept = [name for name in labels.outputs if name in model.card.output_names]
    targets = labels.targets[:, [labels.outputs.index(name) for name in kept]]
    return replace(dataset, labels=replace(labels, outputs=kept, targets=targets))


def _figures(model: ModelFile, evaluation: Evaluation) -> Iterator[tuple[str, float]]:
    total, outputs = sum(evaluation.results.values()), evaluation.metrics.outputs
    yield _COUNT, total
    if evaluation.caught:
        yield "diseased eyes not called routine", evaluation.caught.value
    if evaluation.healthy_flagged and outputs.keys() - {GRADABLE, RIGHT_EYE}:
        yield "healthy eyes not flagged", 1 - evaluation.healthy_flagged.value
    # Both of those would gain by turning photographs away, which is right only for poor ones.
    if GRADABLE not in outputs or outputs[GRADABLE].positives == outputs[GRADABLE].photographs:
        yield "graded", sum(evaluation.results.get(result, 0) for result in _GRADED) / total
    for name in filter(outputs.__contains__, model.card.output_names):
        for figure in ("auroc", "sensitivity", "specificity"):
            if estimate := getattr(outputs[name], figure):
                yield f"{name} {figure}", estimate.value


def objections(recorded: Figures, now: Figures) -> Iterator[str]:
    for name in sorted(recorded.keys() | now.keys()):
        slack = _AUROC_SLACK if name.endswith("auroc") else _SHARE_SLACK
        if name not in now:
            yield f"{name} was not measured"
        elif name not in recorded:
            yield f"{name} is {now[name]:g}, and has no record yet"
        elif name.endswith(_COUNT) and now[name] != recorded[name]:
            yield f"{name} are {now[name]:g}, but the record is of {recorded[name]:g}"
        elif now[name] < recorded[name] - slack:
            yield f"{name} FELL from {recorded[name]:g} to {now[name]:g}"


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="Folders or label files.")
    parser.add_argument("--model", action="append", choices=BUNDLED_MODELS, help="Only this one.")
    parser.add_argument("--record", action="store_true", help="Accept today's figures.")
    options = parser.parse_args(arguments)
    with showing_progress() as listen:
        specs = [SourceSpec(path=path.resolve()) for path in options.data]
        datasets = [finish(load_dataset([spec], _TASK), listen) for spec in specs]
    recorded, failed = json.loads(RECORDED.read_bytes()), False
    for name in options.model or BUNDLED_MODELS:
        model = find_model(name)
        now = measure(model, datasets)
        found = list(objections(recorded.get(name, {}), now))
        for objection in found:
            print(f"{name}, {objection}")
        print(f"{name}: {len(found)} objections to {len(now)} figures.")
        for output in model.card.output_names:
            if not any(f": {output} " in figure for figure in now):
                print(f"{name}: no source has labels for {output}.")
        failed |= bool(found)
        if options.record:
            recorded[name] = now
            save_bytes(RECORDED, json.dumps(recorded, indent=1).encode() + b"\n")
    return int(failed and not options.record)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except UserError as error:
        sys.exit(str(error))
