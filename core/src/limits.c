// SPDX-License-Identifier: MIT
// This file limits a joint's swing about each of its own X and Z, which also makes hinges.
//
// A swing (w, x, 0, z) is 2 atan(x / w) about X and 2 atan(z / w) about Z. So each end of a range
// is a plane among quaternions, and a blend of two swings that keep their limits keeps them too.
#include "stages.h"

static AxisLimit axis_limit(double least, double most, double cone) {
    // Keys can cross a range's ends. The cone has the last word.
    most = greater(least, most);
    bool is_set = least > -cone || most < cone;
    least = clamp(least, -cone, cone);
    most = clamp(most, -cone, cone);
    if (!is_set) {
        return (AxisLimit){0};
    }
    return (AxisLimit){.middle = sk_cos_sin((most + least) * (PI / 720)),
                       .reach = sk_cos_sin((most - least) * (PI / 720)),
                       .is_set = true,
                       .is_locked = least == 0 && most == 0};
}

void sk_set_axis_limits(const double* settings, Coefficients* coefficients) {
    double cone = settings[SK_MAX_ANGLE_DEGREES];
    AxisLimit* limits = coefficients->axis_limits;
    limits[0] =
        axis_limit(settings[SK_LIMIT_X_DEGREES_LEAST], settings[SK_LIMIT_X_DEGREES_MOST], cone);
    limits[1] =
        axis_limit(settings[SK_LIMIT_Z_DEGREES_LEAST], settings[SK_LIMIT_Z_DEGREES_MOST], cone);
    coefficients->has_axis_limits = limits[0].is_set || limits[1].is_set;
}

// Return the unit normal of the nearer end of a range. Its product with a rotation is half of the
// radians by which that has passed the end. `axis` is 0 for X and 1 for Z.
static Quat outward_of(const AxisLimit* limit, int axis, Quat rotation) {
    CosSin middle = limit->middle;
    double part = axis == 0 ? rotation.x : rotation.z;
    double along = middle.cos * rotation.w + middle.sin * part;
    double aside = middle.cos * part - middle.sin * rotation.w;
    double of_aside = aside < 0 ? -limit->reach.cos : limit->reach.cos;
    double of_along = along < 0 ? limit->reach.sin : -limit->reach.sin;
    double w = of_along * middle.cos - of_aside * middle.sin;
    part = of_along * middle.sin + of_aside * middle.cos;
    return axis == 0 ? (Quat){w, part, 0, 0} : (Quat){w, 0, 0, part};
}

Quat sk_within_axis_limits(Quat rotation, const AxisLimit* limits, double give) {
    // Mending one axis changes the other's angle a little, so each has two turns.
    for (int turn = 0; turn < 4; turn++) {
        int axis = turn % 2;
        if (limits[axis].is_locked) {
            rotation = axis == 0 ? (Quat){rotation.w, 0, 0, rotation.z}
                                 : (Quat){rotation.w, rotation.x, 0, 0};
        } else if (limits[axis].is_set) {
            Quat outward = outward_of(&limits[axis], axis, rotation);
            double beyond = greater(quat_dot(outward, rotation) - give / 2, 0);
            rotation = quat_add_scaled(rotation, outward, -beyond);
        }
    }
    return quat_unit(rotation);
}

void sk_add_axis_limits(Quat start, const double* change, const AxisLimit* limits, double firmness,
                        JointResponse* response) {
    Quat rotation = turned(start, change[0], change[1]);
    for (int axis = 0; axis < 2; axis++) {
        if (limits[axis].is_locked) {
            response->torques[axis] -= firmness * change[axis];
            response->matrix[axis == 0 ? 0 : 2] += firmness;
            continue;
        }
        Quat outward = outward_of(&limits[axis], axis, rotation);
        double beyond = 2 * quat_dot(outward, rotation);
        if (limits[axis].is_set && beyond > 1e-14) {
            double out_x = 2 * quat_dot(rate_about_x(start), outward);
            double out_z = 2 * quat_dot(rate_about_z(start), outward);
            response->torques[0] -= firmness * beyond * out_x;
            response->torques[1] -= firmness * beyond * out_z;
            response->matrix[0] += firmness * out_x * out_x;
            response->matrix[1] += firmness * out_x * out_z;
            response->matrix[2] += firmness * out_z * out_z;
            response->is_at_limit = true;
        }
    }
}
