"""Make the three bundled models: calibrated and thresholded on `val`, measured on `test`."""

from collections.abc import Generator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from fundusdesk.models.card import (
    FINDINGS,
    GRADABLE,
    Architecture,
    Card,
    Familiarity,
    Figure,
    title_of,
)
from fundusdesk.models.catalogue import BUNDLED_MODELS, DEFAULT_MODEL, SUFFIX
from fundusdesk.models.model_file import ModelFile, Tensors, save_model
from fundusdesk.models.network import Network
from fundusdesk.models.probabilities import Floats
from fundusdesk.progress import Notice, Progress
from fundusdesk.screening.encoders import choose_device, encoders_of
from fundusdesk.screening.screener import feature_distance
from fundusdesk.workers import Device
from fundusdesk_trainer.bundle.refit import auroc_within_sources, refit_findings
from fundusdesk_trainer.bundle.starts import Starts
from fundusdesk_trainer.bundle.steadiness import steadiness
from fundusdesk_trainer.data.dataset import Dataset, load_dataset
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.splits import SPLITS, make_splits
from fundusdesk_trainer.data.tasks import Task, has_published_label
from fundusdesk_trainer.evaluation.evaluate import evaluate_model
from fundusdesk_trainer.evaluation.metrics import as_figure, card_figures
from fundusdesk_trainer.evaluation.statistics import proportion
from fundusdesk_trainer.features import Features, pooled_features
from fundusdesk_trainer.training.calibration import calibrate
from fundusdesk_trainer.training.lineage import Lineage

TERMS = "For research and non-commercial use, as the data that it learned from requires."
LIMITS = (
    "Macular oedema is not assessed.",
    "Colour photographs of about 45 degrees only: no ultra-widefield, red-free or OCT.",
    "Findings other than DR and glaucoma were learned from one source, ODIR.",
    "Probabilities are calibrated to the pool, where disease is commoner than in most clinics.",
)
_DESCRIPTIONS = {
    "eff": "EfficientNet-B0. Fast, and as accurate on DR as the fusion.",
    "den": "DenseNet121. A second opinion.",
    "eff+den": "Logit fusion of EfficientNet-B0 and DenseNet121.",
}
_FINISHING = (
    "Findings other than DR were refitted there where its val split gained. Calibration and "
    "thresholds are from val, and the figures from test."
)
# False alarms add up over two eyes and referrals: more would flag over 15% of healthy patients.
_HEALTHY_CHECKED = 0.04
_ROUNDING = 2e-4  # stored weights are float16, and an equal model must still get new thresholds
_FUSION_SHARES = (0.5, 0.6, 0.7, 0.8)
_UNUSUAL, _FOREIGN = 2.1, 2.3  # times the median distance on val


def build_bundle(
    pool: Path, starts: Starts, out: Path, device: Device
) -> Generator[Progress | Notice, None, None]:
    """A model in `out` is replaced only by one that is at least as good on `val`."""
    dataset = yield from load_dataset([SourceSpec(path=pool)], Task(kind="findings"))
    given = [sample.split for sample in dataset.samples]
    splits = make_splits(dataset.labels.names(), dataset.groups, given, (0.7, 0.15, 0.15), 0)
    train, val, test = (dataset.select(splits == name) for name in SPLITS)
    fingerprints = Lineage.of([]).with_run(dataset, splits).tensors()

    def features(model: ModelFile, part: Dataset) -> Generator[Progress, None, Features]:
        return pooled_features(encoders_of(model), part.files, choose_device(device))

    for name in BUNDLED_MODELS:  # the fusion comes last, and joins whichever members are kept
        path, extras = out / f"{name}{SUFFIX}", dict(fingerprints)
        if name in starts:
            card, network = starts[name]
            with TemporaryDirectory() as scratch:  # features come from the weights as stored
                stored = save_model(Path(scratch, name), card, network, {})
                on_train = yield from features(stored, train)
                on_val = yield from features(stored, val)
            before = _merit(_logits(network, on_val), val)
            refitted = refit_findings(network.head.output_layers()[0], train, on_train, val, on_val)
            yield Notice(f"{name} starts at {before:.4f} on val. Refitted: {', '.join(refitted)}.")
            changes: dict[str, object] = {"method": f"{card.method} {_FINISHING}"}
            if name == DEFAULT_MODEL:
                tensors, changes["familiarity"] = _familiarity(on_train, on_val)
                extras |= tensors
            card = card.model_copy(update=changes)
        else:
            members = [ModelFile.open(out / f"{member}{SUFFIX}") for member in name.split("+")]
            on_val = np.hstack(
                [(yield from features(members[0], val)), (yield from features(members[1], val))]
            )
            fusions = [_fusion(name, members, share) for share in _FUSION_SHARES]
            card, network = max(fusions, key=lambda pair: _merit(_logits(pair[1], on_val), val))
        logits = _logits(network, on_val)
        merit, current = _merit(logits, val), ModelFile.open(path) if path.exists() else None
        if current:
            to_beat = _merit(_logits(current.network(), (yield from features(current, val))), val)
            if merit < to_beat - _ROUNDING:
                yield Notice(
                    f"Kept {path}: it scores {to_beat:.4f} on val, the new one {merit:.4f}."
                )
                continue
        card = _described(calibrate(card, logits, val.labels.targets, _HEALTHY_CHECKED), train)
        figures = yield from _measured(save_model(path, card, network, extras), test, device)
        save_model(path, card.model_copy(update={"figures": tuple(figures)}), network, extras)
        yield Notice(f"Saved {path}: it scores {merit:.4f} on val.")


def _fusion(name: str, members: list[ModelFile], share: float) -> tuple[Card, Network]:
    cards = [member.card for member in members]
    architecture = Architecture(
        encoders=tuple(card.architecture.encoders[0] for card in cards),
        widths=tuple(card.architecture.widths[0] for card in cards),
        fusion="logit",
        member_weights=(share, round(1 - share, 2)),
    )
    method = " ".join(dict.fromkeys(card.method for card in cards))
    card = cards[0].model_copy(
        update={"name": name, "architecture": architecture, "method": method, "familiarity": None}
    )
    network = Network(card, [member.encoder(0) for member in members])
    for layer, member in zip(network.head.output_layers(), members, strict=True):
        layer.load_state_dict(member.head().output_layers()[0].state_dict())
    return card, network.eval()


def _measured(
    model: ModelFile, test: Dataset, device: Device
) -> Generator[Progress | Notice, None, list[Figure]]:
    """By screening, so that the figures are those of the product and not only of the network."""
    done = yield from evaluate_model(model, test, 0, set(), device)
    figures = card_figures(done.evaluation.metrics, "test") + done.evaluation.by_result
    samples = done.predictions.dataset.samples
    published = np.array([has_published_label(sample, Task()) for sample in samples])
    odds, truth = (side[published] for side in done.predictions.column("dr"))
    if accuracy := proportion(((odds >= 0.5) == truth)[~np.isnan(truth)]):
        figures.append(as_figure("DR or not, accuracy", accuracy, "test, published-style subset"))
    if model.card.name == DEFAULT_MODEL:
        paths = [sample.path for sample in test.samples[::3]]
        figures += yield from steadiness(model, paths, device, "a third of test")
    return figures


def _logits(network: Network, features: Features) -> Floats:
    with torch.inference_mode():
        return np.asarray(network.head(torch.tensor(features)))


def _merit(logits: Floats, dataset: Dataset) -> float:
    """Mean AUROC within sources, with referable DR counting as much as all the findings."""
    names = dataset.labels.outputs
    referable, *findings = (
        auroc_within_sources(logits[:, names.index(name)], dataset, names.index(name))
        for name in ("referable", *FINDINGS)
    )
    return (referable + float(np.mean(findings))) / 2


def _familiarity(train: Features, val: Features) -> tuple[Tensors, Familiarity]:
    variances, directions = np.linalg.eigh(np.cov(train.T))
    whitening = (directions / np.sqrt(variances + 1e-3 * variances.mean())).astype(np.float16)
    mean = train.mean(axis=0)
    distances = feature_distance(*(torch.tensor(a).float() for a in (val, mean, whitening)))
    usual = float(distances.median())
    limits = Familiarity(unusual=round(_UNUSUAL * usual, 3), foreign=round(_FOREIGN * usual, 3))
    return {"familiarity.mean": mean, "familiarity.whitening": whitening}, limits


def _described(card: Card, train: Dataset) -> Card:
    weak = [title_of(o.name) for o in card.outputs if o.experimental and o.name != GRADABLE]
    experimental = [f"{name} is experimental, and never changes a result." for name in weak]
    return card.model_copy(
        update={
            "description": _DESCRIPTIONS[card.name],
            "data": train.credits(),
            "terms": TERMS,
            "limits": (*LIMITS, *experimental),
        }
    )
