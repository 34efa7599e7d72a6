"""Frames in the encoder's own format, 8-bit YUV 4:2:0 with BT.709 colours, so that nothing is converted."""

from collections.abc import Sequence

import numpy as np

from rollouts.robots.rotations import Array

_TO_YUV = np.array([[0.2126, 0.7152, 0.0722], [-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]])
_RANGE, _BLACK = np.array([219, 224, 224]) / 255, np.array([16, 128, 128])


def yuv(rgb: Sequence[float]) -> Array:
    """Luma and the two chromas of a colour whose red, green and blue are 0 to 255."""
    return _TO_YUV @ rgb * _RANGE + _BLACK


def ink(dark: Sequence[float], bright: Sequence[float], opacity: float = 1.0) -> Array:
    """How a layer is coloured: from `dark` at brightness 0 to `bright` at 255, in their mean hue."""
    low, high = yuv(dark), yuv(bright)
    return np.array([opacity, low[0], (high[0] - low[0]) / 255, *(low[1:] + high[1:]) / 2], dtype=np.float32)


class Picture:
    """`luma` (height x width) and `chroma` (2 x half the height x half the width), as views of `data`."""

    def __init__(self, width: int, height: int) -> None:
        self.data = np.zeros(width * height * 3 // 2, dtype=np.uint8)
        self.luma = self.data[: width * height].reshape(height, width)
        self.chroma = self.data[width * height :].reshape(2, height // 2, width // 2)

    def paste(self, pane: "Picture", left: int, top: int = 0) -> None:
        """Copy in a pane, at even coordinates."""
        bottom, right = top + pane.luma.shape[0], left + pane.luma.shape[1]
        self.luma[top:bottom, left:right] = pane.luma
        self.chroma[:, top // 2 : bottom // 2, left // 2 : right // 2] = pane.chroma

    def overlay(self, cover: Array, shade: Array | float, colour: Array, left: int = 0, top: int = 0) -> None:
        """Lay an `ink` over a box with even corners. `cover` is 0 to 1, and `shade` 0 to 255."""
        alpha = cover * colour[0]
        luma = self.luma[top:, left:][: alpha.shape[0], : alpha.shape[1]]
        luma[:] = luma + (colour[1] + colour[2] * shade - luma) * alpha + 0.5
        alpha = (alpha[::2, ::2] + alpha[1::2, ::2] + alpha[::2, 1::2] + alpha[1::2, 1::2]) / 4
        chroma = self.chroma[:, top // 2 :, left // 2 :][:, : alpha.shape[0], : alpha.shape[1]]
        chroma[:] = chroma + (colour[3:, None, None] - chroma) * alpha + 0.5

    def rgb(self) -> Array:
        """Height x width x 3, as bytes."""
        image = np.empty((*self.luma.shape, 3), dtype=np.uint8)
        to_rgb = np.linalg.inv(_TO_YUV).T / _RANGE[:, None]
        for row, chroma in enumerate(
            self.chroma.swapaxes(0, 1)
        ):  # A filmstrip is large, so two rows at a time.
            planes = np.broadcast_arrays(self.luma[2 * row : 2 * row + 2], *chroma.repeat(2, axis=1))
            image[2 * row : 2 * row + 2] = (
                ((np.stack(planes, axis=-1) - _BLACK) @ to_rgb).round().clip(0, 255)
            )
        return image
