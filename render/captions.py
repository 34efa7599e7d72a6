"""Text on a pane."""

from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from render.picture import Picture, ink

_TEXT_INK = ink((30, 36, 48), (30, 36, 48))
_VEIL_INK = ink((176, 182, 192), (176, 182, 192), opacity=0.75)
_MARGIN = 0.03


Place = Literal["top left", "top right", "bottom left", "centre"]


class Caption:
    """One line in a pane. The corners are clear of the robot. Text too long for the pane is made smaller."""

    def __init__(self, text: str, width: int, height: int, place: Place = "top left") -> None:
        text = " ".join(text.split())
        size, margin = height / 21, 2 * round(width * _MARGIN / 2)
        while size > 1 and ImageFont.load_default(size).getlength(text) > width - 2 * margin - 2:
            size *= 0.9
        font = ImageFont.load_default(max(size, 1))
        box = Image.new(
            "L", (min(2 * int(font.getlength(text) / 2 + 1), width - 2 * margin), 2 * (height // 24))
        )
        ImageDraw.Draw(box).text((0, box.height / 2), text, fill=255, font=font, anchor="lm")
        self._cover = np.asarray(box, dtype=np.float32) / 255
        right, bottom = width - box.width, height - box.height
        self._corner = {
            "top left": (margin, 0),
            "top right": (right - margin, 0),
            "bottom left": (margin, bottom),
            "centre": (2 * (right // 4), 2 * (bottom // 4)),
        }[place]

    def paint(self, pane: Picture) -> None:
        """Write the text over the pane."""
        pane.overlay(self._cover, 0, _TEXT_INK, *self._corner)


def paint_notice(text: str, pane: Picture) -> None:
    """Grey the whole pane and write `text` across its middle."""
    height, width = pane.luma.shape
    pane.overlay(np.ones((height, width), dtype=np.float32), 0, _VEIL_INK)
    Caption(text, width, height, "centre").paint(pane)
