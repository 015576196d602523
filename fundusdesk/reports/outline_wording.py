"""Put outlines into a clinician's words."""

from fundusdesk.analysis.outlines import READING_ORDER, Outlines, Quadrant
from fundusdesk.analysis.results import Lesion, LesionKind

LESION_NAMES = {
    LesionKind.MICROANEURYSM: "microaneurysm",
    LesionKind.HAEMORRHAGE: "haemorrhage",
    LesionKind.HARD_EXUDATE: "hard exudate",
    LesionKind.SOFT_EXUDATE: "soft exudate",
}


def lesions_text(outlines: Outlines) -> str:
    """Such as `14 haemorrhages in 3 quadrants; 1 hard exudate, 0.4 disc widths from the fovea.`

    Blank where none is outlined.
    """
    counts = outlines.counts or {}
    parts = [_kind_text(outlines, kind, counts[kind]) for kind in READING_ORDER if counts.get(kind)]
    return f"{'; '.join(parts)}." if parts else ""


def outlined_text(outlines: Outlines) -> str:
    """The lesions, to follow a result's reason."""
    return f"Outlined: {text}" if (text := lesions_text(outlines)) else ""


def disc_text(outlines: Outlines) -> str:
    """Blank where no disc is outlined."""
    if (ratio := outlines.cup_to_disc) is None:
        return "The disc's outline is too unsure for a cup-to-disc ratio." if outlines.disc else ""
    whose = ", as corrected by a grader" * bool(outlines.corrections.cup)
    return f"Vertical cup-to-disc ratio {ratio:.2f}{whose}."


def lesion_text(outlines: Outlines, lesion: Lesion) -> str:
    """Such as `Haemorrhage, superotemporal, 1.2 disc widths from the fovea`."""
    distance = outlines.from_fovea(lesion)
    place = [outlines.quadrant_of(lesion), None if distance is None else _distance_text(distance)]
    return ", ".join([LESION_NAMES[lesion.kind].capitalize(), *filter(None, place)])


def quadrants_text(outlines: Outlines, kind: LesionKind) -> str:
    """Such as `3 superotemporal, 1 inferonasal`."""
    counts = outlines.by_quadrant(kind)
    return ", ".join(f"{counts[quadrant]} {quadrant}" for quadrant in Quadrant if counts[quadrant])


def all_quadrants_text(outlines: Outlines) -> str:
    """A sentence for each kind."""
    texts = {LESION_NAMES[kind]: quadrants_text(outlines, kind) for kind in READING_ORDER}
    return " ".join(f"{name.capitalize()}s: {text}." for name, text in texts.items() if text)


def _kind_text(outlines: Outlines, kind: LesionKind, count: int) -> str:
    text = f"{count} {LESION_NAMES[kind]}{'s' * (count > 1)}"
    if kind is LesionKind.HARD_EXUDATE and (distances := outlines.exudate_distances):
        return f"{text}, {'the nearest ' * (count > 1)}{_distance_text(distances[0])}"
    if kind is LesionKind.HAEMORRHAGE and (quadrants := list(outlines.by_quadrant(kind))):
        where = f"{len(quadrants)} quadrants" if quadrants[1:] else f"the {quadrants[0]} quadrant"
        return f"{text} in {where}"
    return text


def _distance_text(disc_widths: float) -> str:
    return "at the fovea" if disc_widths < 0.05 else f"{disc_widths:.1f} disc widths from the fovea"
