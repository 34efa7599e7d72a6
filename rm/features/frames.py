"""Operations over time, on a batch of windows that differ in length.

Values are ... x windows x frames, with time last, so that every operation runs along contiguous memory.
"""

import torch
from torch import Tensor
from torch.nn.functional import max_pool1d

FPS = 50
WINDOW = 250
FEWEST_FRAMES = 4
"""A batch is padded to at least this many frames, so that a third difference exists."""
_FAR, _REACH = 1e9, 3


class Frames:
    """Which of `count` frames are real in each window. Past its length a window must hold its last pose."""

    def __init__(self, lengths: Tensor, count: int) -> None:
        self.count, self.lengths = count, lengths[:, None]
        self.index = torch.arange(count, device=lengths.device)
        self.real = (self.index < self.lengths).float()
        self._last = (self.index == self.lengths - 1).float()

    def change(self, values: Tensor, order: int = 1) -> Tensor:
        """The derivative of order 1 to 3, per second, with a window's ends repeated to keep its length.

        Plain differences, because central ones cannot see a tremor that alternates frame by frame.
        """
        for _ in range(order):
            values = values[..., 1:] - values[..., :-1]
        first = [values[..., :1]] * order
        if order == 1:
            return torch.cat([*first, values], dim=-1) * FPS
        values = torch.cat([*first, values, values[..., -1:]], dim=-1)
        scale = (self.lengths > order).float() * FPS**order
        earlier, later = values[..., :-1], values[..., 1:]
        return torch.addcmul(later * (scale * (1 - self._last)), earlier, scale * self._last)

    def mean(self, values: Tensor) -> Tensor:
        """The mean over each window's real frames: ... x windows x 1."""
        return (values * self.real).sum(dim=-1, keepdim=True) / self.lengths

    def least(self, values: Tensor) -> Tensor:
        """The minimum over each window's real frames: ... x windows x 1."""
        return (values + _FAR * (1 - self.real)).amin(dim=-1, keepdim=True)

    def most_nearby(self, values: Tensor, reach: int) -> Tensor:
        """The maximum over the real frames that are within `reach` of each."""
        rows = (values - _FAR * (1 - self.real)).reshape(-1, 1, self.count)
        return max_pool1d(rows, 2 * reach + 1, 1, reach).view_as(values) * self.real

    def trend(self, values: Tensor) -> Tensor:
        """The change a second of a pose or a place, over 0.12 s, which leaves out jitter."""
        held = torch.cat([*[values[..., :1]] * _REACH, values, *[values[..., -1:]] * _REACH], dim=-1)
        return (held[..., 2 * _REACH :] - held[..., : -2 * _REACH]) * (FPS / (2 * _REACH))

    def shifted(self, values: Tensor, frames: int) -> Tensor:
        """Each frame's value that many frames later, or earlier if negative, held at the window's ends."""
        index = torch.minimum((self.index + frames).clamp(min=0), self.lengths - 1)
        return values.gather(-1, index.long().expand(values.shape))  # The ONNX tracer may make it a float.

    def token_means(self, values: Tensor, token_frames: int) -> Tensor:
        """Windows x tokens x columns from columns x windows x frames. A token past the end is zero."""
        token = self.index // token_frames
        member = (token == token[::token_frames, None]).float() * self.real[:, None]
        return (member / member.sum(dim=2, keepdim=True).clamp(min=1)) @ values.permute(1, 2, 0)


def padded_count(frames: int, token_frames: int) -> int:
    """How many frames a batch needs whose longest window has `frames`: whole tokens."""
    return -(-max(frames, FEWEST_FRAMES) // token_frames) * token_frames
