"""What the bundled classifiers' cards say of them in words."""

from fundusdesk.models.card import GRADABLE, Card, title_of
from fundusdesk_trainer.data.dataset import Dataset

TERMS = "For research and non-commercial use, as the data that it learned from requires."
_LIMITS = (
    "Macular oedema is judged from a flat photograph, not measured.",
    "Colour photographs of 30 to 50 degrees only: no ultra-widefield, red-free or OCT.",
    "Detachment and disc swelling were learned from a few dozen eyes, nearly all from one clinic.",
    "Probabilities are calibrated to the pool, where disease is commoner than in most clinics.",
)
_DESCRIPTIONS = {
    "eff": "EfficientNet-B0. Fast, and as accurate on DR as the fusion.",
    "den": "DenseNet121. A second opinion.",
    "eff+den": "Logit fusion of EfficientNet-B0 and DenseNet121.",
}
_METHODS = {
    "eff": "From the warm start, which was trained outside FundusDesk. Its last two stages were "
    "then trained for every output, under simulated cameras, dust and damage.",
    "den": "From the warm start, which was trained outside FundusDesk. Its encoder is unchanged, "
    "and the outputs that it lacked are linear fits.",
    "eff+den": "The logits of eff and den, weighted 70:30.",
}
_FINISHING = (
    "Calibration is from the pool's val split. Thresholds are from val and the outside cameras, "
    "so figures on those are not blind."
)


def described(card: Card, train: Dataset) -> Card:
    weak = [title_of(o.name) for o in card.outputs if o.experimental and o.name != GRADABLE]
    experimental = [f"{name} is experimental, and never changes a result." for name in weak]
    return card.model_copy(
        update={
            "description": _DESCRIPTIONS[card.name],
            "method": f"{_METHODS[card.name]} {_FINISHING}",
            "data": train.credits(),
            "terms": TERMS,
            "limits": (*_LIMITS, *experimental),
        }
    )
