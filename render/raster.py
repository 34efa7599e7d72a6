"""The painter's compiled loops: project, fill triangles, blend, and draw the floor.

Every pixel has `SAMPLES` samples. A sample is one integer, nearness in its high bits and brightness in its
low ones, so the depth test is a `max` and a row of samples is a plain loop that compiles to SIMD.
Indices are unsigned in those loops, since Numba's check for negative ones would prevent that.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy import float32, int32, uint64

from rollouts.robots.rotations import Array

SAMPLES = 8
SAMPLE_OFFSETS = (np.array([[9, 7, 13, 5, 3, 1, 11, 15], [5, 11, 9, 3, 13, 7, 15, 1]]) / 16).astype(float32)
"""Where samples lie in a pixel, as x and y: no two share a row or a column."""

NEAR = 0.5
"""Triangles closer to the camera than this, in metres, are dropped."""

_SHADE_BITS = 8
_SHADE_MASK = 2**_SHADE_BITS - 1
_NEAREST = 2.0**22
_ZERO, _HALF, _ONE = float32(0), float32(0.5), float32(1)


def _compiled(function: Callable[..., Any]) -> Any:
    options = {"fastmath": True, "error_model": "numpy", "nogil": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return njit(**options)(function)


@_compiled
def project(vertices: Array, starts: Array, matrices: Array, points: Array) -> None:
    """Turn a mesh's `vertices` into `points`, 5 x N: pixel x and y, nearness, brightness and height.

    `matrices`, bodies x 4 x 4, take a body's positions to x and y times depth, depth, and height.
    """
    for body in range(len(matrices)):
        m = matrices[body]
        for row in range(4):
            a, b, c, d = m[row, 0], m[row, 1], m[row, 2], m[row, 3]
            out = points[4 if row == 3 else row]
            for i in range(uint64(starts[body]), uint64(starts[body + 1])):
                out[i] = a * vertices[0, i] + b * vertices[1, i] + c * vertices[2, i] + d
    xs, ys, depths = points[0], points[1], points[2]
    for i in range(uint64(starts[-1])):
        inverse = _ONE / max(depths[i], float32(NEAR / 2))
        xs[i] *= inverse
        ys[i] *= inverse
        depths[i] = inverse * float32(NEAR * _NEAREST)


@_compiled
def light(vertices: Array, starts: Array, lights: Array, shades: Array) -> None:
    """Each vertex's brightness, 0 to 255. `lights`, bodies x 4 x 3: towards key, sky, eye and gloss."""
    for body in range(len(lights)):
        m = lights[body]
        kx, ky, kz, ux, uy, uz = m[0, 0], m[0, 1], m[0, 2], m[1, 0], m[1, 1], m[1, 2]
        vx, vy, vz, hx, hy, hz = m[2, 0], m[2, 1], m[2, 2], m[3, 0], m[3, 1], m[3, 2]
        for i in range(uint64(starts[body]), uint64(starts[body + 1])):
            x, y, z, albedo = vertices[3, i], vertices[4, i], vertices[5, i], vertices[6, i]
            key = max(kx * x + ky * y + kz * z, _ZERO)
            sky = ux * x + uy * y + uz * z
            facing = max(vx * x + vy * y + vz * z, _ZERO)
            gloss = max(hx * x + hy * y + hz * z, _ZERO) ** 8
            diffuse = float32(0.36) + float32(0.08) * sky + float32(0.44) * key + float32(0.3) * facing
            shades[i] = min(albedo * diffuse + float32(0.13) * gloss, float32(0.99)) * float32(255) + _ONE


@_compiled
def fill(points: Array, faces: Array, places: Array, samples: Array, spans: Array) -> None:
    """Draw the triangles that face the camera, above the floor, into `samples` (rows x width * SAMPLES).

    `places` is x and y of each sample of the top row. `spans` grows to hold the pixels touched in each row.
    """
    height, width = float32(samples.shape[0]), float32(samples.shape[1] // SAMPLES)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        x, y = points[0, a], points[1, a]
        bx, by, cx, cy = points[0, b] - x, points[1, b] - y, points[0, c] - x, points[1, c] - y
        area = by * cx - bx * cy
        if area < float32(1e-4) or max(points[2, a], points[2, b], points[2, c]) > float32(_NEAREST):
            continue
        left, right = max(x + min(bx, cx, _ZERO), _ZERO), min(x + max(bx, cx, _ZERO), width - _HALF)
        top, bottom = max(y + min(by, cy, _ZERO), _ZERO), min(y + max(by, cy, _ZERO), height - _HALF)
        if left > right or top > bottom:
            continue
        ux, uy, vx, vy = -cy / area, cx / area, by / area, -bx / area
        near, near_u, near_v = points[2, a], points[2, b] - points[2, a], points[2, c] - points[2, a]
        shade, shade_u, shade_v = points[3, a], points[3, b] - points[3, a], points[3, c] - points[3, a]
        high, high_u, high_v = points[4, a], points[4, b] - points[4, a], points[4, c] - points[4, a]
        first, last = int32(left), int32(right) + 1
        for row in range(uint64(top), uint64(bottom) + uint64(1)):
            spans[row, 0], spans[row, 1] = min(spans[row, 0], first), max(spans[row, 1], last)
            down = float32(row) - y
            for k in range(uint64(first * SAMPLES), uint64(last * SAMPLES)):
                dx, dy = places[0, k] - x, places[1, k] + down
                u, v = ux * dx + uy * dy, vx * dx + vy * dy
                inside = min(u, v, _ONE - u - v, high + high_u * u + high_v * v) > float32(-1e-4)
                value = int32(int32(near + near_u * u + near_v * v) << _SHADE_BITS)
                value = int32(value | int32(shade + shade_u * u + shade_v * v))
                samples[row, k] = max(samples[row, k], value if inside else int32(0))


@_compiled
def blend(samples: Array, spans: Array, ink: Array, luma: Array, chroma: Array) -> None:
    """Lay what `fill` drew over a pane, and clear `samples` and `spans` for the next layer.

    `ink` is the opacity, the luma at brightness 0, the luma per unit of brightness, and the two chromas.
    """
    opacity, base, gain = ink[0] / float32(SAMPLES), ink[1], ink[2]
    cover = np.empty((2, luma.shape[1]), float32)
    for pair in range(chroma.shape[1]):
        first = uint64(min(spans[2 * pair, 0], spans[2 * pair + 1, 0]) // 2)
        last = uint64((max(spans[2 * pair, 1], spans[2 * pair + 1, 1]) + 1) // 2)
        for half in range(2):
            row = 2 * pair + half
            for x in range(first + first, last + last):
                count, total = int32(0), int32(0)
                for k in range(uint64(SAMPLES)):
                    value = samples[row, x * uint64(SAMPLES) + k]
                    count = int32(count + int32(value > 0))
                    total = int32(total + (value & _SHADE_MASK))
                alpha = float32(count) * opacity
                cover[half, x] = alpha
                painted = base * alpha + gain * opacity * float32(total)
                luma[row, x] = int32(float32(luma[row, x]) * (_ONE - alpha) + painted + _HALF)
            for k in range(first * uint64(2 * SAMPLES), last * uint64(2 * SAMPLES)):
                samples[row, k] = 0
            spans[row, 0], spans[row, 1] = luma.shape[1], 0
        for plane in range(2):
            colour = ink[3 + plane]
            for x in range(first, last):
                even, odd = x + x, x + x + uint64(1)
                alpha = (cover[0, even] + cover[0, odd] + cover[1, even] + cover[1, odd]) * float32(0.25)
                under = float32(chroma[plane, pair, x])
                chroma[plane, pair, x] = int32(under + (colour - under) * alpha + _HALF)


@_compiled
def draw_floor(rows: Array, luma: Array) -> None:
    """Paint a chequerboard. Each pixel is averaged over the floor that it covers, so nothing shimmers.

    A row of `rows` holds, for the grid's two axes in turn, in tiles: the place of the first pixel, the step
    to the next pixel, the step to the next row at the first pixel, and its change a pixel. Then come the
    row's luma and its contrast.
    """
    for y in range(len(rows)):
        r = rows[y]
        u0, du, u_down, u_fan, v0, dv, v_down, v_fan = r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7]
        base, contrast = r[8] + _HALF, r[9]
        for x in range(uint64(luma.shape[1])):
            at = float32(int32(x))
            u = _stripe(u0 + du * at, abs(du) + abs(u_down + u_fan * at))
            v = _stripe(v0 + dv * at, abs(dv) + abs(v_down + v_fan * at))
            luma[y, x] = int32(base + contrast * u * v)


@njit(inline="always")
def _stripe(place: Any, footprint: Any) -> Any:
    """1 and -1 on alternate tiles, with a ramp between them as wide as `footprint`."""
    turn = (place - _HALF) * _HALF
    return min(max((_ONE - abs(turn - np.rint(turn)) * float32(4)) / footprint, -_ONE), _ONE)
