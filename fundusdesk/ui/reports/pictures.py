"""A photograph's field with its outlines, for a letter or a card."""

from dataclasses import replace

from PySide6.QtGui import QImage

from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.captions import without_captions
from fundusdesk.imaging.field import crop_field, load_field
from fundusdesk.imaging.overlay import draw_overlay
from fundusdesk.reports.layers import layers_of
from fundusdesk.storage.store import Store
from fundusdesk.ui.widgets.pictures import to_image

_SIDE_PER_WEIGHT = 500  # lines keep their width on paper, however fine the picture


def field_picture(
    store: Store, photograph: Photograph, side: int, outlined: bool, anonymous: bool = False
) -> QImage:
    """The field alone. `anonymous` also hides any text that the camera has burnt into it."""
    field = load_field(store.copies.read(photograph, original_first=False), side)
    if anonymous:
        cleaned = replace(field.picture, pixels=without_captions(field.picture.pixels))
        field = crop_field(cleaned, side)
    layers = layers_of(photograph.outlines if outlined else None)
    weight = max(1, side // _SIDE_PER_WEIGHT)
    return to_image(draw_overlay(field.pixels, layers, side, field.square, weight))
