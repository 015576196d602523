"""Make the three bundled models: calibrated and thresholded on `val`, measured on `test`."""

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fundusdesk.models.card import (
    FINDINGS,
    GRADABLE,
    Architecture,
    Card,
    Figure,
    title_of,
)
from fundusdesk.models.catalogue import BUNDLED_MODELS, DEFAULT_MODEL, SUFFIX
from fundusdesk.models.model_file import ModelFile, Tensors, save_model
from fundusdesk.models.network import Network
from fundusdesk.models.probabilities import Floats, calibrated_logits, probabilities_of
from fundusdesk.models.runners.devices import choose_device
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.runners.graph import export_weightless_graph, weightless_graph_path
from fundusdesk.progress import Notice, Progress
from fundusdesk.saving import save_bytes
from fundusdesk.workers import Device
from fundusdesk_trainer.bundle.damage_lesson import damaged_features, discount_damage
from fundusdesk_trainer.bundle.disc_lesson import teach_glaucoma
from fundusdesk_trainer.bundle.familiarity import fit_familiarity
from fundusdesk_trainer.bundle.refit import auroc_within_sources, refit_findings
from fundusdesk_trainer.bundle.starts import Starts
from fundusdesk_trainer.bundle.steadiness import steadiness
from fundusdesk_trainer.bundle.succession import refer_alike
from fundusdesk_trainer.data.dataset import Dataset, load_dataset
from fundusdesk_trainer.data.lineage import Lineage
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.splits import SPLITS, make_splits
from fundusdesk_trainer.data.tasks import Task, has_published_label
from fundusdesk_trainer.evaluation.evaluate import evaluate_model
from fundusdesk_trainer.evaluation.metrics import as_figure, card_figures
from fundusdesk_trainer.evaluation.statistics import proportion
from fundusdesk_trainer.features import Features, head_logits, model_logits, pooled_features
from fundusdesk_trainer.training.calibration import calibrate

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
_TAUGHT = "Its glaucoma output learned from models of the optic disc that FundusDesk trained."
_FINISHING = (
    "Findings other than DR were refitted on the pool where its val split gained. Calibration and "
    "thresholds are from val, and the figures from test."
)
# False alarms add up over two eyes and referrals: at most 15% of healthy patients may be flagged.
_HEALTHY_CHECKED = 0.05
_ROUNDING = 2e-4  # stored weights are float16, and an equal model must still get new thresholds
_DAMAGED_EVERY = 4
_FUSION_SHARES = (0.5, 0.6, 0.7, 0.8)


@dataclass(frozen=True)
class _Pool:
    train: Dataset
    val: Dataset
    test: Dataset
    device: Device

    def features(self, model: ModelFile, part: Dataset) -> Generator[Progress, None, Features]:
        return pooled_features(encoders_of(model), part.files, choose_device(self.device))

    def logits(self, model: ModelFile, part: Dataset) -> Generator[Progress, None, Floats]:
        return model_logits(model, part.files, choose_device(self.device))


@dataclass(frozen=True)
class _Candidate:
    card: Card
    network: Network
    on_val: Features
    extras: Tensors

    @property
    def val_logits(self) -> Floats:
        return head_logits(self.network.head, self.on_val)


def build_bundle(
    folder: Path, starts: Starts, disc_teachers: Sequence[ModelFile], out: Path, device: Device
) -> Generator[Progress | Notice, None, None]:
    """A model in `out` is replaced only by one that is at least as good on `val`."""
    dataset = yield from load_dataset([SourceSpec(path=folder)], Task(kind="findings"))
    given = [sample.split for sample in dataset.samples]
    splits = make_splits(dataset.labels.names(), dataset.groups, given, (0.7, 0.15, 0.15), 0)
    train, val, test = (dataset.select(splits == name) for name in SPLITS)
    pool = _Pool(train, val, test, device)
    fingerprints = Lineage.of([]).with_run(dataset, splits).tensors()
    opinions = []
    for teacher in disc_teachers:
        theirs = yield from pool.logits(teacher, train)
        opinions.append(calibrated_logits(teacher.card, theirs)[:, 0])

    for name in BUNDLED_MODELS:  # the fusion comes last, and joins whichever members are kept
        if name in starts:
            candidate = yield from _single(*starts[name], opinions, pool)
        else:
            candidate = yield from _best_fusion(name, out, pool)
        yield from _keep_if_better(candidate, out / f"{name}{SUFFIX}", fingerprints, pool)
        if name in starts:
            (source,) = encoders_of(ModelFile.open(out / f"{name}{SUFFIX}"))
            save_bytes(weightless_graph_path(source, out), export_weightless_graph(source))


def _single(
    card: Card, network: Network, disc_opinions: list[Floats], pool: _Pool
) -> Generator[Progress | Notice, None, _Candidate]:
    with TemporaryDirectory() as scratch:  # features come from the weights as stored
        stored = save_model(Path(scratch, card.name), card, network, {})
        on_train = yield from pool.features(stored, pool.train)
        on_val = yield from pool.features(stored, pool.val)
        if card.name == DEFAULT_MODEL:
            paths = [sample.path for sample in pool.train.samples[::_DAMAGED_EVERY]]
            (encoder,) = encoders_of(stored)
            damaged = yield from damaged_features(encoder, paths, choose_device(pool.device))
    before = _merit(head_logits(network.head, on_val), pool.val)
    layer, method = network.head.output_layers()[0], [card.method]
    refitted = refit_findings(layer, pool.train, on_train, pool.val, on_val)
    yield Notice(f"{card.name} starts at {before:.4f} on val. Refitted: {', '.join(refitted)}.")
    if disc_opinions and teach_glaucoma(
        layer, np.mean(disc_opinions, axis=0), on_train, pool.val, on_val
    ):
        yield Notice(f"{card.name} gained from the disc teachers.")
        method.append(_TAUGHT)
    extras: Tensors = {}
    limits = None
    if card.name == DEFAULT_MODEL:
        discount_damage(layer, card.output_names, on_train, on_train[::_DAMAGED_EVERY], damaged)
        # A damaged retina is still a retina, and may still show disease.
        extras, limits = fit_familiarity(np.vstack([on_train, damaged]), on_val)
    changes = {"method": " ".join([*method, _FINISHING]), "familiarity": limits}
    return _Candidate(card.model_copy(update=changes), network, on_val, extras)


def _best_fusion(name: str, out: Path, pool: _Pool) -> Generator[Progress, None, _Candidate]:
    members = [ModelFile.open(out / f"{member}{SUFFIX}") for member in name.split("+")]
    parts = []
    for member in members:
        parts.append((yield from pool.features(member, pool.val)))
    fusions = (
        _Candidate(*_fusion(name, members, share), np.hstack(parts), {}) for share in _FUSION_SHARES
    )
    return max(fusions, key=lambda fusion: _merit(fusion.val_logits, pool.val))


def _keep_if_better(
    candidate: _Candidate, path: Path, fingerprints: Tensors, pool: _Pool
) -> Generator[Progress | Notice, None, None]:
    logits, val = candidate.val_logits, pool.val
    merit = _merit(logits, val)
    refers_like: tuple[str, ...] = ()
    card = _described(
        calibrate(candidate.card, logits, val.labels.targets, _HEALTHY_CHECKED), pool.train
    )
    if path.exists():
        current = ModelFile.open(path)
        theirs = yield from pool.logits(current, val)
        if merit < (to_beat := _merit(theirs, val)) - _ROUNDING:
            yield Notice(f"Kept {path}: it scores {to_beat:.4f} on val, the new one {merit:.4f}.")
            return
        if refer_alike(_referable(card, logits), _referable(current.card, theirs)):
            refers_like = current.referral_digests
        else:
            yield Notice(f"Clinics' own thresholds for {card.name} will lapse.")
    card = card.model_copy(update={"refers_like": refers_like})
    save = partial(
        save_model, path, network=candidate.network, extras=fingerprints | candidate.extras
    )
    figures = yield from _measured(save(card), pool.test, pool.device)
    save(card.model_copy(update={"figures": tuple(figures)}))
    yield Notice(f"Saved {path}: it scores {merit:.4f} on val.")


def _referable(card: Card, logits: Floats) -> Floats:
    return probabilities_of(card, logits)[:, card.output_names.index("referable")]


def _fusion(name: str, members: list[ModelFile], share: float) -> tuple[Card, Network]:
    cards = [member.card for member in members]
    architecture = Architecture(
        encoders=tuple(card.architecture.encoders[0] for card in cards),
        widths=tuple(card.architecture.widths[0] for card in cards),
        fusion="logit",
        member_weights=(share, round(1 - share, 2)),
    )
    sentences = (part for card in cards for part in re.split(r"(?<=\.) ", card.method))
    method = " ".join(dict.fromkeys(sentences))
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


def _merit(logits: Floats, dataset: Dataset) -> float:
    """Mean AUROC within sources, with referable DR counting as much as all the findings."""
    names = dataset.labels.outputs
    referable, *findings = (
        auroc_within_sources(logits[:, names.index(name)], dataset, names.index(name))
        for name in ("referable", *FINDINGS)
    )
    return (referable + float(np.mean(findings))) / 2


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
