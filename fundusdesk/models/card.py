"""The card: everything about a model but its weights."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT_VERSION = 2
"""The newest that can be read. Version 2 is a fusion that names its members."""
MIN_TRUSTED_AUROC = 0.85

DR_LEVELS = ("dr", "referable", "severe", "proliferative")
"""The outputs for ICDR grade 1 or worse, 2 or worse, 3 or worse, and 4."""
ACUTE_FINDINGS = ("occlusion", "detachment", "disc_swelling")
"""Urgent when the model is confident of them."""
REFERRED_FINDINGS = ("oedema", *ACUTE_FINDINGS)
"""Those for which an eye doctor must see the eye."""
FINDINGS = (
    *("glaucoma", "cataract", "amd", "hypertension", "myopia", "other"),
    *REFERRED_FINDINGS,
    "macular",
)
GRADABLE = "gradable"
RIGHT_EYE = "right_eye"
RESERVED_NAMES = (*DR_LEVELS[1:], GRADABLE, RIGHT_EYE)
"""No class may be called so."""

Crop = Literal["field", "frame", "disc"]
"""The field on a black square, the whole frame squashed to one, or the optic disc."""

_TITLES = {
    "dr": "Any DR",
    "referable": "Referable DR",
    "severe": "Severe DR",
    "proliferative": "Proliferative DR",
    "amd": "AMD",
    "hypertension": "Hypertensive retinopathy",
    "myopia": "Pathological myopia",
    "other": "Other disease",
    "oedema": "Macular oedema",
    "occlusion": "Vessel occlusion",
    "detachment": "Retinal detachment",
    "disc_swelling": "Disc swelling",
    "macular": "Macular disease",
}


def title_of(output: str) -> str:
    """An output's name as staff read it."""
    words = ["DR" if word == "dr" else word for word in output.split("_")]
    spaced = " ".join(words)
    return _TITLES.get(output, spaced[:1].upper() + spaced[1:])


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Architecture(_Part):
    encoders: tuple[str, ...] = Field(min_length=1)
    """timm names."""
    widths: tuple[int, ...]
    """Channels in each encoder's last feature map."""
    head: Literal["linear", "dense", "branch"] = "linear"
    """One linear layer, the head of the DR paper, or that of the multi-disease paper."""
    fusion: Literal["feature", "logit", "hybrid"] = "feature"
    fusion_width: int | None = None
    """What a dense head projects joined features to. Half their width if not given."""
    member_weights: tuple[float, ...] | None = None
    """Each member's share in logit fusion. Equal if not given."""
    dropout: float | None = None
    """Replaces the head's published rates."""

    @model_validator(mode="after")
    def _one_of_each_per_encoder(self) -> Self:
        if {len(self.widths), len(self.member_weights or self.widths)} != {len(self.encoders)}:
            raise ValueError("widths and member weights must match the encoders")
        # timm reads `hf-hub:` and `local-dir:` names as places to load from.
        if any(":" in name or "/" in name for name in self.encoders):
            raise ValueError("encoders must be plain timm names")
        return self


class Preprocessing(_Part):
    size: int = Field(448, ge=32, le=2048)
    crop: Crop = "field"
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)


class Output(_Part):
    name: str
    scale: float = 1.0
    shift: float = 0.0
    """Calibration: the activation is applied to `scale * logit + shift`."""
    threshold: float | None = Field(None, ge=0, le=1)
    confident: float | None = Field(None, ge=0, le=1)
    """For REFERRED_FINDINGS: from `threshold` up to this they ask for a check, and then refer."""
    val_auroc: float | None = None
    signs: dict[str, float] = {}
    """What each measure of the outlines adds to the logit. Its thresholds are for the sum."""
    healthy: bool = False
    """A class that the user named as needing no attention."""

    def __hash__(self) -> int:
        return hash(self.name)  # `signs` has none

    @property
    def experimental(self) -> bool:
        return self.val_auroc is not None and self.val_auroc < MIN_TRUSTED_AUROC


class DataSource(_Part):
    name: str
    photographs: int
    credit: str = ""
    terms: str = ""


class Figure(_Part):
    """One measured figure, with its 95% interval where it has one."""

    name: str
    value: float
    low: float | None = None
    high: float | None = None
    data: str = ""
    """What it was measured on."""

    @property
    def text(self) -> str:
        interval = "" if self.low is None else f" ({self.low:.3f} to {self.high:.3f})"
        return f"{self.value:.3f}{interval}"


class Card(_Part):
    format_version: int = 1
    name: str
    description: str = ""
    architecture: Architecture
    preprocessing: Preprocessing = Preprocessing()
    activation: Literal["sigmoid", "softmax"] = "sigmoid"
    outputs: tuple[Output, ...] = Field(min_length=1)
    refers_like: tuple[str, ...] = ()
    """Digests of replaced models whose referral thresholds suit it too, oldest first."""
    method: str = ""
    """How the weights were made."""
    data: tuple[DataSource, ...] = ()
    terms: str = ""
    audit_failures: tuple[str, ...] = ()
    figures: tuple[Figure, ...] = ()
    limits: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _distinct_outputs(self) -> Self:
        if len(set(self.output_names)) < len(self.outputs):
            raise ValueError("two outputs have the same name")
        if self.activation == "softmax" and set(RESERVED_NAMES) & set(self.output_names):
            raise ValueError("a class has the name of one of screening's own outputs")
        return self

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def findings(self) -> list[str]:
        """The outputs that can ask for a check. Any DR is one where the model gives no grade."""
        graded = DR_LEVELS if "referable" in self.output_names else ()
        return [name for name in self.output_names if name not in (*graded, GRADABLE, RIGHT_EYE)]

    @property
    def headline(self) -> str:
        """The one figure to show beside its name."""
        referable = (f for f in self.figures if f.name == f"{title_of('referable')}, AUROC")
        figure = next(referable, next(iter(self.figures), None))
        return f"{figure.name} {figure.value:.3f}" if figure else "not measured"

    def about(self) -> list[str]:
        """Everything but the figures, as paragraphs."""
        outputs = [
            title_of(output.name)
            + ("" if output.threshold is None else f" at {output.threshold:.2f}")
            + (" (experimental)" if output.experimental else "")
            for output in self.outputs
        ]
        data = [
            f"Learned from {source.photographs:,} photographs of {source.credit or source.name}"
            + (f" (terms: {source.terms})." if source.terms else ".")
            for source in self.data
        ]
        paragraphs = [
            f"{self.name}: {self.description}",
            self.method,
            f"Outputs and thresholds: {'; '.join(outputs)}.",
            *data,
            self.terms,
            *(f"Its data failed the audit: {failure}." for failure in self.audit_failures),
            *(f"Limit: {limit}" for limit in self.limits),
        ]
        return list(filter(None, paragraphs))
