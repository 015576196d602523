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
from fundusdesk.screening.encoders import encoders_of
from fundusdesk.screening.screener import feature_distance
from fundusdesk_trainer.bundle.warm_start import warm_network
from fundusdesk_trainer.data.dataset import Dataset, load_dataset
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.splits import make_splits
from fundusdesk_trainer.data.tasks import Task
from fundusdesk_trainer.evaluation.metrics import card_figures, measure
from fundusdesk_trainer.evaluation.predictions import Predictions
from fundusdesk_trainer.evaluation.statistics import auroc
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
    "eff": "EfficientNet-B0. Fast, and as accurate as the fusion.",
    "den": "DenseNet121. A second opinion.",
    "eff+den": "Logit fusion of EfficientNet-B0 and DenseNet121.",
}
_METHOD = (
    "From the warm start, which was trained outside FundusDesk on the pool's train split. "
    "Calibration and thresholds from its val split."
)
# False alarms add up over two eyes and referrals: more would flag over 15% of healthy patients.
_HEALTHY_CHECKED = 0.04
_FUSION_SHARES = (0.5, 0.6, 0.7, 0.8)
_UNUSUAL, _FOREIGN = 2.1, 2.3  # times the median distance on val


def build_bundle(
    pool: Path, warm_start: Path, out: Path, device: str
) -> Generator[Progress | Notice, None, list[ModelFile]]:
    dataset = yield from load_dataset([SourceSpec(path=pool)], Task(kind="findings"))
    given = [sample.split for sample in dataset.samples]
    splits = make_splits(dataset.labels.names(), dataset.groups, given, (0.7, 0.15, 0.15), 0)
    train, val, test = (dataset.select(splits == name) for name in ("train", "val", "test"))
    extras = Lineage.of([]).with_run(dataset, splits).tensors()

    models = []
    for name in BUNDLED_MODELS:
        card, network = warm_network(name, warm_start)
        with TemporaryDirectory() as scratch:  # features come from the weights as they are stored
            encoders = encoders_of(save_model(Path(scratch, name), card, network, {}))
            on_val = yield from pooled_features(encoders, val.files, device)
            on_test = yield from pooled_features(encoders, test.files, device)
            own: Tensors = {}
            if name == DEFAULT_MODEL:
                on_train = yield from pooled_features(encoders, train.files, device)
                own, limits = _familiarity(on_train, on_val)
                card = card.model_copy(update={"familiarity": limits})
        if "+" in name:
            options = [warm_network(name, warm_start, (s, round(1 - s, 2))) for s in _FUSION_SHARES]
            card, network = max(options, key=lambda o: _merit(_logits(o[1], on_val), val))
        card = calibrate(card, _logits(network, on_val), val.labels.targets, _HEALTHY_CHECKED)
        metrics = measure(Predictions.from_logits(card, _logits(network, on_test), test))
        card = _described(card, train, card_figures(metrics, "pool test"))
        models.append(save_model(out / f"{name}{SUFFIX}", card, network, extras | own))
        yield Notice(f"{name}: mean AUROC on val {_merit(_logits(network, on_val), val):.4f}")
    return models


def _logits(network: Network, features: Features) -> Floats:
    with torch.inference_mode():
        return np.asarray(network.head(torch.tensor(features)))


def _merit(logits: Floats, dataset: Dataset) -> float:
    """Mean AUROC, with referable DR counting as much as all other findings together."""
    labels = dataset.labels
    scores = {
        name: auroc(logits[:, i], labels.targets[:, i]) or 0.5
        for i, name in enumerate(labels.outputs)
    }
    return (scores["referable"] + float(np.mean([scores[name] for name in FINDINGS]))) / 2


def _familiarity(train: Features, val: Features) -> tuple[Tensors, Familiarity]:
    variances, directions = np.linalg.eigh(np.cov(train.T))
    whitening = (directions / np.sqrt(variances + 1e-3 * variances.mean())).astype(np.float16)
    mean = train.mean(axis=0)
    distances = feature_distance(*(torch.tensor(a).float() for a in (val, mean, whitening)))
    usual = float(distances.median())
    limits = Familiarity(unusual=round(_UNUSUAL * usual, 3), foreign=round(_FOREIGN * usual, 3))
    return {"familiarity.mean": mean, "familiarity.whitening": whitening}, limits


def _described(card: Card, train: Dataset, figures: list[Figure]) -> Card:
    weak = [title_of(o.name) for o in card.outputs if o.experimental and o.name != GRADABLE]
    experimental = [f"{name} is experimental, and never changes a result." for name in weak]
    return card.model_copy(
        update={
            "description": _DESCRIPTIONS[card.name],
            "method": _METHOD,
            "data": train.credits(),
            "terms": TERMS,
            "figures": tuple(figures),
            "limits": (*LIMITS, *experimental),
        }
    )
