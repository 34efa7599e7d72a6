"""Text on a pane."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from render.picture import Picture, ink

_TEXT_INK = ink((30, 36, 48), (30, 36, 48))
_VEIL_INK = ink((176, 182, 192), (176, 182, 192), opacity=0.75)


class Caption:
    """One centred line, `down` of the way down a pane. Text too long for the pane is made smaller."""

    def __init__(self, text: str, width: int, height: int, down: float) -> None:
        text = " ".join(text.split())
        size = height / 21
        size *= min(1, 0.94 * width / max(ImageFont.load_default(size).getlength(text), 1))
        band = Image.new("L", (width, 2 * (height // 26)))
        font = ImageFont.load_default(max(size, 1))
        ImageDraw.Draw(band).text((width / 2, band.height / 2), text, fill=255, font=font, anchor="mm")
        self._cover = np.asarray(band, dtype=np.float32) / 255
        self._top = 2 * int(down * (height - band.height) / 2)

    def paint(self, pane: Picture) -> None:
        """Write the text over the pane."""
        pane.overlay(self._cover, 0, _TEXT_INK, self._top)


def paint_notice(text: str, pane: Picture) -> None:
    """Grey the whole pane and write `text` across its middle."""
    height, width = pane.luma.shape
    pane.overlay(np.ones((height, width), dtype=np.float32), 0, _VEIL_INK)
    Caption(text, width, height, down=0.5).paint(pane)
