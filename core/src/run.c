// SPDX-License-Identifier: MIT
// This file steps a solver through an animation, and lets the islands that have settled sleep.
#include "stages.h"

// An island whose numbers all change by less than this in a step has settled.
#define STILL 1e-11

int32_t sk_version(void) { return SK_VERSION; }

static bool is_still(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        const SpringState* state = &island->states[i];
        Quat turn = quat_sub(state->joint.rotation, state->last_joint.rotation);
        double change = quat_dot(turn, turn) + square(state->joint.spin - state->last_joint.spin) +
                        square(state->joint.extent - state->last_joint.extent) +
                        dot(state->gain, state->gain) * square(island->step);
        if (change > square(STILL) || island->contacts[i].escape_time > 0) {
            return false;
        }
    }
    return true;
}

static void advance(const Island* island, const SkAnimation* animation, int32_t step) {
    InputChanges changes = sk_read_springs(island, animation, step);
    if (changes.coefficients) {
        sk_update_coefficients(island);
    }
    if (changes.resets) {
        sk_straighten(island);
        sk_jiggle(island, NULL);
        sk_animate(island, island->substeps);
        if (sk_grip_at_once(island)) {
            sk_draw_pins(island);
            island->work->mode = PLAYING;
        }
        sk_restart(island, sk_velocities_at(animation, step));
        return;
    }
    changes.any |= sk_jiggle(island, NULL);
    changes.any |= sk_update_grips(island);
    bool is_calm = !(changes.any || sk_colliders_have_moved(island) || sk_is_windy(island));
    sk_update_calm_time(island, is_calm);
    if (is_calm && island->state->is_asleep) {
        sk_animate(island, island->substeps);
        return;
    }
    sk_step_island(island);
    island->solver->awake_count += island->count;
    island->state->is_asleep = is_calm && is_still(island);
}

SkStatus sk_step(SkSolver* solver, const SkAnimation* animation, SkSwing* swings,
                 size_t swing_count) {
    SkStatus status = sk_check_call(solver, animation, swings);
    if (status != SK_OK) {
        return status;
    }
    size_t springs = (size_t)solver->spring_count;
    if (swing_count != (size_t)animation->step_count * springs) {
        return SK_BAD_SIZE;
    }
    if (!solver->is_started) {
        return SK_NOT_STARTED;
    }
    solver->work.mode = PLAYING;
    for (int32_t step = 0; step < animation->step_count; step++) {
        solver->state->step_number += 1;
        solver->awake_count = 0;
        sk_read_colliders(solver, animation, step, false);
        for (int32_t k = 0; k < solver->island_count; k++) {
            advance(&solver->islands[k], animation, step);
            sk_recover_from_overflow(&solver->islands[k]);
            sk_write_swings(&solver->islands[k], swings + (size_t)step * springs);
        }
    }
    return SK_OK;
}

int32_t sk_awake_count(const SkSolver* solver) {
    return sk_is_solver(solver) ? solver->awake_count : 0;
}
