// SPDX-License-Identifier: MIT
// This file has the arithmetic of numbers, vectors and quaternions.
//
// The solver uses only + - * / and square roots, which IEEE 754 rounds in one way. So it gives the
// same bits on every machine, as long as the compiler fuses no multiply with an add.
#pragma once

#include "swaykit.h"

#include <stdbool.h>

typedef SkVec3 Vec3;
typedef SkQuat Quat;

// These are the columns of a rotation matrix.
typedef struct Axes {
    Vec3 x, y, z;
} Axes;

#define PI 3.14159265358979323846

// This is added to a divisor that may be 0.
#define TINY 1e-30

// This distance is farther than any other.
#define FAR 1e300

#define ZERO ((Vec3){0, 0, 0})
#define IDENTITY ((Quat){1, 0, 0, 0})

static inline double square_root(double x) { return __builtin_sqrt(x); }
static inline double square(double x) { return x * x; }
static inline double lesser(double a, double b) { return a < b ? a : b; }
static inline double greater(double a, double b) { return a > b ? a : b; }
static inline double absolute(double x) { return greater(x, -x); }
static inline double mix(double a, double b, double share) { return a + (b - a) * share; }
static inline bool is_finite(double x) { return absolute(x) < FAR; }

// A NaN gives `low`.
static inline double clamp(double x, double low, double high) {
    return lesser(greater(x, low), high);
}

static inline Vec3 add(Vec3 a, Vec3 b) { return (Vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec3 sub(Vec3 a, Vec3 b) { return (Vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vec3 scale(Vec3 a, double s) { return (Vec3){a.x * s, a.y * s, a.z * s}; }
static inline Vec3 add_scaled(Vec3 a, Vec3 b, double s) { return add(a, scale(b, s)); }
static inline Vec3 lerp(Vec3 a, Vec3 b, double share) { return add_scaled(a, sub(b, a), share); }
static inline Vec3 mul_each(Vec3 a, Vec3 b) { return (Vec3){a.x * b.x, a.y * b.y, a.z * b.z}; }
static inline Vec3 div_each(Vec3 a, Vec3 b) { return (Vec3){a.x / b.x, a.y / b.y, a.z / b.z}; }
static inline double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double norm(Vec3 a) { return square_root(dot(a, a)); }
static inline double distance(Vec3 a, Vec3 b) { return norm(sub(a, b)); }
static inline double largest(Vec3 a) { return greater(a.x, greater(a.y, a.z)); }
static inline bool same_vector(Vec3 a, Vec3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

// A zero vector stays zero.
static inline Vec3 unit(Vec3 a) { return scale(a, 1 / (norm(a) + TINY)); }

// Return `a` without its part along a unit vector.
static inline Vec3 reject(Vec3 a, Vec3 along) { return add_scaled(a, along, -dot(a, along)); }

static inline Vec3 cross(Vec3 a, Vec3 b) {
    return (Vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline Vec3 min_each(Vec3 a, Vec3 b) {
    return (Vec3){lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)};
}

static inline Vec3 max_each(Vec3 a, Vec3 b) {
    return (Vec3){greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

static inline Vec3 absolute_each(Vec3 a) { return max_each(a, scale(a, -1)); }

// Return some unit vector at right angles to a unit vector.
static inline Vec3 perpendicular(Vec3 a) {
    return unit(cross(a, absolute(a.x) < 0.6 ? (Vec3){1, 0, 0} : (Vec3){0, 1, 0}));
}

// Return the unit vector along the X, Y or Z axis that a vector has the most of.
static inline Vec3 largest_axis(Vec3 a) {
    if (a.x >= a.y && a.x >= a.z) {
        return (Vec3){1, 0, 0};
    }
    return a.y >= a.z ? (Vec3){0, 1, 0} : (Vec3){0, 0, 1};
}

static inline Quat quat_mul(Quat a, Quat b) {
    return (Quat){a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
                  a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                  a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
                  a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w};
}

static inline Quat quat_add_scaled(Quat a, Quat b, double s) {
    return (Quat){a.w + b.w * s, a.x + b.x * s, a.y + b.y * s, a.z + b.z * s};
}

static inline Quat quat_sub(Quat a, Quat b) { return quat_add_scaled(a, b, -1); }
static inline Quat conjugate(Quat a) { return (Quat){a.w, -a.x, -a.y, -a.z}; }

static inline double quat_dot(Quat a, Quat b) {
    return a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline bool same_quat(Quat a, Quat b) {
    return a.w == b.w && a.x == b.x && a.y == b.y && a.z == b.z;
}

// A zero quaternion gives the identity.
static inline Quat quat_unit(Quat a) {
    double squared = quat_dot(a, a);
    if (squared < TINY) {
        return IDENTITY;
    }
    double s = 1 / square_root(squared);
    return (Quat){a.w * s, a.x * s, a.y * s, a.z * s};
}

// Interpolate two unit quaternions the short way round.
static inline Quat nlerp(Quat a, Quat b, double share) {
    double toward = quat_dot(a, b) < 0 ? -share : share;
    return quat_unit(quat_add_scaled(quat_add_scaled(a, a, -share), b, toward));
}

static inline Vec3 x_axis(Quat q) {
    return (Vec3){1 - 2 * (q.y * q.y + q.z * q.z), 2 * (q.x * q.y + q.w * q.z),
                  2 * (q.x * q.z - q.w * q.y)};
}

static inline Vec3 y_axis(Quat q) {
    return (Vec3){2 * (q.x * q.y - q.w * q.z), 1 - 2 * (q.x * q.x + q.z * q.z),
                  2 * (q.y * q.z + q.w * q.x)};
}

static inline Vec3 z_axis(Quat q) {
    return (Vec3){2 * (q.x * q.z + q.w * q.y), 2 * (q.y * q.z - q.w * q.x),
                  1 - 2 * (q.x * q.x + q.y * q.y)};
}

static inline Axes axes_of(Quat q) { return (Axes){x_axis(q), y_axis(q), z_axis(q)}; }

static inline Vec3 rotate(Quat q, Vec3 v) {
    Vec3 axis = {q.x, q.y, q.z};
    return add_scaled(v, cross(axis, add_scaled(cross(axis, v), v, q.w)), 2);
}

static inline Vec3 out_of_axes(const Axes* axes, Vec3 v) {
    return add_scaled(add_scaled(scale(axes->x, v.x), axes->y, v.y), axes->z, v.z);
}

static inline Vec3 into_axes(const Axes* axes, Vec3 v) {
    return (Vec3){dot(axes->x, v), dot(axes->y, v), dot(axes->z, v)};
}
