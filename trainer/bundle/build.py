"""Make the three bundled models: calibrated and thresholded on `val`, measured on `test`."""

from collections.abc import Generator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from fundusdesk.models.card import FINDINGS, GRADABLE, Card, Familiarity, Figure, title_of
from fundusdesk.models.catalogue import BUNDLED_MODELS, DEFAULT_MODEL, SUFFIX
from fundusdesk.models.model_file import ModelFile, Tensors, save_model
from fundusdesk.models.network import Network
from fundusdesk.models.probabilities import Floats
from fundusdesk.progress import Notice, Progress
from fundusdesk.screening.encoders import choose_device, encoders_of
from fundusdesk.screening.screener import feature_distance
from fundusdesk.workers import Device
from fundusdesk_trainer.bundle.refit import auroc_within_sources, refit_findings
from fundusdesk_trainer.bundle.steadiness import steadiness
from fundusdesk_trainer.bundle.warm_start import warm_network
from fundusdesk_trainer.data.dataset import Dataset, load_dataset
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.splits import SPLITS, make_splits
from fundusdesk_trainer.data.tasks import Task, has_published_label
from fundusdesk_trainer.evaluation.evaluate import evaluate_model
from fundusdesk_trainer.evaluation.metrics import as_figure, card_figures, measure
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
_METHOD = (
    "From the warm start, which was trained outside FundusDesk on the pool's train split. "
    "Findings other than DR were refitted there where its val split gained. Calibration and "
    "thresholds are from val, and the figures from test."
)
# False alarms add up over two eyes and referrals: more would flag over 15% of healthy patients.
_HEALTHY_CHECKED = 0.04
_FUSION_SHARES = (0.5, 0.6, 0.7, 0.8)
_UNUSUAL, _FOREIGN = 2.1, 2.3  # times the median distance on val


def build_bundle(
    pool: Path, warm_start: Path, out: Path, device: Device
) -> Generator[Progress | Notice, None, list[ModelFile]]:
    dataset = yield from load_dataset([SourceSpec(path=pool)], Task(kind="findings"))
    given = [sample.split for sample in dataset.samples]
    splits = make_splits(dataset.labels.names(), dataset.groups, given, (0.7, 0.15, 0.15), 0)
    train, val, test = (dataset.select(splits == name) for name in SPLITS)
    fingerprints = Lineage.of([]).with_run(dataset, splits).tensors()

    models = []
    members: list[tuple[Network, Features]] = []
    for name in BUNDLED_MODELS:  # the fusion comes last
        extras = dict(fingerprints)
        if "+" in name:
            on_val = np.hstack([features for _, features in members])
            fusions = [
                _fusion(name, warm_start, [n for n, _ in members], s) for s in _FUSION_SHARES
            ]
            card, network = max(fusions, key=lambda pair: _merit(_logits(pair[1], on_val), val))
        else:
            card, network = warm_network(name, warm_start)
            with TemporaryDirectory() as scratch:  # features come from the weights as stored
                encoders = encoders_of(save_model(Path(scratch, name), card, network, {}))
                on_train = yield from pooled_features(encoders, train.files, choose_device(device))
                on_val = yield from pooled_features(encoders, val.files, choose_device(device))
            warm = _merit(_logits(network, on_val), val)
            refitted = refit_findings(network.head.output_layers()[0], train, on_train, val, on_val)
            yield Notice(
                f"{name}: the warm start scores {warm:.4f}; refitted {', '.join(refitted)}"
            )
            members.append((network, on_val))
            if name == DEFAULT_MODEL:
                tensors, limits = _familiarity(on_train, on_val)
                extras |= tensors
                card = card.model_copy(update={"familiarity": limits})
        logits = _logits(network, on_val)
        yield Notice(f"{name}: scores {_merit(logits, val):.4f} on val")
        card = _described(calibrate(card, logits, val.labels.targets, _HEALTHY_CHECKED), train)
        model = save_model(out / f"{name}{SUFFIX}", card, network, extras)
        figures = yield from _measured(model, test, device)
        card = card.model_copy(update={"figures": tuple(figures)})
        models.append(save_model(model.path, card, network, extras))
    return models


def _fusion(
    name: str, warm_start: Path, members: list[Network], share: float
) -> tuple[Card, Network]:
    card, network = warm_network(name, warm_start, (share, round(1 - share, 2)))
    for layer, member in zip(network.head.output_layers(), members, strict=True):
        layer.load_state_dict(member.head.output_layers()[0].state_dict())
    return card, network


def _measured(
    model: ModelFile, test: Dataset, device: Device
) -> Generator[Progress | Notice, None, list[Figure]]:
    """By screening, so that the figures are those of the product and not only of the network."""
    done = yield from evaluate_model(model, test, 0, set(), device)
    figures = card_figures(done.evaluation.metrics, "test") + done.evaluation.by_result
    samples = done.predictions.dataset.samples
    published = np.array([has_published_label(sample, Task()) for sample in samples])
    accuracy = measure(done.predictions.select(published), in_full=False).outputs["dr"].accuracy
    figures += (
        [as_figure("DR or not, accuracy", accuracy, "test, published-style subset")]
        if accuracy
        else []
    )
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
            "method": _METHOD,
            "data": train.credits(),
            "terms": TERMS,
            "limits": (*LIMITS, *experimental),
        }
    )
