"""Lay a letter out on A4 pages, and paint them."""

from collections.abc import Iterator
from contextlib import suppress

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from fundusdesk.clinic.dates import spelled
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.reports.gp_letter import is_outlined
from fundusdesk.reports.layers import layers_of, legend_of
from fundusdesk.reports.letter import Block, Callout, Grid, Letter, Paragraph, Pictures
from fundusdesk.storage.store import Store
from fundusdesk.ui.reports.marks import Strip, pale
from fundusdesk.ui.reports.pictures import field_picture
from fundusdesk.ui.theme import LIGHT
from fundusdesk.ui.widgets.pictures import to_image

WIDTH, HEIGHT = 1000, 1414  # A4, in the units used below
_LEFT, _WIDE, _TOP, _BOTTOM = 70, 860, 56, 1360
_GAP, _TITLES = 18, 190
_PICTURE_PIXELS = 1000
_FITS = ((1.0, 420), (1.0, 370), (0.94, 330), (0.88, 290))
"""The text's scale and the pictures' side, tried in turn to keep a letter to one page."""
_LARGE_PRINT = 1.25
_FACT_WIDTHS = {"Name": 5, "Born": 2.6, "Sex": 1, "Screened": 2.4}
_RIGHT, _CENTRE = Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignHCenter

type Page = list[tuple[float, Strip]]
"""Each strip with its top."""


def paint_page(painter: QPainter, page: Page) -> None:
    device = painter.viewport()
    scale = min(device.width() / WIDTH, device.height() / HEIGHT)
    painter.save()
    painter.translate((device.width() - scale * WIDTH) / 2, 0)
    painter.scale(scale, scale)
    for top, strip in page:
        strip.paint(top)
    painter.restore()


class Layout:
    def __init__(self, painter: QPainter, store: Store, letter: Letter) -> None:
        self._painter, self._letter, self._case = painter, letter, letter.case
        self._scale, self._side = _FITS[0]
        self._images: dict[int, QImage] = {}
        anonymous = bool(letter.case.pseudonym)
        for block in letter.blocks:
            for _, shot in block.captioned if isinstance(block, Pictures) else ():
                with suppress(UnreadableError):
                    if shot:
                        how = (_PICTURE_PIXELS, is_outlined(shot), anonymous)
                        self._images[shot.id] = field_picture(store, shot, *how)

    def pages(self) -> list[Page]:
        """What will not fit one page is not shrunk further, but goes on to the next."""
        floor = _BOTTOM - self._foot(1, 1).height - _GAP
        for self._scale, self._side in (*_FITS, _FITS[0]):
            pages = self._filled(floor)
            if len(pages) == 1:
                break
        for number, page in enumerate(pages, 1):
            page.append((floor + _GAP, self._foot(number, len(pages))))
        return pages

    def _filled(self, floor: float) -> list[Page]:
        pages: list[Page] = [[]]
        top: float = _TOP
        opening = [Paragraph(self._letter.to)] * bool(self._letter.to)
        blocks = map(self._strips, (*opening, *self._letter.blocks))
        for strips in (iter([self._letterhead()]), iter([self._facts()]), *blocks):
            for strip in strips:
                if top + strip.height > floor and pages[-1]:
                    pages.append([])
                    top = _TOP
                pages[-1].append((top, strip))
                top += strip.height
            top += _GAP * self._strip().scale
        return pages

    def _strip(self) -> Strip:
        return Strip(self._painter, self._scale * (_LARGE_PRINT if self._letter.large_print else 1))

    def _letterhead(self) -> Strip:
        strip, clinic, left = Strip(self._painter), self._case.clinic, float(_LEFT)
        if not (logo := QImage.fromData(clinic.logo)).isNull():
            width = min(170, 76 * logo.width() / logo.height())
            strip.put(QRectF(left, 0, width, 76), logo)
            left += width + 18
        width = _LEFT + _WIDE - left - 300 * bool(clinic.contact)
        title = strip.write(self._letter.title, (left, 0, width), 27, bold=True)
        if clinic.name:
            strip.write(clinic.name, (left, title.bottom() + 4, width), 19, "muted")
        strip.write(clinic.contact, (_LEFT + _WIDE - 285, 2, 285), 15, align=_RIGHT)
        self._rule(strip, 12)
        return strip

    def _facts(self) -> Strip:
        strip, facts, left = Strip(self._painter), self._case.facts(), float(_LEFT)
        shares = [_FACT_WIDTHS.get(title, 3.4) for title, _ in facts]
        for (title, value), share in zip(facts, shares, strict=True):
            width = _WIDE * share / sum(shares)
            above = strip.write(title, (left, 0, width - 10), 13, "muted")
            strip.write(value, (left, above.bottom() + 2, width - 10), 18, bold=True)
            left += width
        self._rule(strip, 14)
        return strip

    def _foot(self, number: int, count: int) -> Strip:
        """It names the patient, so that no page can stray into another's envelope unnoticed."""
        strip, case = Strip(self._painter), self._case
        self._rule(strip, 0)
        printed = "" if case.pseudonym else f"Written on {spelled(case.today)} · "
        place = (_LEFT + _WIDE - 330, 8, 330)
        strip.write(f"{printed}Page {number} of {count}", place, 13, "muted", align=_RIGHT)
        strip.write(case.patient, (_LEFT, 8, _WIDE - 340), 13, "muted")
        strip.write(self._letter.small_print, (_LEFT, strip.height + 4, _WIDE), 13, "muted")
        return strip

    def _strips(self, block: Block) -> Iterator[Strip]:
        match block:
            case Paragraph():
                yield from self._paragraph(block)
            case Callout():
                yield self._callout(block)
            case Grid():
                yield from self._grid(block)
            case Pictures():
                yield self._pictures(block)

    def _paragraph(self, paragraph: Paragraph) -> Iterator[Strip]:
        strip = self._strip()
        if paragraph.heading:
            strip.write(paragraph.heading, (_LEFT, 0, _WIDE), 17, bold=True)
            strip.height += 4
        for line in paragraph.text.splitlines():
            strip.write(line or " ", (_LEFT, strip.height, _WIDE), 17)
            yield strip
            strip = self._strip()

    def _callout(self, callout: Callout) -> Strip:
        strip, left, width = self._strip(), _LEFT + 28, _WIDE - 48
        tone = "text" if callout.tone == "muted" else callout.tone
        strip.write(callout.heading, (left, 16, width), 26, tone, bold=True)
        strip.write(callout.text, (left, strip.height + 8, width), 18)
        height = strip.height + 18
        strip.put(QRectF(_LEFT, 0, _WIDE, height), pale(callout.tone))
        strip.put(QRectF(_LEFT, 0, 8, height), LIGHT.of(callout.tone))
        return strip

    def _grid(self, grid: Grid) -> Iterator[Strip]:
        """Without a header, the rows' titles lead."""
        size, strip = 15 if grid.header else 17, self._strip()
        width = (_WIDE - _TITLES) / len(grid.rows[0].cells)
        lefts = [_LEFT + _TITLES + width * n for n in range(len(grid.rows[0].cells))]
        for left, name in zip(lefts, grid.header, strict=False):
            strip.write(name, (left, 0, width - 14), 16, bold=True)
        self._rule(strip, 6 * bool(grid.header))
        for row in grid.rows:
            top, leads = strip.height + 0.4 * size, not grid.header
            place = (_LEFT, top, _TITLES - 12)
            strip.write(row.title, place, size, "text" if leads else "muted", bold=leads)
            for number, (left, cell) in enumerate(zip(lefts, row.cells, strict=True)):
                tone = row.tones[number] if row.tones else "text"
                strip.write(cell, (left, top, width - 14), size, tone, bold=bool(row.tones))
            self._rule(strip, 0.4 * size)
            yield strip
            strip = self._strip()

    def _pictures(self, pictures: Pictures) -> Strip:
        strip, count = self._strip(), len(pictures.captioned)
        side = min(self._side, (_WIDE - 20 * (count - 1)) / count)
        left = _LEFT + (_WIDE - count * side - 20 * (count - 1)) / 2
        layers = []
        for caption, shot in pictures.captioned:
            box = QRectF(left, 0, side, side)
            if shot and shot.id in self._images:
                strip.put(box, self._images[shot.id])
                layers += layers_of(shot.outlines if is_outlined(shot) else None)
            else:
                strip.put(box, LIGHT.of("window"))
                missing = "The picture could not be read" if shot else "No photograph"
                strip.write(missing, (left, side / 2 - 10, side), 16, "muted", align=_CENTRE)
            strip.write(caption, (left, side + 4, side), 14, bold=True, align=_CENTRE)
            left += side + 20
        top, left = strip.height + 8, _LEFT
        for name, sample in legend_of(layers, weight=3):
            strip.put(QRectF(left, top, 26, 26), to_image(sample))
            left = strip.write(name, (left + 31, top + 5, 200), 13, "muted").right() + 14
        return strip

    def _rule(self, strip: Strip, gap: float) -> None:
        strip.put(QRectF(_LEFT, strip.height + gap, _WIDE, 1.2), LIGHT.of("line"))
