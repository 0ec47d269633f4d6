// SPDX-License-Identifier: MIT
// This file starts a solver: it settles each island, and leads it in from the rest pose.
#include "stages.h"

// An island that rows hold seeks its balance for this many rounds before it is relaxed.
enum { CHAIN_HELD_ROUNDS = 120, CLOTH_HELD_ROUNDS = 30 };

void sk_read_pose(const Island* island, const SkAnimation* animation, int32_t step) {
    sk_read_springs(island, animation, step);
    sk_animate(island, island->substeps);
}

static void load_joints(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        island->work->bodies[i].joint = island->states[i].joint;
    }
}

static bool needs_lead_in(const Island* island) {
    return island->use_count > 0 || island->has_pins || island->has_layers;
}

void sk_prepare_island(const Island* island, const SkAnimation* animation) {
    sk_straighten(island);
    sk_read_pose(island, animation, animation->step_count - 1);
    sk_measure_proportions(island);
    sk_seed_air(island);
    if (needs_lead_in(island)) {
        sk_read_pose(island, animation, 0);
    }
    sk_update_coefficients(island);
    sk_grip_at_once(island);
    sk_learn_sides(island);
}

// Settle the islands in the lead-in's first pose.
static void begin_lead_in(SkSolver* solver, const SkAnimation* animation) {
    sk_read_colliders(solver, animation, 0, true);
    for (int32_t k = 0; k < solver->island_count; k++) {
        const Island* island = &solver->islands[k];
        sk_prepare_island(island, animation);
        sk_draw_pins(island);
        island->state->is_held =
            sk_seek_balance(island, island->is_cloth ? CLOTH_HELD_ROUNDS : CHAIN_HELD_ROUNDS);
    }
}

// An island that the lead-in does not move starts just as it would without one.
static void continue_lead_in(SkSolver* solver, const SkAnimation* animation, int32_t step) {
    sk_read_colliders(solver, animation, step, false);
    for (int32_t k = 0; k < solver->island_count; k++) {
        const Island* island = &solver->islands[k];
        if (!needs_lead_in(island)) {
            continue;
        }
        InputChanges changes = sk_read_springs(island, animation, step);
        if (changes.coefficients) {
            sk_update_coefficients(island);
        }
        changes.any |= sk_update_grips(island);
        if (changes.any || sk_colliders_have_moved(island)) {
            sk_follow_lead_in(island);
            island->state->is_led_in = true;
        }
    }
}

SkStatus sk_start(SkSolver* solver, const SkAnimation* animation, SkSwing* swings,
                  size_t swing_count) {
    SkStatus status = sk_check_call(solver, animation, swings);
    if (status != SK_OK || swing_count != (size_t)solver->spring_count) {
        return status == SK_OK ? SK_BAD_SIZE : status;
    }
    int32_t last = animation->step_count - 1;
    begin_lead_in(solver, animation);
    for (int32_t step = 1; step <= last; step++) {
        continue_lead_in(solver, animation, step);
    }
    for (int32_t k = 0; k < solver->island_count; k++) {
        const Island* island = &solver->islands[k];
        sk_read_pose(island, animation, last);
        load_joints(island);
        if (island->state->is_led_in) {
            island->state->is_held = sk_seek_balance(island, 1);
        }
        if (island->state->is_held) {
            sk_relax(island);
        }
        sk_restart(island, sk_velocities_at(animation, last));
        sk_jiggle(island, NULL);
        sk_recover_from_overflow(island);
        sk_update_calm_time(island, false);
        island->state->calm_time = FAR; // It has been at rest all along.
        sk_write_swings(island, swings);
    }
    solver->state->step_number = 0;
    solver->is_started = true;
    return SK_OK;
}
