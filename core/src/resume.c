// SPDX-License-Identifier: MIT
// This file starts a solver from swings that it is given, or draws it toward them. Those are where
// one clip meets another.
#include "stages.h"

// Put the swings in the bodies' joints. Cloth is drawn with a roll that is no part of its state
// (see output.c), so each joint is the shortest turn that points its bone the same way.
static void load_swings(const Island* island, const SkSwing* swings) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        const SkSwing* swing = &swings[island->springs[i].index];
        bodies[i].joint = (Joint){quat_unit(swing->rotation), swing->length_scale, swing->twist};
    }
    sk_pose(island);
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &bodies[i];
        int32_t parent = island->springs[i].parent;
        Quat mount = body->mount.rotation;
        mount = parent < 0 ? mount : quat_mul(bodies[parent].rotation, mount);
        Vec3 way = rotate(conjugate(mount), body->direction);
        if (island->is_cloth && way.y > -0.999) {
            body->joint.rotation = quat_unit((Quat){1 + way.y, way.z, 0, -way.x});
        }
        body->joint = sk_within_limits(body->joint, &island->states[i].coefficients);
        CosSin half = sk_cos_sin(body->joint.spin / 2);
        Quat spin = {half.cos, 0, half.sin, 0};
        body->rotation = quat_mul(quat_mul(mount, body->joint.rotation), spin);
    }
}

// Put the bodies in a pose of the animation, with these swings.
static void resume_in(const Island* island, const SkAnimation* animation, int32_t step,
                      const SkSwing* swings) {
    sk_read_springs(island, animation, step);
    sk_update_coefficients(island);
    sk_jiggle(island, swings);
    sk_animate(island, island->substeps);
    load_swings(island, swings);
}

static Joint joint_between(Joint a, Joint b, double share) {
    return (Joint){nlerp(a.rotation, b.rotation, share), mix(a.extent, b.extent, share),
                   mix(a.spin, b.spin, share)};
}

// Go from the state to the bodies' joints, which are a whole step later, and keep that motion.
static void keep_motion(const Island* island) {
    double share = 1.0 / island->substeps;
    sk_pose(island);
    sk_remember_pose(island);
    sk_remember_pins(island);
    for (int32_t i = 0; i < island->count; i++) {
        const Body* body = &island->work->bodies[i];
        SpringState* state = &island->states[i];
        state->last_joint = joint_between(body->joint, state->joint, share);
        state->joint = body->joint;
        state->move = scale(sub(body->tip, state->tip), share);
        state->target_move = scale(sub(body->target, state->target), share);
        state->velocity = scale(state->move, 1 / island->step);
        state->tip = body->tip;
        state->target = body->target;
        island->contacts[i].head_velocity = scale(island->contacts[i].head_velocity, share);
    }
}

SkStatus sk_resume(SkSolver* solver, const SkAnimation* animation, const SkSwing* swings,
                   size_t swing_count) {
    SkStatus status = sk_check_call(solver, animation, swings);
    if (status != SK_OK) {
        return status;
    }
    if (animation->step_count < 2 || swing_count != 2 * (size_t)solver->spring_count) {
        return SK_BAD_SIZE;
    }
    status = sk_check_numbers(swings, swing_count, sizeof(SkSwing), false);
    if (status != SK_OK) {
        return status;
    }
    int32_t last = animation->step_count - 1;
    sk_read_colliders(solver, animation, 0, true);
    for (int32_t k = 0; k < solver->island_count; k++) {
        sk_prepare_island(&solver->islands[k], animation);
    }
    sk_read_colliders(solver, animation, last, true);
    for (int32_t k = 0; k < solver->island_count; k++) {
        const Island* island = &solver->islands[k];
        resume_in(island, animation, last - 1, swings);
        sk_restart(island, NULL);
        resume_in(island, animation, last, swings + solver->spring_count);
        keep_motion(island);
        sk_recover_from_overflow(island);
        sk_update_calm_time(island, false);
    }
    solver->state->step_number = 0;
    solver->is_started = true;
    return SK_OK;
}

// The contacts still have the bones where they were, so the next step takes the shift for a move,
// and does not let it pass through a collider.
static void steer(const Island* island, const SkSwing* swings, double share, double braking) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        bodies[i].mount = island->states[i].mount;
        bodies[i].joint = island->states[i].joint;
    }
    sk_pose(island);
    for (int32_t i = 0; i < island->count; i++) {
        bodies[i].solved_tip = bodies[i].tip;
    }
    load_swings(island, swings);
    for (int32_t i = 0; i < island->count; i++) {
        SpringState* state = &island->states[i];
        state->last_joint = joint_between(state->last_joint, bodies[i].joint, share);
        state->joint = bodies[i].joint = joint_between(state->joint, bodies[i].joint, share);
    }
    sk_pose(island);
    for (int32_t i = 0; i < island->count; i++) {
        SpringState* state = &island->states[i];
        state->tip = add(state->tip, sub(bodies[i].tip, bodies[i].solved_tip));
        state->move = lerp(state->move, state->target_move, braking);
        state->velocity =
            lerp(state->velocity, scale(state->target_move, 1 / island->step), braking);
        state->gain = scale(state->gain, 1 - braking);
    }
    sk_steer_jiggle(island, swings, share, braking);
    island->state->is_asleep = false;
}

SkStatus sk_steer(SkSolver* solver, const SkSwing* swings, size_t swing_count, double share,
                  double braking) {
    if (!sk_is_solver(solver)) {
        return SK_BAD_POINTER;
    }
    if (swing_count != (size_t)solver->spring_count) {
        return SK_BAD_SIZE;
    }
    SkStatus status = sk_check_numbers(swings, swing_count, sizeof(SkSwing), false);
    if (status != SK_OK || !(share >= 0 && share <= 1 && braking >= 0 && braking <= 1)) {
        return status == SK_OK ? SK_BAD_NUMBER : status;
    }
    if (!solver->is_started) {
        return SK_NOT_STARTED;
    }
    for (int32_t k = 0; k < solver->island_count; k++) {
        steer(&solver->islands[k], swings, share, braking);
    }
    return SK_OK;
}
