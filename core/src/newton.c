// SPDX-License-Identifier: MIT
// This file minimizes an island's energy around a guess, by Newton's method with a line search.
//
// Rows and limits are stiff springs that act on one side, so the energy is convex and piecewise
// quadratic. What pressed on one in the last step still violates it a little, so a resting contact
// is right in the first round.
#include "stages.h"

// The first third of the rounds take whole steps. Those find many new contacts at once, but may go
// round in a circle.
enum { CHAIN_ROUNDS = 30, CLOTH_ROUNDS = 6, SEARCH_ROUNDS = 8 };

// A round that gains less than this many times the tolerance is the last.
#define ENOUGH 30.0

// So is one that changes no joint by more than this many radians.
#define CHAIN_TOLERANCE 1e-7
#define CLOTH_TOLERANCE 1e-4

static double stiffness_at(const Row* row, double gap) {
    return gap < 0 ? row->closing : row->opening;
}

// Return the load that is left on a body after a rigid motion, from its tip and its tension.
static Spatial body_load(const Node* node, Vec3 force, const Spatial* motion) {
    force = add_scaled(force, move_at(motion, node->arm), -node->tip_stiffness);
    Vec3 torque = add_scaled(cross(node->arm, force), angular_part(motion), -node->turn_stiffness);
    return spatial_of(torque, force);
}

// Find which rows and limits act after the change so far, and put the joints' torques in the
// residual. Return whether the system differs from the last round's.
static bool update_active_set(const Island* island, bool is_first, Balance* balance) {
    Workspace* work = island->work;
    bool differs = false;
    for (int32_t i = 0; i < island->count; i++) {
        Node* node = &work->nodes[i];
        JointResponse response = sk_joint_response(island, i, work->vectors[CHANGE][i].joint);
        // A cone is curved, so its matrix differs each time.
        differs |= response.is_at_limit || node->is_at_limit ||
                   response.extent_range != node->extent_range;
        balance->is_bound |=
            response.is_at_limit || response.extent_range > 1 || work->bodies[i].joint.extent != 1;
        node->is_at_limit = response.is_at_limit;
        node->extent_range = response.extent_range;
        for (int k = 0; k < 4; k++) {
            node->joint_matrix[k] = response.matrix[k];
        }
        for (int k = 0; k < 3; k++) {
            work->vectors[RESIDUAL][i].joint[k] = response.torques[k];
        }
    }
    balance->is_held = false;
    for (int32_t r = 0; r < work->row_count; r++) {
        Row* row = &work->rows[r];
        double stiffness =
            stiffness_at(row, is_first && work->is_extrapolated ? row->last_gap : row->value);
        differs |= stiffness != row->stiffness;
        balance->is_held |= stiffness > 0;
        row->stiffness = stiffness;
    }
    balance->is_bound |= balance->is_held;
    return differs;
}

static void set_body_residuals(const Island* island) {
    const Workspace* work = island->work;
    Element* residual = work->vectors[RESIDUAL];
    for (int32_t i = 0; i < island->count; i++) {
        const Node* node = &work->nodes[i];
        residual[i].body = body_load(node, node->force, &work->vectors[CHANGE][i].body);
    }
    for (int32_t r = 0; r < work->row_count; r++) {
        const Row* row = &work->rows[r];
        for (int k = 0; k < row->end_count && row->stiffness > 0; k++) {
            spatial_add(&residual[row->ends[k]].body, &row->jacobian[k],
                        -row->stiffness * row->value);
        }
    }
}

static void set_row_slopes(const Workspace* work) {
    const Element* step = work->vectors[NEWTON_STEP];
    for (int32_t r = 0; r < work->row_count; r++) {
        Row* row = &work->rows[r];
        row->slope = spatial_dot(&row->jacobian[0], &step[row->ends[0]].body);
        for (int k = 1; k < row->end_count; k++) {
            row->slope += spatial_dot(&row->jacobian[k], &step[row->ends[k]].body);
        }
    }
}

// These are the energy's first and second derivatives along the Newton step.
typedef struct Slope {
    double first, second;
} Slope;

// Return the slope of the bodies' own energy, which is quadratic, at the start of the step.
static Slope slope_of_bodies(const Island* island) {
    const Workspace* work = island->work;
    Slope slope = {0};
    for (int32_t i = 0; i < island->count; i++) {
        const Node* node = &work->nodes[i];
        const Spatial* step = &work->vectors[NEWTON_STEP][i].body;
        Spatial load = body_load(node, node->force, &work->vectors[CHANGE][i].body);
        Spatial resistance = body_load(node, ZERO, step);
        slope.first -= spatial_dot(&load, step);
        slope.second -= spatial_dot(&resistance, step);
    }
    return slope;
}

static Slope slope_at(const Island* island, Slope of_bodies, double share) {
    const Workspace* work = island->work;
    Slope slope = {of_bodies.first + of_bodies.second * share, of_bodies.second};
    for (int32_t i = 0; i < island->count; i++) {
        const double* start = work->vectors[CHANGE][i].joint;
        const double* d = work->vectors[NEWTON_STEP][i].joint;
        double change[3] = {start[0] + d[0] * share, start[1] + d[1] * share,
                            start[2] + d[2] * share};
        JointResponse response = sk_joint_response(island, i, change);
        const double* m = response.matrix;
        slope.first -=
            response.torques[0] * d[0] + response.torques[1] * d[1] + response.torques[2] * d[2];
        slope.second +=
            d[0] * (m[0] * d[0] + 2 * m[1] * d[1]) + m[2] * d[1] * d[1] + m[3] * d[2] * d[2];
    }
    for (int32_t r = 0; r < work->row_count; r++) {
        const Row* row = &work->rows[r];
        double gap = row->value + row->slope * share;
        double resistance = stiffness_at(row, gap) * row->slope;
        slope.first += resistance * gap;
        slope.second += resistance * row->slope;
    }
    return slope;
}

// Return the share of the Newton step, up to 1, at which the energy is least.
static double search_line(const Island* island) {
    Slope of_bodies = slope_of_bodies(island);
    double low = 0;
    double high = 1;
    double share = 1;
    for (int round = 0; round < SEARCH_ROUNDS; round++) {
        Slope slope = slope_at(island, of_bodies, share);
        double next = share - slope.first / (slope.second + TINY);
        if (absolute(next - share) < 1e-9 * share || (share == 1 && next > 1)) {
            break;
        }
        if (slope.first > 0) {
            high = share;
        } else {
            low = share;
        }
        share = next > low && next < high ? next : (low + high) / 2;
    }
    return share;
}

// Add a share of the Newton step to the change, and return the largest part of the whole step.
static double take_step(const Island* island, double share) {
    const Workspace* work = island->work;
    double size = 0;
    for (int32_t i = 0; i < island->count; i++) {
        const Element* step = &work->vectors[NEWTON_STEP][i];
        Element* change = &work->vectors[CHANGE][i];
        spatial_add(&change->body, &step->body, share);
        for (int k = 0; k < 3; k++) {
            change->joint[k] += step->joint[k] * share;
            size = greater(size, absolute(step->joint[k]));
        }
    }
    for (int32_t r = 0; r < work->row_count; r++) {
        work->rows[r].value += work->rows[r].slope * share;
    }
    return size;
}

Balance sk_minimize(const Island* island) {
    const Workspace* work = island->work;
    Element* change = work->vectors[CHANGE];
    for (int32_t i = 0; i < island->count; i++) {
        change[i] = (Element){0};
    }
    Balance balance = {0};
    bool is_solved = false;
    int rounds = island->is_cloth ? CLOTH_ROUNDS : CHAIN_ROUNDS;
    for (int round = 0; round < rounds; round++) {
        bool differs = update_active_set(island, round == 0, &balance) || round == 0;
        if (is_solved && !differs) {
            break;
        }
        if (differs) {
            sk_factor(island);
        }
        set_body_residuals(island);
        Solve solve = sk_solve_linear(island);
        is_solved = solve.has_converged;
        set_row_slopes(work);
        double share = round < rounds / 3 ? 1 : search_line(island);
        is_solved = is_solved && share == 1;
        double size = take_step(island, share);
        if (round > 0 && is_solved && solve.gain < ENOUGH * work->tolerance) {
            break;
        }
        if (round > 0 && !(size > (island->is_cloth ? CLOTH_TOLERANCE : CHAIN_TOLERANCE))) {
            break;
        }
    }
    for (int32_t i = 0; i < island->count; i++) {
        for (int k = 0; k < 3; k++) {
            balance.largest_change = greater(balance.largest_change, absolute(change[i].joint[k]));
        }
    }
    return balance;
}
