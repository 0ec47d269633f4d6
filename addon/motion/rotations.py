"""Rotations in bulk. A quaternion is (..., 4) in Blender's order, w first."""

import numpy as np

from .arrays import TINY, Floats, dot, norm, perpendicular, stacked, transposed, unit

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])


def multiply(a: Floats, b: Floats) -> Floats:
    aw, ax, ay, az = np.moveaxis(a, -1, 0)
    bw, bx, by, bz = np.moveaxis(b, -1, 0)
    return stacked(
        [
            aw * bw - ax * bx - ay * by - az * bz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
        ]
    )


def conjugate(quaternions: Floats) -> Floats:
    return quaternions * (1, -1, -1, -1)


# A rotation matrix is linear in the sixteen products of its quaternion's parts, so one matrix
# product converts any number of them. Entry [i, j, row, column] is the share of q[i] q[j].
_BASIS = np.eye(4)
MATRIX_OF_PRODUCTS = transposed(
    multiply(multiply(_BASIS[:, None, None], _BASIS[1:]), conjugate(_BASIS)[:, None])[..., 1:]
)


def to_matrices(quaternions: Floats) -> Floats:
    """Matrices (..., 3, 3) of unit quaternions."""
    products = np.einsum("...i,...j->...ij", quaternions, quaternions).reshape(-1, 16)
    return (products @ MATRIX_OF_PRODUCTS.reshape(16, 9)).reshape(*quaternions.shape[:-1], 3, 3)


def from_matrices(matrices: Floats) -> Floats:
    """Quaternions with w >= 0 of rotation matrices (..., 3, 3)."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(matrices, (-2, -1), (0, 1))
    # Every row of 4 q qᵀ is a multiple of q. The one with the largest diagonal is the most exact.
    ww, wx, wy, wz = 1 + xx + yy + zz, zy - yz, xz - zx, yx - xy
    best, largest = np.array([ww, wx, wy, wz], float), ww
    if (ww < 2).any():  # The diagonal adds up to 4.
        for number, row in enumerate(
            (
                (wx, 1 + xx - yy - zz, xy + yx, xz + zx),
                (wy, xy + yx, 1 - xx + yy - zz, yz + zy),
                (wz, xz + zx, yz + zy, 1 - xx - yy + zz),
            ),
            start=1,
        ):
            best = np.where(row[number] > largest, row, best)
            largest = np.maximum(largest, row[number])
        best *= np.where(best[0] < 0, -1, 1)
    return unit(np.moveaxis(best, 0, -1))


def from_axis_angle(axes: Floats, radians: Floats) -> Floats:
    half = radians[..., None] / 2
    turns = np.concatenate([np.cos(half), unit(axes) * np.sin(half)], axis=-1)
    return np.where(norm(axes)[..., None] > 0, turns, IDENTITY)


def to_axis_angle(quaternions: Floats) -> Floats:
    """Blender's four numbers for each rotation: the angle, then the axis."""
    sine = norm(quaternions[..., 1:])[..., None]
    axes = np.where(sine > 1e-9, quaternions[..., 1:] / (sine + TINY), (0, 1, 0))
    return np.concatenate([2 * np.arctan2(sine, quaternions[..., :1]), axes], axis=-1)


def between(start: Floats, end: Floats) -> Floats:
    """The shortest turns from one set of directions (..., 3) to another."""
    start, end = unit(start), unit(end)
    w = 1 + dot(start, end)[..., None]
    axes = np.where(w > 1e-12, np.cross(start, end), perpendicular(start))
    return unit(np.concatenate([w, axes], axis=-1))


def from_up(directions: Floats) -> Floats:
    """The shortest turns from +Z to unit directions (..., 3) that do not point straight down."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return unit(np.stack([1 + z, -y, x, np.zeros_like(x)], axis=-1))


def about_z(quaternions: Floats) -> Floats:
    """The part of each turn that is about Z."""
    return unit(quaternions * (1, 0, 0, 1) + (TINY**0.5, 0, 0, 0))


def from_eulers(eulers: Floats, order: str) -> Floats:
    """Quaternions of Euler angles (..., 3). The order, such as "XYZ", is Blender's."""
    turns = IDENTITY
    for axis in map("XYZ".index, order):
        axes = np.broadcast_to(np.eye(3)[axis], eulers.shape)
        turns = multiply(from_axis_angle(axes, eulers[..., axis]), turns)
    return turns


def to_eulers(quaternions: Floats, order: str, near: Floats) -> Floats:
    """The Euler angles (..., 3) for each rotation that lie nearest to `near`."""
    i, j, k = map("XYZ".index, order)
    sign = 1 if (j - i) % 3 == 1 else -1
    m = to_matrices(quaternions)
    level = np.hypot(m[..., i, i], m[..., j, i])
    angles = np.empty((*level.shape, 3))
    # In gimbal lock the first and last axes coincide, so the first keeps its angle.
    first = np.where(level > 1e-7, np.arctan2(sign * m[..., k, j], m[..., k, k]), near[..., i])
    sine, cosine = sign * np.sin(first), np.cos(first)
    angles[..., i] = first
    angles[..., j] = np.arctan2(-sign * m[..., k, i], level)
    angles[..., k] = sign * np.arctan2(
        sine * m[..., i, k] - cosine * m[..., i, j], cosine * m[..., j, j] - sine * m[..., j, k]
    )
    twin = angles + np.pi
    twin[..., j] = np.pi - angles[..., j]
    one, two = ((both - near + np.pi) % (2 * np.pi) - np.pi for both in (angles, twin))
    return near + np.where((dot(one, one) <= dot(two, two))[..., None], one, two)


def to_euler_curves(quaternions: Floats, order: str, start: Floats) -> Floats:
    """Euler angles (frames, ..., 3) that begin near `start` and never wrap."""
    curves = []
    for frame in quaternions:
        start = to_eulers(frame, order, start)
        curves.append(start)
    return np.array(curves)


def without_flips(quaternions: Floats) -> Floats:
    """The same rotations (frames, ..., 4), each on the side of the one before it."""
    flipped = dot(quaternions[1:], quaternions[:-1]) < 0
    same = quaternions.copy("K")
    if flipped.any():
        same[1:] *= np.cumprod(np.where(flipped, -1, 1), 0)[..., None]
    return same


def mix(a: Floats, b: Floats, share: Floats | float) -> Floats:
    """From a at 0 to b at 1 the short way round, as Blender plays linear keys."""
    return unit(a + (np.where(dot(a, b)[..., None] < 0, -b, b) - a) * share)


def slerp(a: Floats, b: Floats, share: Floats) -> Floats:
    """From a at 0 to b at 1 the short way round, at an even rate. `share` is (..., 1)."""
    cosine = dot(a, b)[..., None]
    angle = np.arccos(np.minimum(np.abs(cosine), 1)) + 1e-9
    return unit(
        a * np.sin((1 - share) * angle) + np.where(cosine < 0, -b, b) * np.sin(share * angle)
    )


def scaled(quaternions: Floats, shares: Floats) -> Floats:
    """The same turns by a share (...) of their angle, the short way round."""
    short = np.where(quaternions[..., :1] < 0, -quaternions, quaternions)
    turns = to_axis_angle(short)
    return from_axis_angle(turns[..., 1:], turns[..., 0] * shares)


def decompose(matrices: Floats, signs: Floats) -> tuple[Floats, Floats, Floats]:
    """Location, rotation and scale of matrices (..., 4, 4). Shear is dropped.

    A mirror can be put on any axes. `signs` (..., 3) says which the scale should have, and X
    flips where they disagree with the matrix.
    """
    linear = matrices[..., :3, :3]
    scale = norm(transposed(linear)) * np.where(signs < 0, -1, 1)
    scale[..., 0] *= np.where(np.linalg.det(linear) * scale.prod(axis=-1) < 0, -1, 1)
    axes = linear / np.where(scale == 0, 1, scale)[..., None, :]
    for axis in range(3):  # An axis that is scaled to nothing still follows from the other two.
        lost = scale[..., axis] == 0
        axes[lost, :, axis] = np.cross(axes[lost, :, axis - 2], axes[lost, :, axis - 1])
    return matrices[..., :3, 3], from_matrices(axes), scale
