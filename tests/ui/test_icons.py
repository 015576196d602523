import numpy as np
from PySide6.QtGui import QIcon

from fundusdesk.ui.widgets.icons import glyph_icon


def test_an_icon_is_drawn_in_the_colour_of_its_state(qapp):
    icon = glyph_icon("circle", "#ff0000", "#0000ff")
    for mode, colour in ((QIcon.Mode.Normal, "#ff0000"), (QIcon.Mode.Disabled, "#0000ff")):
        image = icon.pixmap(32, 32, mode).toImage()
        assert image.pixelColor(16, 16).name() == colour
        drawn = np.frombuffer(image.constBits(), np.uint8)[3::4] > 127
        assert 0.3 < drawn.mean() < 0.6  # a disc, not a missing glyph's box
