// SPDX-License-Identifier: MIT
// This file has the entry points that start a solver, step it, and copy its state.
#include "stages.h"

// An island that rows hold seeks its balance for this many rounds before it is relaxed.
enum { CHAIN_HELD_ROUNDS = 120, CLOTH_HELD_ROUNDS = 30 };

// An island whose numbers all change by less than this in a step has settled.
#define STILL 1e-11

int32_t sk_version(void) { return SK_VERSION; }

static bool is_solver(const SkSolver* solver) {
    return is_aligned(solver, 8) && solver->mark == SOLVER_MARK;
}

static SkStatus check_call(const SkSolver* solver, const SkAnimation* animation,
                           const SkSwing* swings) {
    if (!is_solver(solver) || !is_aligned(swings, 8)) {
        return SK_BAD_POINTER;
    }
    return sk_check_animation(solver, animation);
}

static const Vec3* velocities_at(const SkAnimation* animation, int32_t step) {
    size_t first = (size_t)step * (size_t)animation->spring_count;
    return animation->velocities ? animation->velocities + first : NULL;
}

static bool colliders_have_moved(const Island* island) {
    for (int32_t k = 0; k < island->use_count; k++) {
        if (island->work->paths[island->uses[k].collider].has_moved) {
            return true;
        }
    }
    return false;
}

// Absurd sizes can overflow. Such an island goes back to the animated pose.
static void recover_from_overflow(const Island* island) {
    double sum = 0;
    for (int32_t i = 0; i < island->count; i++) {
        const SpringState* state = &island->states[i];
        sum += quat_dot(state->joint.rotation, state->joint.rotation) +
               absolute(state->joint.spin) + absolute(state->joint.extent) +
               dot(state->velocity, state->velocity);
    }
    if (!is_finite(sum)) {
        sk_straighten(island);
        sk_restart(island, NULL);
    }
}

// Put an island's bodies in a pose of the animation, with no substep on the way.
static void read_pose(const Island* island, const SkAnimation* animation, int32_t step) {
    sk_read_springs(island, animation, step);
    sk_animate(island, island->substeps);
}

static void load_joints(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        island->work->bodies[i].joint = island->states[i].joint;
    }
}

// Measure the islands in the pose that they start in, and settle them in the lead-in's first pose.
// An island with no colliders needs no lead-in.
static void begin_lead_in(SkSolver* solver, const SkAnimation* animation) {
    sk_read_colliders(solver, animation, 0, true);
    for (int32_t k = 0; k < solver->island_count; k++) {
        const Island* island = &solver->islands[k];
        read_pose(island, animation, animation->step_count - 1);
        sk_measure_proportions(island);
        sk_seed_air(island);
        if (island->use_count > 0) {
            read_pose(island, animation, 0);
        }
        sk_update_coefficients(island);
        sk_straighten(island);
        sk_learn_sides(island);
        island->state->is_held =
            sk_seek_balance(island, island->is_cloth ? CLOTH_HELD_ROUNDS : CHAIN_HELD_ROUNDS);
        island->state->is_asleep = true;
    }
}

// An island stays asleep for as long as the lead-in does not move it.
static void continue_lead_in(SkSolver* solver, const SkAnimation* animation, int32_t step) {
    sk_read_colliders(solver, animation, step, false);
    for (int32_t k = 0; k < solver->island_count; k++) {
        const Island* island = &solver->islands[k];
        if (island->use_count == 0) {
            continue;
        }
        InputChanges changes = sk_read_springs(island, animation, step);
        if (changes.coefficients) {
            sk_update_coefficients(island);
        }
        if (changes.any || colliders_have_moved(island)) {
            sk_follow_lead_in(island);
            island->state->is_asleep = false;
        }
    }
}

SkStatus sk_start(SkSolver* solver, const SkAnimation* animation, SkSwing* swings,
                  size_t swing_count) {
    SkStatus status = check_call(solver, animation, swings);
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
        read_pose(island, animation, last);
        load_joints(island);
        if (!island->state->is_asleep) {
            island->state->is_held = sk_seek_balance(island, 1);
        }
        if (island->state->is_held) {
            sk_relax(island);
        }
        sk_restart(island, velocities_at(animation, last));
        recover_from_overflow(island);
        island->state->calm_time = FAR;
        sk_write_swings(island, swings);
    }
    solver->state->step_number = 0;
    solver->is_started = true;
    return SK_OK;
}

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
        sk_animate(island, island->substeps);
        sk_straighten(island);
        sk_restart(island, velocities_at(animation, step));
        return;
    }
    bool is_calm = !(changes.any || colliders_have_moved(island) || sk_is_windy(island));
    island->state->calm_time = is_calm ? island->state->calm_time + island->solver->step : 0;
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
    SkStatus status = check_call(solver, animation, swings);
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
            recover_from_overflow(&solver->islands[k]);
            sk_write_swings(&solver->islands[k], swings + (size_t)step * springs);
        }
    }
    return SK_OK;
}

int32_t sk_awake_count(const SkSolver* solver) {
    return is_solver(solver) ? solver->awake_count : 0;
}

size_t sk_state_size(const SkSolver* solver) { return is_solver(solver) ? solver->state_size : 0; }

static SkStatus check_state(const SkSolver* solver, const void* state, size_t size) {
    if (!is_solver(solver) || !state) {
        return SK_BAD_POINTER;
    }
    return size == solver->state_size ? SK_OK : SK_BAD_SIZE;
}

#ifdef SK_SANITIZED
__attribute__((no_sanitize("address"), no_builtin)) // The state has fences in it.
#endif
void sk_copy_state(unsigned char* to, const unsigned char* from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        to[i] = from ? from[i] : 0;
    }
}

SkStatus sk_save_state(const SkSolver* solver, void* state, size_t size) {
    SkStatus status = check_state(solver, state, size);
    if (status != SK_OK || !solver->is_started) {
        return status == SK_OK ? SK_NOT_STARTED : status;
    }
    sk_copy_state(state, solver->state_bytes, size);
    return SK_OK;
}

SkStatus sk_load_state(SkSolver* solver, const void* state, size_t size) {
    SkStatus status = check_state(solver, state, size);
    if (status == SK_OK) {
        sk_copy_state(solver->state_bytes, state, size);
        solver->is_started = true;
    }
    return status;
}
