"""One self-contained HTML page for a run, an evaluation, an audit or a benchmark."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from fundusdesk.models.card import title_of
from fundusdesk.saving import save_bytes
from fundusdesk.tables import printable
from fundusdesk_trainer.data.audit import Audit
from fundusdesk_trainer.data.examples import example_pictures
from fundusdesk_trainer.evaluation import plots
from fundusdesk_trainer.evaluation.comparison import Comparison
from fundusdesk_trainer.evaluation.epoch import Epoch
from fundusdesk_trainer.evaluation.gallery import Mistake
from fundusdesk_trainer.evaluation.metrics import Metrics

_STYLE = """
body { font: 14px/1.5 system-ui, sans-serif; color: #1c2530; max-width: 1100px; margin: 2em auto; }
h2 { margin-top: 2em; border-bottom: 1px solid #d9dfe6; }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; text-align: left; border-bottom: 1px solid #e6eaef; }
figure { display: inline-block; width: 170px; margin: 4px; vertical-align: top; font-size: 11px; }
figcaption { overflow-wrap: anywhere; } img { max-width: 100%; }
"""


@dataclass(frozen=True)
class Section:
    title: str
    metrics: Metrics
    mistakes: Sequence[Mistake] = ()
    epochs: Sequence[Epoch] = ()


def write_report(
    path: Path,
    title: str,
    sections: Sequence[Section],
    comparison: Comparison | None = None,
    audit: Audit | None = None,
) -> None:
    parts = [
        '<!doctype html><meta charset="utf-8">',
        _tag("title", title),
        f"<style>{_STYLE}</style>",
        _tag("h1", title),
    ]
    if comparison:
        parts += [_tag("p", comparison.method), _table(*comparison.text_table())]
        parts += [_tag("p", line) for line in comparison.difference_lines()]
        if any(row.trials and row.cost and row.cost.milliseconds for row in comparison.rows):
            parts.append(_plot(plots.draw_tradeoff, comparison))
    for section in sections:
        parts += _section(section)
    if audit:
        parts += _audit(audit)
    save_bytes(path, "\n".join(parts).encode())


def _section(section: Section) -> Iterable[str]:
    metrics = section.metrics
    yield _tag("h2", section.title)
    yield _tag("p", f"{metrics.summary()}, loss {metrics.loss:.3f}. Intervals are 95%.")
    yield from (_table(*metrics.output_table()), _table(*metrics.class_table()))
    yield _plot(plots.draw_metrics, metrics)
    if section.epochs:
        yield _plot(plots.draw_curves, section.epochs)
    for source, theirs in metrics.sources.items():
        yield f"<details>{_tag('summary', f'{source}: {theirs.summary()}, loss {theirs.loss:.3f}')}"
        yield from (_table(*theirs.output_table()), _table(*theirs.class_table()))
        names = [title_of(name) for name in theirs.classes]
        rows = ([name, *row] for name, row in zip(names, theirs.confusion, strict=True))
        yield _table(["label, model", *names], rows) + "</details>"
    if section.mistakes:
        yield _tag("h3", "Worst mistakes")
        yield from (_picture(m.jpeg, f"{m.path.name}. {m.caption}") for m in section.mistakes)


def _audit(audit: Audit) -> Iterable[str]:
    yield _tag("h2", "The data passed its audit" if audit.passed else "The data failed its audit")
    yield _table(["class", "photographs"], list(audit.classes.items())[:20])
    for fault in audit.faults:
        yield _tag("h3", f"{'Failure' if fault.fails else 'Warning'}: {fault.title}")
        yield _tag("p", fault.detail)
        for jpeg, caption in example_pictures(fault):
            yield _picture(jpeg, caption) if jpeg else _tag("p", caption)


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(printable(str(text)))}</{name}>"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(_tag("th", name) for name in header)]
    lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
    return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"


def _image(content: bytes, kind: str) -> str:
    return f'<img alt="" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'


def _picture(jpeg: bytes, caption: str) -> str:
    return f"<figure>{_image(jpeg, 'jpeg')}{_tag('figcaption', caption)}</figure>"


def _plot[Subject](draw: Callable[[Figure, Subject], None], subject: Subject) -> str:
    figure = Figure((11, 3.8), layout="constrained")
    draw(figure, subject)
    png = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # a class name may lack glyphs; tables show it
        figure.savefig(png, format="png", dpi=100)
    return _image(png.getvalue(), "png")
