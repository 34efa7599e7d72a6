"""Forward kinematics in torch. A vector is 3 x windows x frames, and a rotation rows x columns x the same."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

TINY = 1e-12
"""Added under square roots, whose slope at zero is infinite."""


class Skeleton(NamedTuple):
    """A robot as `fast` sees it, in plain numbers. Lengths are divided by `scale`, its size against the G1.

    Frame 0 is the root's, and each of `links` adds one: its parent frame, the index of the joint that turns
    it about its z axis (or moves it along, if it is in `slides`), and its origin and three axes in the parent
    frame. Each of `points` is a frame and a place in it: the keypoints from the root on, and last the two
    feet. `torso` is a frame and the torso's axes in it.
    `ends` indexes `points`: knee, ankle, elbow and hand, for the left and then the right.
    `parts` indexes `joints`: all, the waist, and for the left and then the right leg, ankle, arm and wrist.
    """

    robot: str
    scale: float
    joints: Sequence[str]
    links: Sequence[tuple[int, int, Sequence[float], Sequence[Sequence[float]]]]
    slides: Sequence[int]
    points: Sequence[tuple[int, Sequence[float]]]
    torso: tuple[int, Sequence[Sequence[float]]]
    ends: Sequence[Sequence[int]]
    parts: Sequence[Sequence[int]]


def local_poses(skeleton: Skeleton, angles: Tensor) -> tuple[Tensor, Tensor]:
    """The skeleton's points (points x vector) and the torso's axes (3 x vector), in the root's frame."""
    cos, sin = angles.cos().unbind(), angles.sin().unbind()
    identity = torch.eye(3, dtype=angles.dtype, device=angles.device)[..., None, None]
    axes, origins = [identity.unbind()], [torch.zeros_like(identity[0])]
    for parent, joint, origin, turn in skeleton.links:
        x, y, z = (_combine(weights, axes[parent]) for weights in turn)
        origins.append(_combine([1, *origin], [origins[parent], *axes[parent]]))
        if joint in skeleton.slides:
            origins[-1] = origins[-1] + z * angles[joint] / skeleton.scale
        else:
            c, s = cos[joint], sin[joint]
            x, y = torch.addcmul(x * c, y, s), torch.addcmul(y * c, x, s, value=-1)
        axes.append((x, y, z))
    points = [_combine([1, *place], [origins[frame], *axes[frame]]) for frame, place in skeleton.points]
    torso = [_combine(weights, axes[skeleton.torso[0]]) for weights in skeleton.torso[1]]
    points, torso = ([vector.expand(3, *angles.shape[1:]) for vector in each] for each in (points, torso))
    return torch.stack(points), torch.stack(torso)


def _combine(weights: Sequence[float], vectors: Sequence[Tensor]) -> Tensor:
    """A weighted sum. A robot's weights are mostly 0 or 1, and those cost nothing."""
    (weight, total), *others = [term for term in zip(weights, vectors, strict=True) if term[0]]
    total = total if weight == 1 else total * weight
    for weight, vector in others:
        total = torch.add(total, vector, alpha=weight)
    return total


def rotation(quaternion: Tensor) -> Tensor:
    """The rotation of wxyz quaternions of any length but zero."""
    w, x, y, z = quaternion * (2 / (quaternion * quaternion).sum(dim=0)).sqrt()
    xx, yy, zz, xy, xz, yz, wx, wy, wz = x * x, y * y, z * z, x * y, x * z, y * z, w * x, w * y, w * z
    entries = [1 - yy - zz, xy - wz, xz + wy, xy + wz, 1 - xx - zz, yz - wx, xz - wy, yz + wx, 1 - xx - yy]
    return torch.stack(entries).unflatten(0, (3, 3))


def rotate(turn: Tensor, vectors: Tensor) -> Tensor:
    """Each of ... x vector multiplied by the matrix `turn`, which has any number of rows."""
    x, y, z = vectors.split(1, dim=-3)
    return torch.addcmul(torch.addcmul(turn[:, 0] * x, turn[:, 1], y), turn[:, 2], z)


def unrotate(turn: Tensor, vectors: Tensor) -> Tensor:
    """World vectors, ... x vector, in the frame that `turn` describes."""
    return rotate(turn.transpose(0, 1), vectors)


def size(vectors: Tensor) -> Tensor:
    """The length of each of ... x components x windows x frames."""
    return ((vectors * vectors).sum(dim=-3) + TINY).sqrt()
