"""From a file's bytes to a model's input. Training and screening both come through here."""

from fundusdesk.imaging.disc import disc_square, disc_view
from fundusdesk.imaging.field import Field, Square, load_field
from fundusdesk.imaging.picture import Pixels
from fundusdesk.imaging.reading import resize
from fundusdesk.models.card import Preprocessing

FIELD_SIZE = 448
"""The field is cropped at no less than this, whatever the model: quality is measured on it."""


def field_for(content: bytes, preprocessing: Preprocessing) -> Field:
    return load_field(content, max(FIELD_SIZE, preprocessing.size))


def model_input(field: Field, preprocessing: Preprocessing) -> Pixels:
    if preprocessing.crop == "disc":
        return disc_view(field.pixels, preprocessing.size)
    pixels = field.pixels if preprocessing.crop == "field" else field.picture.pixels
    return resize(pixels, preprocessing.size, preprocessing.size)


def input_square(field: Field, preprocessing: Preprocessing) -> Square:
    """The part of the frame that `model_input` shows, and so that a heat map covers."""
    if preprocessing.crop == "field":
        return field.square
    if preprocessing.crop == "disc":
        return disc_square(field)
    height, width = field.picture.pixels.shape[:2]
    return Square(0, 0, 1, height / width)
