// SPDX-License-Identifier: MIT
// This file writes an island's swings, exactly within their limits, with its sheets' bones rolled.
//
// The roll only changes how a bone is drawn. Its children are aimed again, to stay where they are.
#include "stages.h"

static Vec3 middle_of(const Body* body) { return lerp(body->head, body->tip, 0.5); }

static Vec3 animated_middle_of(const Body* body) {
    return add_scaled(body->target, y_axis(body->animated), -body->mount.length / 2);
}

// Set each body's `sum` to the way across its sheet, and its `push` to the same as it is animated.
static void find_ways_across(const Island* island) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        bodies[i].sum = bodies[i].push = ZERO;
    }
    for (int32_t i = 0; i < island->count; i++) {
        if (island->springs[i].beside < 0) {
            continue;
        }
        Body* ends[2] = {&bodies[i], &bodies[island->springs[i].beside]};
        Vec3 across = sub(middle_of(ends[1]), middle_of(ends[0]));
        Vec3 animated = sub(animated_middle_of(ends[1]), animated_middle_of(ends[0]));
        for (int k = 0; k < 2; k++) {
            ends[k]->sum = add(ends[k]->sum, across);
            ends[k]->push = add(ends[k]->push, animated);
        }
    }
}

// Return the turn about Y that takes one way across to another. Where the sheet is crumpled or
// turned over, the turn fades away, so that the bone does not flip.
static Quat roll_between(Vec3 from, Vec3 to) {
    from.y = to.y = 0;
    double along = greater(norm(from) * norm(to) + dot(from, to), dot(from, from) / 2);
    return along > TINY ? quat_unit((Quat){along, 0, cross(from, to).y, 0}) : IDENTITY;
}

static Quat spin_of(const Joint* joint) {
    CosSin half = joint->spin == 0 ? (CosSin){1, 0} : sk_cos_sin(joint->spin / 2);
    return (Quat){half.cos, 0, half.sin, 0};
}

static Quat within_limits(Quat rotation, const Coefficients* limits) {
    if (limits->has_axis_limits) {
        rotation = sk_within_axis_limits(rotation, limits->axis_limits, 0);
    }
    return sk_within_cone(rotation, limits->limit);
}

// A roll would turn the axes that a bone's limits are about, and those of the bones below it. The
// offset of a head that is no root's is in such axes too.
static void keep_axes_unrolled(const Island* island) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        const SpringState* state = &island->states[i];
        bool jiggles = state->settings[SK_MAX_OFFSET] > 0 && island->springs[i].parent >= 0;
        if (state->coefficients.has_axis_limits || jiggles) {
            for (int32_t above = i; above >= 0; above = island->springs[above].parent) {
                bodies[above].push = ZERO;
            }
        }
    }
}

// Each body's `rotation` is replaced by the one that is drawn.
static void roll_sheets(const Island* island, SkSwing* swings) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        bodies[i].joint = island->states[i].joint;
    }
    sk_pose(island);
    find_ways_across(island);
    keep_axes_unrolled(island);
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &bodies[i];
        int32_t parent = island->springs[i].parent;
        Quat mount = body->mount.rotation;
        mount = parent < 0 ? mount : quat_mul(bodies[parent].rotation, mount);
        Quat spin = spin_of(&body->joint);
        Quat swing = quat_mul(conjugate(mount), quat_mul(body->rotation, conjugate(spin)));
        if (!same_vector(body->push, ZERO)) {
            Vec3 from = rotate(conjugate(body->animated), body->push);
            Vec3 to = rotate(conjugate(quat_mul(mount, swing)), body->sum);
            swing = quat_mul(swing, roll_between(from, to));
        }
        swing = within_limits(quat_unit(swing), &island->states[i].coefficients);
        body->rotation = quat_mul(quat_mul(mount, swing), spin);
        if (is_finite(quat_dot(swing, swing))) {
            swings[island->springs[i].index].rotation = swing;
        }
    }
}

void sk_write_swings(const Island* island, SkSwing* swings) {
    for (int32_t i = 0; i < island->count; i++) {
        const Joint* joint = &island->states[i].joint;
        const Coefficients* limits = &island->states[i].coefficients;
        Vec3 offset = island->state->jiggle_steps ? island->controls[i].jiggle.offsets[0] : ZERO;
        swings[island->springs[i].index] =
            (SkSwing){within_limits(joint->rotation, limits),
                      clamp(joint->extent, limits->shortest, limits->longest), joint->spin, offset};
    }
    if (island->is_cloth) {
        roll_sheets(island, swings);
    }
}
