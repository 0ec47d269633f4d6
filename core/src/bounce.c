// SPDX-License-Identifier: MIT
// This file makes hits bounce. As in Box2D, that is a pass on the velocities after the solve.
#include "stages.h"

static bool has_hit(const Row* row) { return row->is_hit && row->stiffness > 0 && row->value < 0; }

// BDF2 cannot see across a hit. Go on from this step's mean velocity and the gain before the hit.
static void restart_history(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        SpringState* state = &island->states[i];
        Vec3 tip = island->work->bodies[i].solved_tip;
        state->move = sub(tip, state->tip);
        state->tip = tip;
        state->velocity =
            add_scaled(scale(state->move, 1 / island->step), state->gain, 1.5 * island->history);
    }
}

bool sk_bounce(const Island* island) {
    const Workspace* work = island->work;
    int32_t first = 0;
    while (first < work->row_count && !has_hit(&work->rows[first])) {
        first++;
    }
    if (first == work->row_count) {
        return false;
    }
    restart_history(island);

    // The system still holds the rows that act. Pulling on one moves its site, and leaves the other
    // rows' gaps as they are.
    Element* load = work->vectors[RESIDUAL];
    for (int32_t i = 0; i < island->count; i++) {
        load[i] = (Element){0};
    }
    for (int32_t r = first; r < work->row_count; r++) {
        const Row* row = &work->rows[r];
        if (!has_hit(row)) {
            continue;
        }
        Vec3 gain;
        double speed = dot(sk_row_velocity(island, row, &gain), row->direction);
        // The row's own spring must be stretched, and the tip's inertia overcome as well.
        double squared_weights = square(row->site.weights[0]) + square(row->site.weights[1]);
        if (has_other_site(row)) {
            squared_weights += square(row->other.weights[0]) + square(row->other.weights[1]);
        }
        double inertia = work->nodes[row->site.springs[0]].tip_stiffness / squared_weights;
        double pull = (row->stiffness + lesser(inertia, row->stiffness)) *
                      greater(row->leaving_speed - speed, 0);
        for (int k = 0; k < row->end_count; k++) {
            spatial_add(&load[row->ends[k]].body, &row->jacobian[k], pull);
        }
    }
    sk_solve_linear(island);
    for (int32_t i = 0; i < island->count; i++) {
        SpringState* state = &island->states[i];
        Vec3 kick = move_at(&work->vectors[NEWTON_STEP][i].body, work->nodes[i].arm);
        state->velocity = add(state->velocity, kick);
        state->move = add_scaled(state->move, kick, island->step);
    }
    return true;
}
