// SPDX-License-Identifier: MIT
// These functions measure distances to capsules. Most colliders are capsules, and most of a step is
// spent measuring them, so they are inlined. Other shapes are passed on to shapes.c.
#pragma once

#include "shapes.h"

// A capsule that its scale has squashed is measured to first order, which is exact at its surface.
static inline Nearest measure_capsule(const Shape* shape, Vec3 point) {
    Vec3 size = shape->size;
    double sign = shape->kind == SK_INSIDE_CAPSULE ? -1 : 1;
    point.z -= clamp(point.z, -shape->half_length, shape->half_length);
    point.x += 1e-12 * size.x; // A point exactly on the axis leaves along X.
    if (size.x == size.y && size.y == size.z) {
        double from_axis = norm(point);
        return (Nearest){0, (from_axis - size.x) * sign, scale(point, sign / (from_axis + TINY))};
    }
    Vec3 in_radii = div_each(point, size);
    double radii = norm(in_radii);
    Vec3 gradient = scale(div_each(in_radii, size), 1 / (radii + TINY));
    double flatness = sign / (norm(gradient) + TINY);
    return (Nearest){0, (radii - 1) * flatness, scale(gradient, flatness)};
}

static inline double deepest_in_capsule(const Shape* shape, Segment segment) {
    // Squash all else so that the capsule is round.
    Vec3 size = shape->size;
    Vec3 inverse = {size.y * size.z, size.x * size.z, size.x * size.y};
    Vec3 start = mul_each(segment.start, inverse);
    Vec3 along = mul_each(sub(segment.end, segment.start), inverse);
    double half = shape->half_length * inverse.z;
    double across = square(along.x) + square(along.y);
    double nearest_axis =
        clamp(-(start.x * along.x + start.y * along.y) / (across + TINY * TINY * TINY), 0, 1);
    start.z -= clamp(start.z + along.z * nearest_axis, -half, half);
    return clamp(-dot(start, along) / (dot(along, along) + TINY * TINY * TINY), 0, 1);
}

// `root` is the root of the point's chain, which tells the side of an open mesh that it hangs on.
static inline Nearest measure_point(const Shape* shape, Vec3 point, Vec3 root) {
    return shape->kind == SK_CAPSULE ? measure_capsule(shape, point)
                                     : sk_measure_other_point(shape, point, root);
}

static inline Nearest measure_segment(const Shape* shape, Segment segment, Vec3 root) {
    if (shape->kind != SK_CAPSULE) {
        return sk_measure_other_segment(shape, segment, root);
    }
    double share = same_vector(segment.start, segment.end) ? 1 : deepest_in_capsule(shape, segment);
    Nearest nearest = measure_capsule(shape, point_on(segment, share));
    nearest.share = share;
    return nearest;
}
