// SPDX-License-Identifier: MIT
// This file has the arithmetic of nodes' transforms, and of rigid motions.
#pragma once

#include "../src/elementary.h"
#include "../src/vector.h"
#include "swaykit_rig.h"

// This rotates, and then moves.
typedef struct Rigid {
    Quat rotation;
    Vec3 position;
} Rigid;

#define NO_MOTION ((Rigid){{1, 0, 0, 0}, {0, 0, 0}})
#define NO_TRANSFORM ((SkTransform){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}})
#define UP ((Vec3){0, 0, 1})

// This takes glTF's axes to the solver's, and the next takes them back.
#define TO_Z_UP ((SkTransform){{1, 0, 0}, {0, 0, 1}, {0, -1, 0}, {0, 0, 0}})
#define TO_Y_UP ((SkTransform){{1, 0, 0}, {0, 0, -1}, {0, 1, 0}, {0, 0, 0}})

static inline Vec3 transform_vector(const SkTransform* t, Vec3 v) {
    return add_scaled(add_scaled(scale(t->x, v.x), t->y, v.y), t->z, v.z);
}

static inline Vec3 transform_point(const SkTransform* t, Vec3 point) {
    return add(t->origin, transform_vector(t, point));
}

// Return the transform that applies `b`, and then `a`.
static inline SkTransform compose(const SkTransform* a, const SkTransform* b) {
    return (SkTransform){transform_vector(a, b->x), transform_vector(a, b->y),
                         transform_vector(a, b->z), transform_point(a, b->origin)};
}

static inline double determinant(const SkTransform* t) { return dot(cross(t->x, t->y), t->z); }

// Return the transform that `a` must follow to give `b`. The determinant of `a` must not be 0.
static inline SkTransform relative_to(const SkTransform* a, const SkTransform* b) {
    Vec3 across = cross(a->y, a->z);
    double factor = 1 / dot(a->x, across);
    Axes rows = {scale(across, factor), scale(cross(a->z, a->x), factor),
                 scale(cross(a->x, a->y), factor)};
    return (SkTransform){into_axes(&rows, b->x), into_axes(&rows, b->y), into_axes(&rows, b->z),
                         into_axes(&rows, sub(b->origin, a->origin))};
}

static inline bool is_invertible(const SkTransform* t) { return absolute(determinant(t)) > TINY; }

static inline SkTransform transform_of_local(const SkLocal* local) {
    Axes axes = axes_of(local->rotation);
    return (SkTransform){scale(axes.x, local->scale.x), scale(axes.y, local->scale.y),
                         scale(axes.z, local->scale.z), local->translation};
}

static inline SkTransform transform_of_rigid(Rigid rigid) {
    Axes axes = axes_of(rigid.rotation);
    return (SkTransform){axes.x, axes.y, axes.z, rigid.position};
}

// This is Shepperd's method. It gives a valid rotation even for axes that are scaled to nothing.
static inline Quat quat_of_axes(const Axes* a) {
    double trace = a->x.x + a->y.y + a->z.z;
    Vec3 turn = {a->y.z - a->z.y, a->z.x - a->x.z, a->x.y - a->y.x};
    Vec3 sums = {a->y.z + a->z.y, a->z.x + a->x.z, a->x.y + a->y.x};
    if (trace >= 0) {
        return quat_unit((Quat){1 + trace, turn.x, turn.y, turn.z});
    }
    if (a->x.x >= a->y.y && a->x.x >= a->z.z) {
        return quat_unit((Quat){turn.x, 1 + 2 * a->x.x - trace, sums.z, sums.y});
    }
    if (a->y.y >= a->z.z) {
        return quat_unit((Quat){turn.y, sums.z, 1 + 2 * a->y.y - trace, sums.x});
    }
    return quat_unit((Quat){turn.z, sums.y, sums.x, 1 + 2 * a->z.z - trace});
}

// Return right-handed axes whose Y is a unit vector, and whose X is as near to `side` as it can be.
static inline Axes axes_along(Vec3 along, Vec3 side) {
    side = reject(side, along);
    double width = norm(side);
    side = width > 1e-12 ? scale(side, 1 / width) : perpendicular(along);
    return (Axes){side, along, cross(side, along)};
}

// Z keeps its exact direction, because it is a plane's normal and a capsule's axis.
static inline Rigid rigid_part(const SkTransform* t) {
    Vec3 z = unit(t->z);
    Vec3 x = unit(reject(t->x, z));
    return (Rigid){quat_of_axes(&(Axes){x, cross(z, x), z}), t->origin};
}

static inline Vec3 move_point(Rigid motion, Vec3 point) {
    return add(motion.position, rotate(motion.rotation, point));
}

// Return the motion `b`, and then `a`.
static inline Rigid rigid_mul(Rigid a, Rigid b) {
    return (Rigid){quat_mul(a.rotation, b.rotation), move_point(a, b.position)};
}

static inline Rigid rigid_inverse(Rigid a) {
    Quat back = conjugate(a.rotation);
    return (Rigid){back, scale(rotate(back, a.position), -1)};
}

// Return the one of a rotation's two quaternions that is nearer to another.
static inline Quat nearest_to(Quat other, Quat q) {
    return quat_dot(other, q) < 0 ? (Quat){-q.w, -q.x, -q.y, -q.z} : q;
}

// Unlike `nlerp`, this gives equal ends the same bits at every share, so springs can fall asleep.
static inline Quat quat_between(Quat a, Quat b, double share) {
    return quat_unit(quat_add_scaled(a, quat_sub(nearest_to(a, b), a), share));
}

static inline Rigid rigid_between(Rigid a, Rigid b, double share) {
    return (Rigid){quat_between(a.rotation, b.rotation, share),
                   lerp(a.position, b.position, share)};
}

// Return the rotation by a share of another's angle, about the same axis.
static inline Quat part_of_turn(Quat turn, double share) {
    // Four halvings leave an angle so small that three terms give its arcsine.
    Quat small = nearest_to(IDENTITY, turn);
    for (int round = 0; round < 4; round++) {
        small.w += 1;
        small = quat_unit(small);
    }
    Vec3 axis = {small.x, small.y, small.z};
    double sine = norm(axis);
    double angle = sine * (1 + square(sine) * (1.0 / 6 + square(sine) * 3 / 40));
    CosSin half = sk_cos_sin(16 * angle * share);
    axis = scale(unit(axis), half.sin);
    return (Quat){half.cos, axis.x, axis.y, axis.z};
}

// This turns at an even pace, as glTF's keys do. For a small turn the two ways agree.
static inline Quat slerp(Quat a, Quat b, double share) {
    if (same_quat(a, b)) {
        return a;
    }
    if (absolute(quat_dot(a, b)) > 0.9999) {
        return quat_between(a, b, share);
    }
    return quat_mul(a, part_of_turn(quat_mul(conjugate(a), b), share));
}
