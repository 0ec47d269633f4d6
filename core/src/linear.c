// SPDX-License-Identifier: MIT
// This file solves an island's linear system, in which rows may join one chain to another.
//
// The method is conjugate gradients (Hestenes and Stiefel, 1952), preconditioned by the exact solve
// of each chain. The number of rounds is bounded, so the cost is linear in the bones.
#include "stages.h"

enum { MAX_ROUNDS = 12 };

// The solve also ends when only this share of the energy is left to gain.
#define LEAST_ERROR 1e-7

// Return the work that a load does on a motion.
static double work_of(const Element* load, const Element* motion, int32_t count) {
    double sum = 0;
    for (int32_t i = 0; i < count; i++) {
        const double* torques = load[i].joint;
        const double* turns = motion[i].joint;
        sum += spatial_dot(&load[i].body, &motion[i].body) +
               (torques[0] * turns[0] + torques[1] * turns[1] + torques[2] * turns[2]);
    }
    return sum;
}

// Set `sum` to `sum` times `keep` plus `other` times `factor`.
static void combine(Element* restrict sum, double keep, const Element* restrict other,
                    double factor, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        for (int k = 0; k < 3; k++) {
            sum[i].joint[k] = sum[i].joint[k] * keep + other[i].joint[k] * factor;
        }
        for (int k = 0; k < 6; k++) {
            sum[i].body.v[k] = sum[i].body.v[k] * keep + other[i].body.v[k] * factor;
        }
    }
}

// Add what the preconditioner leaves out: the load on each end of a row from the other's motion.
static void add_coupling(const Workspace* work, const Element* motion, Element* load) {
    for (int32_t c = 0; c < work->coupling_count; c++) {
        const Row* row = &work->rows[work->couplings[c]];
        int32_t a = row->site.springs[0];
        int32_t b = row->site.springs[1];
        double from_a = row->stiffness * spatial_dot(&row->jacobian[0], &motion[a].body);
        double from_b = row->stiffness * spatial_dot(&row->jacobian[1], &motion[b].body);
        spatial_add(&load[a].body, &row->jacobian[0], from_b);
        spatial_add(&load[b].body, &row->jacobian[1], from_a);
    }
}

bool sk_solve_linear(const Island* island) {
    const Workspace* work = island->work;
    int32_t count = island->count;
    Element* residual = work->vectors[RESIDUAL];
    Element* solution = work->vectors[NEWTON_STEP];
    if (work->coupling_count == 0) {
        sk_solve_trees(island, residual, solution);
        return true;
    }

    Element* preconditioned = work->vectors[PRECONDITIONED];
    Element* search = work->vectors[SEARCH];
    Element* search_load = work->vectors[SEARCH_LOAD];
    for (int32_t i = 0; i < count; i++) {
        solution[i] = search[i] = search_load[i] = (Element){0};
    }
    double gained = 0;
    double last_error = 0;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        sk_solve_trees(island, residual, preconditioned);
        double error = work_of(residual, preconditioned, count);
        if (!(error > (round == 0 ? 0 : greater(work->tolerance, LEAST_ERROR * gained)))) {
            return true;
        }
        // The preconditioner turns `preconditioned` into `residual`, so only the coupling is new.
        double keep = round == 0 ? 0 : error / last_error;
        combine(search, keep, preconditioned, 1, count);
        combine(search_load, keep, residual, 1, count);
        add_coupling(work, preconditioned, search_load);
        double curvature = work_of(search_load, search, count);
        if (!(curvature > 0)) {
            return true;
        }
        double stride = error / curvature;
        combine(solution, 1, search, stride, count);
        combine(residual, 1, search_load, -stride, count);
        gained += stride * error;
        last_error = error;
    }
    return false;
}
