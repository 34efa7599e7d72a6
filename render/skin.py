"""A CAD part's outer skin, as small, even triangles.

CAD meshes simplify badly: their slivers stall the simplifier, and most of their triangles lie inside. Their
seams and screw holes, narrower than a pixel, would also flicker. The skin has none of these.
"""

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array

from rollouts.robots.rotations import Array

_FINEST_VOXEL = 0.0015
_VOXELS_ACROSS = 90
_POINTS_PER_VOXEL = 8
_SEAM = 1
"""Gaps of up to twice this many voxels are closed."""


def outer_skin(points: Array, faces: Array) -> tuple[Array, Array]:
    """The points and triangles of a closed surface that hugs the mesh from outside."""
    voxel = max(_FINEST_VOXEL, np.ptp(points, axis=0).max() / _VOXELS_ACROSS)
    origin = points.min(axis=0) - (_SEAM + 2.5) * voxel
    scattered = _scattered((points - origin) / voxel, faces)
    cells = scattered.astype(np.int32)
    solid = np.zeros(cells.max(axis=0) + _SEAM + 3, dtype=bool)
    solid[tuple(cells.T)] = True
    cube = np.ones((3, 3, 3), dtype=bool)
    outside = ndimage.label(~ndimage.binary_dilation(solid, cube, _SEAM))[0] == 1
    corners, quads = _boundary(~ndimage.binary_dilation(outside, cube, _SEAM))
    snapped = _snapped(corners, scattered, solid.shape)
    triangles = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
    return _relaxed(snapped, quads) * voxel + origin, triangles


def _scattered(points: Array, faces: Array) -> Array:
    """Points spread evenly over the faces."""
    a, b, c = points[faces.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1).cumsum() / 2
    count = int(areas[-1] * _POINTS_PER_VOXEL) + 1
    face = np.searchsorted(areas, np.arange(count) / _POINTS_PER_VOXEL)
    along, across = np.random.default_rng(0).random((2, count, 1))
    return a[face] + np.sqrt(along) * ((b - a)[face] + across * (c - b)[face])


def _boundary(solid: Array) -> tuple[Array, Array]:
    """The squares between solid and empty voxels: their corners, as flat indices, and four for each."""
    strides = np.array(solid.strides)
    squares = []
    for axis in range(3):
        u, v = strides[(axis + 1) % 3], strides[(axis + 2) % 3]
        behind = np.roll(solid, 1, axis)
        squares.append(np.flatnonzero(behind & ~solid)[:, None] + [0, u, u + v, v])
        squares.append(np.flatnonzero(solid & ~behind)[:, None] + [0, v, u + v, u])
    corners, quads = np.unique(np.concatenate(squares), return_inverse=True)
    return corners, quads.reshape(-1, 4)


def _snapped(corners: Array, scattered: Array, shape: tuple[int, ...]) -> Array:
    """Each corner moved to the middle of the true surface in the eight voxels round it."""
    cells = np.ravel_multi_index(tuple(scattered.astype(np.int32).T), shape)
    around = corners[:, None] - np.ravel_multi_index(tuple(np.indices((2, 2, 2)).reshape(3, -1)), shape)
    counts, *sums = (
        np.bincount(cells, weights, np.prod(shape))[around].sum(axis=1) for weights in (None, *scattered.T)
    )
    unmoved = np.transpose(np.unravel_index(corners, shape))
    return (np.transpose(sums) + 0.1 * unmoved) / (counts[:, None] + 0.1)


def _relaxed(points: Array, quads: Array) -> Array:
    """Taubin's smoothing, which takes out the voxels' steps without shrinking the shape."""
    neighbours = csr_array((np.ones(quads.size), (quads.ravel(), np.roll(quads, 1, axis=1).ravel())))
    counts = neighbours.sum(axis=1)[:, None]
    for step in (0.5, -0.53) * 3:
        points = points + step * (neighbours @ points / counts - points)
    return points
