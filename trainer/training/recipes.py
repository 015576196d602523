"""Recipes: every setting of a training, as data."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fundusdesk.errors import UserError
from fundusdesk.models.card import Crop, Preprocessing


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Augmentation(_Settings):
    """Ranges are symmetric, and chances are for each photograph."""

    mirror: bool = False
    flip: bool = False
    degrees: float = Field(0, ge=0, le=180)
    zoom_out: float = Field(1, gt=0, le=1)
    zoom_in: float = Field(1, ge=1)
    shift: float = Field(0, ge=0, le=0.5)
    stretch: float = Field(0, ge=0, le=0.5)
    brightness: float = Field(0, ge=0, le=1)
    contrast: float = Field(0, ge=0, le=1)
    gamma: float = Field(0, ge=0, le=1)
    colour: float = Field(0, ge=0, le=1)
    tint: float = Field(0, ge=0, le=1)
    """A gamma for each channel."""
    saturation: float = Field(0, ge=0, le=1)
    shading: float = Field(0, ge=0, le=1)
    haze: float = Field(0, ge=0, le=1)
    sharpness: float = Field(0, ge=0, le=1)
    auto_exposure: bool = False
    """Dim a picture that the other changes would burn out."""
    noise: float = Field(0, ge=0, le=1)
    bands_chance: float = Field(0, ge=0, le=1)
    low_resolution_chance: float = Field(0, ge=0, le=1)
    narrow_chance: float = Field(0, ge=0, le=1)
    """Of a field of 30 to 40 degrees."""
    dust_chance: float = Field(0, ge=0, le=1)
    damage_chance: float = Field(0, ge=0, le=1)
    """Of being spoiled past grading, to teach `gradable`."""

    @property
    def picks_pictures(self) -> bool:
        """Whether some changes are made only to drawn pictures, so that each step differs."""
        return bool(self.low_resolution_chance or self.dust_chance or self.damage_chance)


class Recipe(_Settings):
    start: Literal["imagenet", "bundled"] | Path = Field("imagenet", union_mode="left_to_right")
    """`bundled`, or a model file, gives the encoders that it has, and ImageNet the rest."""
    cached_features: bool = False
    """Train the head alone, on features that are computed once and so are not augmented."""
    frozen_share: float = Field(0, ge=0, le=1)
    """The lower share of each encoder's layers that does not learn."""
    fixed_statistics: bool = False
    """Batch norm keeps the statistics that it starts with."""

    size: int = Field(224, ge=32, le=2048)
    crop: Crop = "field"
    normalise: bool = True
    """By ImageNet's mean and deviation; otherwise pixels are scaled to 0-1."""
    head: Literal["linear", "dense", "branch"] = "linear"
    fusion: Literal["feature", "logit", "hybrid"] = "feature"
    fusion_width: int | None = Field(None, gt=0)
    member_weights: tuple[float, ...] | None = None
    dropout: float | None = Field(None, ge=0, lt=1)
    drop_path: float = Field(0, ge=0, lt=1)
    initialise: Literal["default", "he", "base_rates"] = "default"

    epochs: int = Field(50, ge=1)
    patience: int = Field(5, ge=1)
    """Epochs without a better validation loss before it stops."""
    keep: Literal["best", "last"] = "best"
    """Which epoch: by validation loss, or the last, where it learns what that loss cannot show."""
    minutes: float | None = Field(None, gt=0)
    """Wall-clock budget. The schedule is fitted to it, or to the epochs if they end sooner."""
    batch_size: int = Field(32, ge=2)
    optimiser: Literal["adam", "adamw"] = "adam"
    learning_rate: float = Field(1e-3, gt=0)
    encoder_rates: dict[str, float] = {}
    """Replaces the rate for encoders whose timm name starts so."""
    weight_decay: float = Field(0, ge=0)
    schedule: Literal["constant", "plateau", "cosine"] = "constant"
    plateau_epochs: int = Field(3, ge=1)
    warm_up_steps: int = Field(0, ge=0)
    clip: float | None = Field(None, gt=0)
    average: float | None = Field(None, gt=0, lt=1)
    """Decay of the weights' moving average."""
    mixed_precision: bool = True
    cuda_graphs: bool = True
    """Replay each step as one graph, where the card and the other settings allow."""
    smoothing: float = Field(0, ge=0, lt=1)
    output_weights: dict[str, float] = {}
    balance: float = Field(0, ge=0, le=1)
    """At 1, every class of every source is drawn equally often."""
    augment: Augmentation = Augmentation()

    teachers: tuple[Path, ...] = ()
    teachers_see: Literal["augmented", "original"] = "augmented"
    """With `original`, each is asked once, through its own crop, for the outputs that it has."""
    temperature: float = Field(2, gt=0)
    teacher_weight: float = Field(4, ge=0)
    label_weight: float = Field(0.15, ge=0)
    """Of the true labels, when there are teachers."""

    val_share: float = Field(0.15, gt=0, lt=1)
    test_share: float = Field(0.15, ge=0, lt=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.val_share + self.test_share >= 1:
            raise ValueError("val_share and test_share leave nothing to train on")
        if self.teachers and self.cached_features:
            raise ValueError("teachers need pictures, so they cannot go with cached_features")
        if self.member_weights and min(self.member_weights) <= 0:
            raise ValueError("member_weights must be positive")
        return self

    @property
    def shares(self) -> tuple[float, float, float]:
        return 1 - self.val_share - self.test_share, self.val_share, self.test_share

    @property
    def preprocessing(self) -> Preprocessing:
        if self.normalise:
            return Preprocessing(size=self.size, crop=self.crop)
        return Preprocessing(size=self.size, crop=self.crop, mean=(0, 0, 0), std=(1, 1, 1))

    def changed(self, changes: Iterable[str]) -> "Recipe":
        """With changes such as `epochs=3` or `augment.degrees=10`."""
        fields = self.model_dump()
        for change in changes:
            name, equals, text = (part.strip() for part in change.partition("="))
            if not equals:
                raise UserError(f"A setting is written as name=value, not {change!r}.")
            place = fields["augment"] if name.startswith("augment.") else fields
            place[name.removeprefix("augment.")] = _value(text)
        try:
            return Recipe(**fields)
        except ValidationError as error:
            raise settings_error(error) from error

    def flat(self) -> dict[str, str]:
        """Each setting as `changed` reads it."""
        fields = self.model_dump(mode="json")
        fields |= {f"augment.{name}": value for name, value in fields.pop("augment").items()}
        return {name: v if isinstance(v, str) else json.dumps(v) for name, v in fields.items()}


def settings_error(error: ValidationError) -> UserError:
    first = error.errors()[0]
    name = ".".join(map(str, first["loc"]))
    cause = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
    return UserError(f"Setting {name}: {cause}." if name else f"Settings: {cause}.")


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


RECIPES = {
    "quick": Recipe(
        start="bundled",
        cached_features=True,
        size=448,
        fusion="logit",
        initialise="base_rates",
        epochs=60,
        patience=12,
        optimiser="adamw",
        learning_rate=2e-3,
        weight_decay=0.05,
        schedule="cosine",
        smoothing=0.01,
        balance=0.3,
    ),
    "recommended": Recipe(
        size=448,
        fusion="logit",
        drop_path=0.2,
        initialise="base_rates",
        epochs=28,
        patience=12,
        batch_size=48,
        optimiser="adamw",
        encoder_rates={"densenet": 4e-4, "resnet": 4e-4, "convnext": 1.2e-4, "vit": 3e-5},
        weight_decay=0.05,
        schedule="cosine",
        warm_up_steps=200,
        clip=3,
        average=0.998,
        smoothing=0.01,
        output_weights={"severe": 0.7, "proliferative": 0.7, "amd": 0.8, "right_eye": 0.2}
        | dict.fromkeys(("cataract", "hypertension", "myopia", "other"), 0.6),
        augment=Augmentation(
            mirror=True,
            flip=True,
            degrees=30,
            zoom_out=0.9,
            zoom_in=1.25,
            shift=0.04,
            stretch=0.06,
            brightness=0.25,
            gamma=0.3,
            colour=0.12,
            saturation=0.3,
            noise=0.02,
            bands_chance=0.3,
            low_resolution_chance=0.2,
        ),
    ),
    "published-dr": Recipe(
        head="dense",
        weight_decay=1e-4,
        schedule="plateau",
        augment=Augmentation(
            mirror=True,
            degrees=15,
            zoom_out=0.95,
            zoom_in=1.05,
            shift=0.05,
            brightness=0.2,
            contrast=0.2,
        ),
    ),
    "published-multi": Recipe(
        frozen_share=0.3,  # the paper freezes "lower layers" and does not say how many
        normalise=False,
        head="branch",
        initialise="he",
        patience=10,
        batch_size=20,
        learning_rate=1e-4,
        augment=Augmentation(mirror=True, flip=True, degrees=20, zoom_out=0.8, zoom_in=1.2),
        val_share=0.1,
        test_share=0.1,
    ),
}
RECIPES["disc"] = RECIPES["recommended"].changed(
    [
        *("crop=disc", "size=128", "epochs=4", "batch_size=32", "learning_rate=5e-4"),
        *("drop_path=0.1", "average=0.99", "balance=0.7"),
        *("augment.bands_chance=0", "augment.degrees=20", "augment.zoom_in=1.4"),
        # The view has already evened out most of a camera's colour and exposure.
        *("augment.brightness=0.1", "augment.colour=0.06", "augment.gamma=0.2"),
    ]
)
RECIPES["steady"] = RECIPES["recommended"].changed(
    [
        *("start=bundled", 'teachers=["eff"]', "teachers_see=original", "fixed_statistics=true"),
        *("epochs=5", "keep=last", "batch_size=16", "learning_rate=3e-4", "encoder_rates={}"),
        *("dropout=0", "drop_path=0", "weight_decay=0", "balance=0.2"),
        *("augment.degrees=20", "augment.zoom_in=1.15", "augment.shift=0.02"),
        *("augment.brightness=0.4", "augment.colour=0.2", "augment.tint=0.2"),
        *("augment.shading=0.5", "augment.haze=0.45", "augment.sharpness=1", "augment.noise=0.012"),
        *("augment.low_resolution_chance=0.1", "augment.narrow_chance=0.12"),
        "augment.auto_exposure=true",
    ]
)


def find_recipe(name: str, arch: str) -> Recipe:
    """`published` is whichever paper's recipe the architecture comes from."""
    if name == "published":
        name = "published-multi" if "effb3" in arch else "published-dr"
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}. Recipes: {', '.join(RECIPES)}, published.")
    if arch == "reseffb3":  # the name stands for its head as well as its encoders
        return RECIPES[name].changed(["head=branch", "fusion=feature"])
    return RECIPES[name]
