"""This module converts and combines arrays of rotations.

A quaternion is (..., 4) in Blender's order, with w first. Angles are in radians.
"""

import numpy as np

from .arrays import (
    TINY,
    Floats,
    cross,
    determinant,
    dot,
    norm,
    perpendicular,
    stacked,
    transposed,
    unit,
    unstacked,
)

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def multiply(a: Floats, b: Floats) -> Floats:
    """Return the quaternion products `a b`, which rotate by `b` first and then by `a`."""
    aw, ax, ay, az = unstacked(a)
    bw, bx, by, bz = unstacked(b)
    return stacked(
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def conjugate(quaternions: Floats) -> Floats:
    return quaternions * (1, -1, -1, -1)


def to_matrices(quaternions: Floats) -> Floats:
    """Convert unit quaternions to rotation matrices (..., 3, 3)."""
    w, x, y, z = unstacked(quaternions)
    ww, xx, yy, zz = w * w, x * x, y * y, z * z
    wx, wy, wz, xy, xz, yz = 2 * w * x, 2 * w * y, 2 * w * z, 2 * x * y, 2 * x * z, 2 * y * z
    rows = (
        (ww + xx - yy - zz, xy - wz, xz + wy),
        (xy + wz, ww - xx + yy - zz, yz - wx),
        (xz - wy, yz + wx, ww - xx - yy + zz),
    )
    return np.array(rows).transpose(*range(2, 2 + w.ndim), 0, 1)


def from_matrices(matrices: Floats) -> Floats:
    """Convert rotation matrices (..., 3, 3) to quaternions with w >= 0."""
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = map(unstacked, unstacked(matrices))
    # Every row of 4 q qᵀ is a multiple of q. The row with the largest diagonal is the most exact.
    ww, wx, wy, wz = 1 + xx + yy + zz, zy - yz, xz - zx, yx - xy
    best, largest = np.array([ww, wx, wy, wz], float), ww
    if (ww < 2).any():  # The diagonal adds up to 4, so otherwise the first row is the best.
        x_row = wx, 1 + xx - yy - zz, xy + yx, xz + zx
        y_row = wy, xy + yx, 1 - xx + yy - zz, yz + zy
        z_row = wz, xz + zx, yz + zy, 1 - xx - yy + zz
        for index, row in enumerate((x_row, y_row, z_row), start=1):
            best = np.where(row[index] > largest, row, best)
            largest = np.maximum(largest, row[index])
        best *= np.where(best[0] < 0, -1, 1)
    return unit(best.transpose(*range(1, best.ndim), 0))


def from_axis_angle(axes: Floats, radians: Floats) -> Floats:
    """Convert axes (..., 3) and angles (...) to quaternions. A zero axis gives the identity."""
    half = radians[..., None] / 2
    quaternions = np.concatenate([np.cos(half), unit(axes) * np.sin(half)], axis=-1)
    return np.where(norm(axes)[..., None] > 0, quaternions, IDENTITY)


def to_axis_angle(quaternions: Floats) -> Floats:
    """Convert quaternions to Blender's axis-angle form (..., 4): the angle, then the axis."""
    sine = norm(quaternions[..., 1:])[..., None]
    axes = np.where(sine > 1e-9, quaternions[..., 1:] / (sine + TINY), (0, 1, 0))
    return np.concatenate([2 * np.arctan2(sine, quaternions[..., :1]), axes], axis=-1)


def between(start: Floats, end: Floats) -> Floats:
    """Return the shortest rotations from the directions `start` (..., 3) to those of `end`."""
    start, end = unit(start), unit(end)
    w, axes = 1 + dot(start, end)[..., None], cross(start, end)
    if (is_opposite := w <= 1e-12).any():
        axes = np.where(is_opposite, perpendicular(start), axes)
    return unit(np.concatenate([w, axes], axis=-1))


def from_up(directions: Floats) -> Floats:
    """Return the shortest rotations from +Z to unit directions (..., 3) other than -Z."""
    x, y, z = unstacked(directions)
    return unit(np.stack([1 + z, -y, x, np.zeros_like(x)], axis=-1))


def about_z(quaternions: Floats) -> Floats:
    """Return each rotation's twist about Z, without its tilt."""
    return unit(quaternions * (1, 0, 0, 1) + (TINY**0.5, 0, 0, 0))


def from_eulers(eulers: Floats, order: str) -> Floats:
    """Convert Euler angles (..., 3) to quaternions. The order, such as "XYZ", is Blender's."""
    quaternions = IDENTITY
    for axis in map("XYZ".index, order):
        axes = np.broadcast_to(np.eye(3)[axis], eulers.shape)
        quaternions = multiply(from_axis_angle(axes, eulers[..., axis]), quaternions)
    return quaternions


def to_eulers(quaternions: Floats, order: str, near: Floats) -> Floats:
    """Convert quaternions to the Euler angles (..., 3) that lie nearest to the angles `near`."""
    i, j, k = map("XYZ".index, order)
    sign = 1 if (j - i) % 3 == 1 else -1
    m = to_matrices(quaternions)
    cos_second = np.hypot(m[..., i, i], m[..., j, i])
    angles = np.empty((*cos_second.shape, 3))
    # In gimbal lock the first and last axes coincide, so the first keeps its angle.
    first = np.where(cos_second > 1e-7, np.arctan2(sign * m[..., k, j], m[..., k, k]), near[..., i])
    sine, cosine = sign * np.sin(first), np.cos(first)
    angles[..., i] = first
    angles[..., j] = np.arctan2(-sign * m[..., k, i], cos_second)
    angles[..., k] = sign * np.arctan2(
        sine * m[..., i, k] - cosine * m[..., i, j], cosine * m[..., j, j] - sine * m[..., j, k]
    )
    flipped = angles + np.pi
    flipped[..., j] = np.pi - angles[..., j]
    a, b = ((eulers - near + np.pi) % (2 * np.pi) - np.pi for eulers in (angles, flipped))
    return near + np.where((dot(a, a) <= dot(b, b))[..., None], a, b)


def to_euler_curves(quaternions: Floats, order: str, start: Floats) -> Floats:
    """Convert quaternions to Euler curves (frames, ..., 3) that begin near `start`.

    Each frame stays near the frame before it, so the angles never wrap.
    """
    curves = []
    for frame in quaternions:
        start = to_eulers(frame, order, start)
        curves.append(start)
    return np.array(curves)


def without_flips(quaternions: Floats) -> Floats:
    """Return the same rotations (frames, ..., 4), with no change of sign between two frames."""
    flipped = dot(quaternions[1:], quaternions[:-1]) < 0
    continuous = quaternions.copy("K")
    if flipped.any():
        continuous[1:] *= np.cumprod(np.where(flipped, -1, 1), 0)[..., None]
    return continuous


def nlerp(a: Floats, b: Floats, factor: Floats | float) -> Floats:
    """Interpolate quaternions linearly, the short way round, as Blender plays linear keys."""
    return unit(a + (np.where(dot(a, b)[..., None] < 0, -b, b) - a) * factor)


def slerp(a: Floats, b: Floats, factor: Floats) -> Floats:
    """Interpolate quaternions at an even rate, the short way round. `factor` is (..., 1)."""
    cosine = dot(a, b)[..., None]
    angle = np.arccos(np.minimum(np.abs(cosine), 1)) + 1e-9
    b = np.where(cosine < 0, -b, b)
    return unit(a * np.sin((1 - factor) * angle) + b * np.sin(factor * angle))


def scaled(quaternions: Floats, factors: Floats) -> Floats:
    """Multiply the angle of each rotation, measured the short way round, by a factor (...)."""
    axis_angles = to_axis_angle(np.where(quaternions[..., :1] < 0, -quaternions, quaternions))
    return from_axis_angle(axis_angles[..., 1:], axis_angles[..., 0] * factors)


def decompose(matrices: Floats, signs: Floats) -> tuple[Floats, Floats, Floats]:
    """Split matrices (..., 4, 4) into locations, quaternions and scales. Shear is dropped.

    A mirror can be put on any axis, so `signs` (..., 3) gives the signs that the scale should have.
    The X scale flips where those signs disagree with the matrix's determinant.
    """
    linear = matrices[..., :3, :3]
    scale = norm(transposed(linear)) * np.where(signs < 0, -1, 1)
    scale[..., 0] *= np.where(determinant(linear) * scale.prod(axis=-1) < 0, -1, 1)
    axes = linear / np.where(scale == 0, 1, scale)[..., None, :]
    for axis in range(3):  # An axis that is scaled to nothing still follows from the other two.
        if (lost := scale[..., axis] == 0).any():
            axes[lost, :, axis] = cross(axes[lost, :, axis - 2], axes[lost, :, axis - 1])
    return matrices[..., :3, 3], from_matrices(axes), scale
