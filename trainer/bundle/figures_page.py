"""Write docs/figures.md from the bundled cards.

python -m fundusdesk_trainer.bundle.figures_page docs/figures.md
"""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from fundusdesk.analysis.outliner import DISC_MODEL, LESION_MODEL
from fundusdesk.analysis.quality import GATE_MODEL
from fundusdesk.models.card import FINDINGS, REFERRED_FINDINGS, Card, Figure, title_of
from fundusdesk.models.catalogue import BUNDLED_MODELS, bundled_path
from fundusdesk.models.model_file import ModelFile

_INTRODUCTION = """# Figures

From screening, with 95% intervals. This page is generated from the models' cards;
[Models](models.md#how-they-are-built) gives the method and the command.

`outside` is cameras that nothing was trained on. They helped to choose the recipe and to set the
thresholds, so their figures are not blind. `test` is the pool's held-out split, from the cameras of
training. `val` stands in for a source without one, and set the thresholds too. Most of
`papila` and `drishti` are good views of the disc alone, which count as ungradable without a
finding. Lesions' Dice is over all pixels of a source, and the disc's is its photographs' mean.
The pool's photographs are 448 px, at which most lesions are lost."""
_OF_AN_OUTPUT = ("eyes", "AUROC", "sensitivity", "specificity", "called routine")
_OUTSIDE = (
    *(f"{name}, {part}" for name in ("Referable DR", "Glaucoma") for part in _OF_AN_OUTPUT[1:4]),
    *("Macular oedema, AUROC", "Macular oedema, not referred"),
    *(f"Healthy, called {result}" for result in ("refer", "check", "urgent", "ungradable")),
    *("Good photographs turned away", "Poor photographs called routine"),
)
_NOT_SHARES = ("AUROC", "kappa", "error", "Dice")


def figures_page() -> str:
    cards = [ModelFile.open(bundled_path(name)).card for name in BUNDLED_MODELS]
    default, gate = cards[0], ModelFile.open(bundled_path(GATE_MODEL)).card
    outside = [f for f in default.figures if f.data.startswith("outside") and f.name in _OUTSIDE]
    pooled = [f for f in default.figures if f.data == "test" and not f.name.endswith(", eyes")]
    called = ("eyes", *(f"called {result}" for result in ("refer", "check", "urgent")))
    flagged = [f"flagged for {name}" for name in (*REFERRED_FINDINGS, "macular")]
    sections = {
        "Cameras outside the pool": _by_model(cards, outside),
        "DR on the pool": _by_model(cards, pooled),
        "`eff`, within each source": _by_source(
            default, [title_of(name) for name in ("referable", *FINDINGS)], _OF_AN_OUTPUT
        ),
        "`eff` on healthy eyes": _by_source(default, ["Healthy"], [*called, *flagged]),
        "`eff` on altered copies": _by_model(
            [default], [f for f in default.figures if f.data.endswith("of test")]
        ),
        "The quality gate by itself": _by_model([gate], gate.figures),
        **{
            title: _by_model([card], card.figures)
            for title, name in (("Lesions", LESION_MODEL), ("The disc and the cup", DISC_MODEL))
            for card in [ModelFile.open(bundled_path(name)).card]
        },
    }
    parts = [_INTRODUCTION, *(f"## {title}\n\n{table}" for title, table in sections.items())]
    return "\n\n".join(parts) + "\n"


def _by_model(cards: Sequence[Card], wanted: Iterable[Figure]) -> str:
    known = [{(f.data, f.name): f for f in card.figures} for card in cards]
    rows = ([f.data, f.name, *(_text(its.get((f.data, f.name))) for its in known)] for f in wanted)
    return _table(["on", "figure", *(f"`{card.name}`" for card in cards)], rows)


def _by_source(card: Card, subjects: Sequence[str], parts: Sequence[str]) -> str:
    known = {(f.data, f.name): f for f in card.figures}
    rows = (
        [subject, data, *(_text(known.get((data, f"{subject}, {part}")), False) for part in parts)]
        for subject in subjects
        for data, name in known
        if name == f"{subject}, eyes" and ":" in data
    )
    return _table(["", "on", *(part.removeprefix("flagged for ") for part in parts)], rows)


def _text(figure: Figure | None, interval: bool = True) -> str:
    if figure is None:
        return ""
    if figure.name.endswith(", eyes"):
        return f"{figure.value:.0f}"
    style = ".3f" if any(word in figure.name for word in _NOT_SHARES) else ".1%"
    shown = figure.low is not None and (interval or "AUROC" in figure.name)
    return f"{figure.value:{style}}" + (
        f" ({figure.low:{style}}–{figure.high:{style}})" if shown else ""
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(figures_page(), "utf-8")
