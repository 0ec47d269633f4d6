// SPDX-License-Identifier: MIT
// This file fits the solver's fixed steps into a game's frames, and takes the poses for them.
#include "rig.h"

// Seconds. After a longer frame the springs settle anew, so a stall never costs many steps.
// That is not so if poses have a rate, since the caller can then tell every pose in between.
#define LONGEST_FRAME 0.25

// Seconds. A clock stays under this, and a restart goes back no farther than the next.
#define LATEST 1e10
#define LONGEST_REPLAY 3600.0

// At a cut, the model has leaped if it misses its course by this many of its last moves, and this
// share of its first spring's length. So it has if it turns by more than about 45 degrees.
#define LEAP_MOVES 3.0
#define LEAP_LENGTHS 0.5
#define LEAP_COSINE 0.92

// The solver measures a rig as it starts. It does so again if the game scales the rig by the first
// of these factors, and the springs settle anew from the second.
#define RESIZED 1.02
#define MUCH_RESIZED 2.0

// Meters.
#define AWAY 1e8

static void restart(const SkRig* rig, double seconds) {
    RigState* state = rig->state;
    double rate = rig->def.poses_per_second;
    state->origin = seconds;
    if (rate > 0) { // All rigs then ask for their poses at the same times.
        state->first_pose = (double)whole_part(seconds * rate + SAME_TIME);
        state->origin = state->first_pose / rate;
    }
    state->sample_count = state->step = state->restart_step = 0;
    state->carry_until = -FAR;
    state->has_no_start = false;
}

static bool differ_by(double a, double b, double factor) {
    return a > b * factor || b > a * factor;
}

static bool is_same_motion(Rigid a, Rigid b) {
    return same_quat(a.rotation, b.rotation) && same_vector(a.position, b.position);
}

// Return whether the level has leaped.
static bool place_level(const SkRig* rig, const SkRigFrame* frame) {
    RigState* state = rig->state;
    bool was_lost = state->has_lost_world;
    state->last_world = state->world;
    state->has_lost_world = !sk_are_sane(&frame->world, sizeof(SkTransform));
    if (state->has_lost_world && state->has_frame) {
        return true;
    }
    SkTransform world = compose(&TO_Z_UP, state->has_lost_world ? &NO_TRANSFORM : &frame->world);
    SkTransform upright = compose(&world, &TO_Y_UP);
    state->world = rigid_part(&upright);
    SkTransform rigid = transform_of_rigid(state->world);
    SkTransform stretch = relative_to(&rigid, &world);
    // Rounding must not look like motion, which would keep the springs awake.
    double change = distance(stretch.x, state->stretch.x) + distance(stretch.y, state->stretch.y) +
                    distance(stretch.z, state->stretch.z);
    if (change > 1e-12) {
        state->stretch = stretch;
        state->size = sk_uniform_scale(&stretch);
    }
    bool moves_in_no_time =
        state->seconds == state->last_seconds && !is_same_motion(state->world, state->last_world);
    return was_lost || moves_in_no_time ||
           distance(state->world.position, state->last_world.position) > rig->def.teleport_distance;
}

static void place_loose_colliders(const SkRig* rig, const SkRigFrame* frame, bool all_jump) {
    for (int32_t i = rig->own_collider_count; i < rig->def.solver.collider_count; i++) {
        LooseCollider* loose = &rig->loose[i - rig->own_collider_count];
        const SkTransform* given = &frame->colliders[i - rig->own_collider_count];
        bool was_placed = loose->is_placed;
        loose->last = loose->now;
        loose->is_placed = sk_are_sane(given, sizeof(SkTransform));
        if (loose->is_placed) {
            SkTransform world = compose(&TO_Z_UP, given);
            loose->now = sk_placement_of(&rig->def.colliders[i], &world);
        } else if (loose->now.rotation.w == 0 && same_vector(loose->now.size, ZERO)) {
            // One that has never had a place is put where it stops nothing.
            double radius = rig->def.solver.colliders[i].shape == SK_INSIDE_CAPSULE ? 2 * AWAY : 1;
            loose->now = (SkPlacement){IDENTITY, {0, 0, -AWAY}, {radius, radius, radius}, 0};
        }
        if (all_jump || !was_placed ||
            distance(loose->now.position, loose->last.position) > rig->def.teleport_distance) {
            loose->last = loose->now;
            loose->has_jumped = true;
        }
    }
}

SkStatus sk_begin_frame(SkRig* rig, const SkRigFrame* frame) {
    if (!is_rig(rig) || !is_aligned(frame, 8) ||
        (rig->own_collider_count < rig->def.solver.collider_count &&
         !is_aligned(frame->colliders, 8))) {
        return SK_BAD_POINTER;
    }
    double replay = frame->restarts ? frame->seconds - frame->start_seconds : 0;
    if (!(absolute(frame->seconds) < LATEST && replay >= 0 && replay <= LONGEST_REPLAY)) {
        return SK_BAD_NUMBER;
    }
    RigState* state = rig->state;
    double duration = frame->seconds - state->seconds;
    double longest = looks_ahead(rig) ? LONGEST_REPLAY : LONGEST_FRAME;
    bool restarts = frame->restarts || state->sample_count == 0 || duration > longest ||
                    duration < -SAME_TIME * rig->def.solver.step;
    state->last_seconds = state->seconds;
    state->seconds = frame->seconds;
    bool teleports = place_level(rig, frame) || frame->teleports;
    restarts |= differ_by(state->size, state->start_size, MUCH_RESIZED);
    if (sk_are_sane(&frame->wind, sizeof(Vec3))) {
        state->wind = transform_vector(&TO_Z_UP, frame->wind);
    }
    place_loose_colliders(rig, frame, restarts || teleports);
    state->has_frame = true;
    if (restarts || teleports) {
        state->last_world = state->world;
        state->carry_until = state->seconds + 1.5 * rig->def.solver.step;
        state->has_followed = false;
    }
    if (restarts) {
        restart(rig, frame->restarts ? frame->start_seconds : frame->seconds);
        state->keeps_gusts = frame->restarts == SK_REPLAYS;
    } else if (rig->needs_resume || differ_by(*rig->current.size, state->measured_size, RESIZED)) {
        sk_resume_rig(rig);
    }
    return SK_OK;
}

static double time_of_next_pose(const SkRig* rig) {
    const RigState* state = rig->state;
    double count = (double)state->sample_count;
    double rate = rig->def.poses_per_second;
    return rate > 0 ? (state->first_pose + count) / rate
                    : state->origin + count * rig->def.solver.step;
}

int32_t sk_wants_pose(SkRig* rig, double* seconds) {
    if (!is_rig(rig) || !is_aligned(seconds, 8) || !rig->state->has_frame) {
        return 0;
    }
    const RigState* state = rig->state;
    double steps = (state->seconds - state->origin) / rig->def.solver.step;
    int64_t last =
        looks_ahead(rig) ? -whole_part(SAME_TIME - steps) : whole_part(steps + SAME_TIME);
    *seconds = time_of_next_pose(rig);
    if (state->sample_count == 0) {
        return !state->has_no_start;
    }
    while (state->step < last) {
        int64_t needed = whole_part(sk_position_of(rig, state->step + 1) + 1e-7) + 1;
        if (looks_ahead(rig)) {
            needed = needed < 2 ? KEPT_SAMPLES : needed + 2;
        }
        if (state->sample_count < needed) {
            return 1;
        }
        sk_step_rig(rig);
    }
    return 0;
}

static bool has_leaped(const SkRig* rig, const Sample* sample, int64_t number) {
    int32_t spring = rig->anchor_spring < 0 ? 0 : rig->anchor_spring;
    const SkMount* now = &sample->mounts[spring];
    const SkMount* last = &sample_at(rig, number - 1)->mounts[spring];
    Vec3 move =
        number > 1 ? sub(last->head, sample_at(rig, number - 2)->mounts[spring].head) : ZERO;
    double miss = distance(now->head, add(last->head, move));
    return miss > LEAP_MOVES * norm(move) + LEAP_LENGTHS * now->length ||
           quat_dot(now->rotation, last->rotation) < LEAP_COSINE;
}

// Keep a sample's quaternions on the side of the last one's, and count its leaps.
static void join_sample(const SkRig* rig, int64_t number, bool may_leap) {
    const Sample* sample = sample_at(rig, number);
    const Sample* last = sample_at(rig, number - 1);
    double farthest = 0;
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        SkMount* mount = &sample->mounts[i];
        mount->rotation = nearest_to(last->mounts[i].rotation, mount->rotation);
        if (rig->def.solver.springs[i].parent < 0) {
            farthest = greater(farthest, distance(mount->head, last->mounts[i].head));
        }
    }
    for (int32_t i = 0; i < rig->own_collider_count; i++) {
        SkPlacement* placement = &sample->placements[i];
        placement->rotation = nearest_to(last->placements[i].rotation, placement->rotation);
        double move = distance(placement->position, last->placements[i].position);
        sample->collider_leaps[i] = last->collider_leaps[i] + (move > rig->def.teleport_distance);
    }
    for (int32_t space = 1; space < rig->space_count; space++) {
        Quat* rotation = &sample->centers[space].rotation;
        *rotation = nearest_to(last->centers[space].rotation, *rotation);
    }
    *sample->leaps = (Leaps){last->leaps->teleports + (farthest > rig->def.teleport_distance),
                             last->leaps->cuts + (may_leap && has_leaped(rig, sample, number))};
}

// Return whether the pose could be used. If not, the sample is the one before it.
static bool add_sample(SkRig* rig, const SkRigPose* pose) {
    RigState* state = rig->state;
    int64_t number = state->sample_count;
    const Sample* sample = sample_at(rig, number);
    bool is_sane = sk_is_sane_pose(rig, pose);
    if (is_sane) {
        sk_sample(rig, &pose->placement, pose->locals, sample);
        is_sane = sk_are_sane(sample->numbers, (size_t)rig->sample_width * sizeof(double));
    }
    if (is_sane) {
        state->placement = pose->placement;
        for (int32_t i = 0; i < rig->def.node_count; i++) {
            rig->added[i] = pose->locals[i];
        }
    }
    if (number > 0 && is_sane) {
        join_sample(rig, number, pose->cuts != state->cuts || state->has_lost_pose);
    } else if (number > 0) {
        sk_copy_sample(rig, sample, sample_at(rig, number - 1));
    }
    state->cuts = pose->cuts;
    state->has_lost_pose = !is_sane;
    return is_sane;
}

SkStatus sk_add_pose(SkRig* rig, const SkRigPose* pose) {
    SkStatus status = sk_check_pose_call(rig, pose);
    double seconds = 0;
    if (status != SK_OK || !sk_wants_pose(rig, &seconds)) {
        return status == SK_OK ? SK_NOT_STARTED : status;
    }
    RigState* state = rig->state;
    bool is_sane = add_sample(rig, pose);
    state->has_no_start = state->sample_count == 0 && !is_sane;
    state->sample_count += !state->has_no_start;
    if (state->sample_count == 1) {
        sk_start_rig(rig);
    }
    return is_sane ? SK_OK : SK_BAD_NUMBER;
}

static void interpolate_locals(const SkRig* rig, const SkLocal* now, double share) {
    for (int32_t i = 0; i < rig->def.node_count; i++) {
        const SkLocal* last = &rig->followed[i];
        rig->between[i] = (SkLocal){lerp(last->translation, now[i].translation, share),
                                    slerp(last->rotation, now[i].rotation, share),
                                    lerp(last->scale, now[i].scale, share)};
    }
}

SkStatus sk_follow_pose(SkRig* rig, const SkRigPose* pose) {
    SkStatus status = sk_check_pose_call(rig, pose);
    if (status != SK_OK) {
        return status;
    }
    RigState* state = rig->state;
    double seconds = 0;
    while (sk_wants_pose(rig, &seconds)) {
        SkRigPose between = *pose;
        double left = state->seconds - seconds;
        if (state->has_followed && pose->cuts == state->followed_cuts &&
            left > SAME_TIME * rig->def.solver.step) {
            double duration = state->seconds - state->last_seconds;
            interpolate_locals(rig, pose->locals, greater(1 - left / (duration + TINY), 0));
            between.locals = rig->between;
        }
        status = sk_add_pose(rig, &between);
    }
    for (int32_t i = 0; i < rig->def.node_count; i++) {
        rig->followed[i] = pose->locals[i];
    }
    state->has_followed = true;
    state->followed_cuts = pose->cuts;
    return status;
}
