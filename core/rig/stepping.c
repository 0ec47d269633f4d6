// SPDX-License-Identifier: MIT
// This file starts and steps a rig's solver.
#include "rig.h"

double sk_position_of(const SkRig* rig, int64_t step) {
    double stride = looks_ahead(rig) ? rig->def.solver.step * rig->def.poses_per_second : 1;
    return (double)step * stride;
}

// Return the time whose frame a step takes. A step that is ahead of the frames lags them by a step.
static double frame_time_of(const SkRig* rig, int64_t step) {
    return rig->state->origin + (double)(step - looks_ahead(rig)) * rig->def.solver.step;
}

static double frame_share_of(const SkRig* rig, int64_t step) {
    const RigState* state = rig->state;
    double since = frame_time_of(rig, step) - state->last_seconds;
    return clamp(since / (state->seconds - state->last_seconds + TINY), 0, 1);
}

static SkAnimation input_of(const SkRig* rig, int32_t pose_count) {
    return (SkAnimation){.mounts = rig->mounts,
                         .placements = rig->placements,
                         .breezes = rig->breezes,
                         .keyed_settings = rig->keyed_settings,
                         .keyed_values = rig->keyed_values,
                         .mesh_poses = rig->mesh_poses,
                         .step_count = pose_count,
                         .spring_count = rig->def.solver.spring_count,
                         .collider_count = rig->def.solver.collider_count,
                         .keyed_count = rig->keyed_count};
}

// `before` is the pose of the input that this one moves from, or -1.
static void write_pose(SkRig* rig, const Sample* sample, int32_t pose, int32_t before,
                       double share) {
    sk_write_input(rig, sample, pose, share);
    sk_write_skins(rig, sample, pose, before);
    sk_lower_floors_to_skins(rig, pose);
    rig->last_pose = pose;
}

static Vec3 solved_tip(const SkRig* rig, int32_t spring, Vec3 tip) {
    return scale(move_point(rig->motions[rig->spring_spaces[spring]], tip), 1 / rig->def.unit);
}

// The springs start at rest, and get the animation's velocity once the next step shows it.
static void note_restart(const SkRig* rig) {
    rig->state->needs_velocities = true;
    sk_find_tips(rig, &rig->current);
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        rig->last_tips[i] = solved_tip(rig, i, rig->current.tips[i]);
    }
}

// Fill in `tips_ahead` with where the tips would be in a step, if they kept their speed.
static void extrapolate_tips(const SkRig* rig) {
    double position = sk_position_of(rig, rig->state->step);
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        Vec3 slope = sk_tip_slope(rig, i, position);
        rig->tips_ahead[i] = add_scaled(rig->current.tips[i], slope, sk_position_of(rig, 1));
    }
}

static void give_velocities(const SkRig* rig) {
    sk_find_tips(rig, &rig->current);
    const Vec3* tips = looks_ahead(rig) ? rig->tips_ahead : rig->current.tips;
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        Vec3 move = sub(solved_tip(rig, i, tips[i]), rig->last_tips[i]);
        rig->velocities[i] = scale(move, 1 / rig->def.solver.step);
    }
    for (int32_t k = 0; k < rig->solver->island_count; k++) {
        sk_set_velocities(&rig->solver->islands[k], rig->velocities);
    }
    rig->state->needs_velocities = false;
}

// Fill in `jumps`, and remember the leaps of the current sample.
static void note_leaps(const SkRig* rig, bool all_jump) {
    rig->state->leaps = *rig->current.leaps;
    for (int32_t i = 0; i < rig->def.solver.collider_count; i++) {
        if (i < rig->own_collider_count) {
            rig->jumps[i] = all_jump || rig->collider_leaps[i] != rig->current.collider_leaps[i];
            rig->collider_leaps[i] = rig->current.collider_leaps[i];
        } else {
            LooseCollider* loose = &rig->loose[i - rig->own_collider_count];
            rig->jumps[i] = all_jump || loose->has_jumped;
            loose->has_jumped = false;
        }
    }
}

static void remember_mounts(const SkRig* rig) {
    int32_t count = rig->def.solver.spring_count;
    for (int32_t i = 0; i < count; i++) {
        rig->last_mounts[i] = rig->mounts[rig->last_pose * count + i];
    }
}

// A solver that starts takes its gusts from the springs' places, and its clock from 0. Put them
// back on the rig's own, unless new gusts are wanted.
static void continue_gusts(const SkRig* rig, bool keeps_phases) {
    RigState* state = rig->state;
    rig->solver->state->step_number = state->origin / rig->def.solver.step + (double)state->step;
    for (int32_t k = 0; k < rig->solver->island_count; k++) {
        const Island* island = &rig->solver->islands[k];
        for (int32_t i = 0; i < island->count; i++) {
            AirState* kept = &rig->gusts[island->springs[i].index];
            if (keeps_phases && state->has_gusts) {
                island->air[i] = *kept;
            } else {
                *kept = island->air[i];
            }
        }
    }
    state->has_gusts = true;
}

void sk_start_rig(SkRig* rig) {
    RigState* state = rig->state;
    sk_copy_sample(rig, &rig->current, sample_at(rig, 0));
    double share = frame_share_of(rig, 0);
    sk_start_spaces(rig, share);
    int32_t last = sk_needs_lead_in(rig) ? LEAD_IN_POSES - 1 : 0;
    for (int32_t pose = 0; pose <= last; pose++) {
        if (last > 0) {
            sk_sample_lead_in(rig, 1 - (double)pose / last);
        }
        write_pose(rig, last > 0 ? &rig->lead_in : &rig->current, pose, pose - 1, share);
    }
    SkAnimation input = input_of(rig, last + 1);
    SkStatus status = sk_start(rig->solver, &input, swings_at(rig, 0), (size_t)input.spring_count);
    state->has_swings |= status == SK_OK;
    state->step = 0;
    state->bends[0] = state->bends[1] = 0;
    state->start_size = state->measured_size = *rig->current.size;
    continue_gusts(rig, state->keeps_gusts);
    rig->needs_resume = false;
    note_leaps(rig, false);
    note_restart(rig);
    remember_mounts(rig);
}

void sk_resume_rig(SkRig* rig) {
    RigState* state = rig->state;
    int32_t count = rig->def.solver.spring_count;
    sk_sample_lead_in(rig, 1);
    for (int32_t pose = 0; pose < 3; pose++) {
        write_pose(rig, pose == 0 ? &rig->lead_in : &rig->current, pose, pose - 1, 0);
    }
    for (int32_t i = 0; i < count; i++) {
        rig->mounts[count + i] = rig->last_mounts[i];
        rig->shown[i] = swings_at(rig, state->step - 1)[i];
        rig->shown[count + i] = swings_at(rig, state->step)[i];
    }
    SkAnimation input = input_of(rig, 3);
    sk_resume(rig->solver, &input, rig->shown, 2 * (size_t)count);
    continue_gusts(rig, true);
    state->measured_size = *rig->current.size;
    rig->needs_resume = false;
}

static void take_sample_of_next_step(const SkRig* rig) {
    RigState* state = rig->state;
    if (!looks_ahead(rig)) {
        sk_copy_sample(rig, &rig->current, sample_at(rig, state->step + 1));
        return;
    }
    double position = sk_position_of(rig, state->step + 1);
    sk_interpolate(rig, position);
    double before = sk_position_of(rig, state->step);
    if (state->step == 0 || whole_part(position + 1e-7) != whole_part(before + 1e-7)) {
        state->bends[0] = state->bends[1];
        state->bends[1] = sk_bend_before(rig, position);
    }
}

void sk_step_rig(SkRig* rig) {
    RigState* state = rig->state;
    int32_t count = rig->def.solver.spring_count;
    if (state->step == 0 && looks_ahead(rig)) {
        extrapolate_tips(rig);
    }
    take_sample_of_next_step(rig);
    state->step++;
    const Leaps* leaps = rig->current.leaps;
    bool carries =
        frame_time_of(rig, state->step) < state->carry_until || leaps->cuts != state->leaps.cuts;
    bool resets = !carries && leaps->teleports != state->leaps.teleports;
    double share = frame_share_of(rig, state->step);
    sk_update_spaces(rig, share, carries);
    if (state->needs_velocities) {
        give_velocities(rig);
    }
    note_leaps(rig, carries || resets);
    remember_mounts(rig);
    write_pose(rig, &rig->current, 0, rig->last_pose, share);
    for (int32_t i = 0; i < count; i++) {
        rig->resets[i] = resets;
        swings_at(rig, state->step)[i] = swings_at(rig, state->step - 1)[i];
    }
    SkAnimation input = input_of(rig, 1);
    input.resets = rig->resets;
    input.jumps = rig->jumps;
    sk_step(rig->solver, &input, swings_at(rig, state->step), (size_t)count);
    if (resets) {
        state->restart_step = state->step;
        state->anchor_move = ZERO;
        note_restart(rig);
        if (looks_ahead(rig)) {
            extrapolate_tips(rig);
        }
    }
}
