// SPDX-License-Identifier: MIT
// This file has what acts inside one joint: its spring, its cone of largest swing, and its stretch.
#include "stages.h"

// Turns about X and Z add up to some twist. Take it out, except near a half turn, where twist and
// swing cannot be told apart.
Quat sk_untwisted(Quat rotation) {
    rotation.y *= greater(1 - square(rotation.w), 0);
    return quat_unit(rotation);
}

Quat sk_within_cone(Quat rotation, CosSin half_limit) {
    double squared = square(rotation.x) + square(rotation.z);
    if (!(squared > square(half_limit.sin))) {
        return rotation;
    }
    double sideways = half_limit.sin / square_root(squared);
    double along = half_limit.cos / (square_root(square(rotation.w) + square(rotation.y)) + TINY);
    return quat_unit((Quat){rotation.w * along, rotation.x * sideways, rotation.y * along,
                            rotation.z * sideways});
}

// Return the twist that undoes what a radian about X, and one about Z, would add to a swing. Taking
// it out afterward moves the children, which feeds a swirl into cloth that is pressed hard.
Vec3 sk_twists_of_turns(Quat rotation) {
    double factor = rotation.w / greater(square(rotation.w), 0.1);
    return (Vec3){-rotation.z * factor, 0, rotation.x * factor};
}

Joint sk_changed_joint(Joint joint, const double* change, double share, bool with_twists) {
    Vec3 turn = {change[0] * share, 0, change[1] * share};
    Quat q = turned(joint.rotation, turn.x, turn.z);
    if (with_twists) {
        double twist = dot(sk_twists_of_turns(joint.rotation), turn);
        q = quat_mul(q, (Quat){1, 0, twist / 2, 0});
    }
    joint.rotation = quat_unit(q);
    joint.extent += change[2] * share;
    return joint;
}

Joint sk_within_limits(Joint joint, const Coefficients* coefficients) {
    double give = coefficients->shortest < coefficients->longest ? LIMIT_GIVE : 0;
    if (coefficients->has_axis_limits) {
        joint.rotation =
            sk_within_axis_limits(joint.rotation, coefficients->axis_limits, LIMIT_GIVE);
    }
    joint.rotation = sk_within_cone(joint.rotation, coefficients->loose_limit);
    joint.extent = clamp(joint.extent, coefficients->shortest - give, coefficients->longest + give);
    return joint;
}

// The cone acts as a very stiff spring on the angle by which a joint has passed it.
static void add_cone(Quat start, const double* change, CosSin limit, double firmness,
                     JointResponse* response) {
    Quat q = turned(start, change[0], change[1]);
    double squared = square(q.x) + square(q.z);
    // A change only lengthens a quaternion, so what passes this quick test is within its limit.
    if (!(squared > square(limit.sin))) {
        return;
    }
    double sideways = square_root(squared);
    double along = square_root(square(q.w) + square(q.y));
    double beyond = 2 * (limit.cos * sideways - limit.sin * along);
    if (!(beyond > 1e-14)) {
        return;
    }
    double of_sideways = 2 * limit.cos / sideways;
    double of_along = -2 * limit.sin / (along + TINY);
    Quat outward = {q.w * of_along, q.x * of_sideways, q.y * of_along, q.z * of_sideways};
    Quat around = {0, -q.z, 0, q.x};
    // A spring that leans on its cone slides sideways only by climbing the cone's curve.
    double curve = beyond * of_sideways / squared;
    double out_x = quat_dot(rate_about_x(start), outward);
    double out_z = quat_dot(rate_about_z(start), outward);
    double side_x = quat_dot(rate_about_x(start), around);
    double side_z = quat_dot(rate_about_z(start), around);
    response->torques[0] -= firmness * beyond * out_x;
    response->torques[1] -= firmness * beyond * out_z;
    response->matrix[0] += firmness * (out_x * out_x + curve * side_x * side_x);
    response->matrix[1] += firmness * (out_x * out_z + curve * side_x * side_z);
    response->matrix[2] += firmness * (out_z * out_z + curve * side_z * side_z);
    response->is_at_limit = true;
}

// A length is elastic within its range and very stiff beyond it. A rope does not resist shrinking.
static void add_stretch(const Island* island, int32_t spring, double extent,
                        JointResponse* response) {
    const Coefficients* coefficients = &island->states[spring].coefficients;
    const Node* node = &island->work->nodes[spring];
    bool is_slack = island->springs[spring].is_rope && extent < 1;
    double beyond = extent - clamp(extent, coefficients->shortest, coefficients->longest);
    double elastic = is_slack ? 0 : node->stretch_stiffness;
    double wall = beyond == 0 ? 0 : node->extent_firmness;
    response->torques[2] -= elastic * (extent - 1) + wall * beyond;
    response->matrix[3] += elastic + wall;
    response->extent_range = is_slack + 2 * (beyond < 0) + 4 * (beyond > 0);
}

JointResponse sk_joint_response(const Island* island, int32_t spring, const double* change) {
    const Node* node = &island->work->nodes[spring];
    const Joint* joint = &island->work->bodies[spring].joint;
    JointResponse response = {
        .matrix = {node->stiffness[0], 0, node->stiffness[1], node->stiffness[2]}};
    for (int k = 0; k < 3; k++) {
        response.torques[k] = node->torques[k] - node->stiffness[k] * change[k];
    }
    const Coefficients* limits = &island->states[spring].coefficients;
    add_cone(joint->rotation, change, limits->limit, node->limit_firmness, &response);
    if (limits->has_axis_limits) {
        sk_add_axis_limits(joint->rotation, change, limits->axis_limits, node->limit_firmness,
                           &response);
    }
    if (node->is_elastic) {
        add_stretch(island, spring, joint->extent + change[2], &response);
    }
    return response;
}
