// SPDX-License-Identifier: MIT
// This file solves an island's linear system, in which rows may join one chain to another.
//
// The method is conjugate gradients, preconditioned by the exact solve of each chain. It is in the
// form of Chronopoulos and Gear (1989), which updates all vectors in one pass. The number of rounds
// is bounded, so the cost is linear in the bones.
#include "stages.h"

enum { MAX_ROUNDS = 12 };

// The solve also ends when only this share of the energy is left to gain.
#define LEAST_ERROR 1e-6

// The preconditioner leaves out the force on each end of a row from the other ends' motion. Find
// those forces, and return the work that they do on that motion.
static double find_coupling(const Workspace* work, const Element* motion) {
    double sum = 0;
    for (int32_t c = 0; c < work->coupling_count; c++) {
        Coupling* coupling = &work->couplings[c];
        const Row* row = &work->rows[coupling->row];
        double of_a = spatial_dot(&row->jacobian[0], &motion[row->ends[0]].body);
        double of_b = spatial_dot(&row->jacobian[1], &motion[row->ends[1]].body);
        coupling->forces[0] = row->stiffness * of_b;
        coupling->forces[1] = row->stiffness * of_a;
        sum += coupling->forces[0] * of_a;
        double so_far = of_a + of_b;
        for (int end = 2; end < row->end_count; end++) {
            double own = spatial_dot(&row->jacobian[end], &motion[row->ends[end]].body);
            for (int k = 0; k < end; k++) {
                coupling->forces[k] += row->stiffness * own;
            }
            coupling->forces[end] = row->stiffness * so_far;
            sum += coupling->forces[end] * own;
            so_far += own;
        }
    }
    return 2 * sum;
}

// Turn the search direction toward the preconditioned residual, keeping a share of the old one, and
// move the solution along it by `stride`. SEARCH_LOAD is the load that a motion of SEARCH takes.
static void advance(const Island* island, double keep, double stride) {
    const Workspace* work = island->work;
    const Element* restrict preconditioned = work->vectors[PRECONDITIONED];
    Element* restrict search = work->vectors[SEARCH];
    Element* restrict load = work->vectors[SEARCH_LOAD];
    Element* restrict solution = work->vectors[NEWTON_STEP];
    Element* restrict residual = work->vectors[RESIDUAL];
    for (int32_t i = 0; i < island->count; i++) {
        for (int k = 0; k < 3; k++) {
            search[i].joint[k] = preconditioned[i].joint[k] + keep * search[i].joint[k];
            solution[i].joint[k] += stride * search[i].joint[k];
            load[i].joint[k] = residual[i].joint[k] + keep * load[i].joint[k];
            residual[i].joint[k] -= stride * load[i].joint[k];
        }
        for (int k = 0; k < 6; k++) {
            search[i].body.v[k] = preconditioned[i].body.v[k] + keep * search[i].body.v[k];
            solution[i].body.v[k] += stride * search[i].body.v[k];
            load[i].body.v[k] = residual[i].body.v[k] + keep * load[i].body.v[k];
            residual[i].body.v[k] -= stride * load[i].body.v[k];
        }
    }
    for (int32_t c = 0; c < work->coupling_count; c++) {
        const Coupling* coupling = &work->couplings[c];
        const Row* row = &work->rows[coupling->row];
        for (int k = 0; k < row->end_count; k++) {
            int32_t spring = row->ends[k];
            spatial_add(&load[spring].body, &row->jacobian[k], coupling->forces[k]);
            spatial_add(&residual[spring].body, &row->jacobian[k], -stride * coupling->forces[k]);
        }
    }
}

Solve sk_solve_linear(const Island* island) {
    const Workspace* work = island->work;
    Element* const* vectors = work->vectors;
    if (work->coupling_count == 0) {
        return (Solve){true, sk_solve_trees(island, vectors[RESIDUAL], vectors[NEWTON_STEP])};
    }
    for (int32_t i = 0; i < island->count; i++) {
        vectors[NEWTON_STEP][i] = vectors[SEARCH][i] = vectors[SEARCH_LOAD][i] = (Element){0};
    }
    double gain = 0;
    double last_error = FAR;
    double last_stride = 1;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        double error = sk_solve_trees(island, vectors[RESIDUAL], vectors[PRECONDITIONED]);
        if (!(error > (round == 0 ? 0 : greater(work->tolerance, LEAST_ERROR * gain)))) {
            return (Solve){error <= work->tolerance, gain};
        }
        double keep = round == 0 ? 0 : error / last_error;
        double curvature =
            error + find_coupling(work, vectors[PRECONDITIONED]) - keep * error / last_stride;
        if (!(curvature > 0)) {
            break;
        }
        last_stride = error / curvature;
        last_error = error;
        advance(island, keep, last_stride);
        gain += last_stride * error;
    }
    return (Solve){false, gain};
}
