"""The one list of layers that the viewer, the saved overlay and the report all draw."""

from fundusdesk.analysis.results import Analysis
from fundusdesk.imaging.overlay import DEFAULT_OPACITY, HeatMap, Layer, heat_layers, ring_layer


def layers_of(
    analysis: Analysis,
    heat: HeatMap | bool = True,
    opacity: float = DEFAULT_OPACITY,
    *,
    dust: bool = False,
) -> list[Layer]:
    """Lowest first. `heat` is a map to draw, or whether to draw the one behind the result."""
    chosen = analysis.heat.get(analysis.verdict.focus) if heat is True else heat or None
    spots = analysis.dust.spots if dust and analysis.dust else ()
    return [*heat_layers(chosen, opacity), *(ring_layer(*spot) for spot in spots)]
