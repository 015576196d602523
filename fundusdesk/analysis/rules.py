"""Which outputs a screening has, which model gives each, and the thresholds that apply."""

from collections.abc import Mapping
from dataclasses import dataclass

from fundusdesk.models.card import DR_LEVELS, GRADABLE, RIGHT_EYE, Card, Output
from fundusdesk.models.catalogue import DEFAULT_MODEL, find_model
from fundusdesk.models.model_file import ModelFile

_EVEN_ODDS = 0.5


@dataclass(frozen=True)
class Rules:
    outputs: Mapping[str, Output]
    findings: tuple[str, ...]
    """The outputs that call for attention when they reach their thresholds."""
    classes: tuple[str, ...] = ()
    """Outputs that exclude each other. The likeliest calls for attention, unless it is healthy."""

    @classmethod
    def of(cls, card: Card) -> "Rules":
        """For one model by itself."""
        outputs = {output.name: output for output in card.outputs}
        if card.activation == "softmax":
            return cls(outputs, (), tuple(card.findings))
        return cls(outputs, tuple(card.findings))

    def threshold(self, name: str) -> float:
        threshold = self.outputs[name].threshold
        return _EVEN_ODDS if threshold is None else threshold

    def confident(self, name: str) -> float:
        """The probability at which a finding that needs an eye doctor is referred."""
        confident = self.outputs[name].confident
        return max(self.threshold(name), _EVEN_ODDS if confident is None else confident)


def own_outputs(card: Card, default: Card) -> list[str]:
    """Those that are taken from a model. All others come from the default one, so that choosing
    a model silences nothing. An experimental output never replaces a trusted one."""
    trusted = {output.name for output in default.outputs if not output.experimental}
    passed_over = {o.name for o in card.outputs if o.experimental and o.name in trusted}
    if "referable" in passed_over:  # the grades must come from one model to agree
        passed_over |= set(DR_LEVELS)
    if card.preprocessing.crop == "disc":  # it sees a ninth of the photograph
        passed_over |= {*DR_LEVELS, GRADABLE, RIGHT_EYE}
    return [name for name in card.output_names if name not in passed_over]


def rules_for(
    model: ModelFile, referral_threshold: float | None = None, default: Card | None = None
) -> Rules:
    """`referral_threshold` is a clinic's own, and `default` replaces the installed default card."""
    default = default or find_model(DEFAULT_MODEL).card
    usual, own = Rules.of(default), Rules.of(model.card)
    taken = own_outputs(model.card, default)
    outputs = {**usual.outputs, **{name: own.outputs[name] for name in taken}}
    if referral_threshold is not None:
        changed = {"threshold": referral_threshold}
        outputs["referable"] = outputs["referable"].model_copy(update=changed)
    findings = (
        *(name for name in usual.findings if name not in taken),
        *(name for name in own.findings if name in taken),
    )
    return Rules(outputs, findings, tuple(name for name in own.classes if name in taken))
