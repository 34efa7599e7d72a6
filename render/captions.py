"""Text on a pane."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from render.picture import Picture, ink

_TEXT_INK = ink((30, 36, 48), (30, 36, 48))
_VEIL_INK = ink((176, 182, 192), (176, 182, 192), opacity=0.75)
_MARGIN = 0.03


class Caption:
    """One line in a pane's top left corner, clear of the robot's head, or else `centred` in the pane.

    Text too long for the pane is made smaller.
    """

    def __init__(self, text: str, width: int, height: int, *, centred: bool = False) -> None:
        text = " ".join(text.split())
        size, margin = height / 21, width * _MARGIN
        while size > 1 and ImageFont.load_default(size).getlength(text) > width - 2 * margin:
            size *= 0.9
        band = Image.new("L", (width, 2 * (height // 24)))
        font = ImageFont.load_default(max(size, 1))
        x, anchor = (width / 2, "mm") if centred else (margin, "lm")
        ImageDraw.Draw(band).text((x, band.height / 2), text, fill=255, font=font, anchor=anchor)
        self._cover = np.asarray(band, dtype=np.float32) / 255
        self._top = 2 * ((height - band.height) // 4) if centred else 0

    def paint(self, pane: Picture) -> None:
        """Write the text over the pane."""
        pane.overlay(self._cover, 0, _TEXT_INK, self._top)


def paint_notice(text: str, pane: Picture) -> None:
    """Grey the whole pane and write `text` across its middle."""
    height, width = pane.luma.shape
    pane.overlay(np.ones((height, width), dtype=np.float32), 0, _VEIL_INK)
    Caption(text, width, height, centred=True).paint(pane)
