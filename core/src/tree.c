// SPDX-License-Identifier: MIT
// This file solves the linear system of each chain exactly, in time that is linear in its bones.
//
// The method is the articulated-body algorithm (Featherstone, 1983), with stiffness in the place of
// inertia. From the leaves up, each joint is eliminated, which leaves what it carries as one 6 x 6
// matrix on its parent. A row that joins springs adds only its part on each to these matrices.
#include "stages.h"

static inline void add_outer_product(Spatial* restrict matrix, const Spatial* a, const Spatial* b,
                                     double factor) {
    for (int k = 0; k < 6; k++) {
        spatial_add(&matrix[k], b, a->v[k] * factor);
    }
}

// The matrix is symmetric.
static inline Spatial product(const Spatial* matrix, const Spatial* vector) {
    Spatial result = {{0}};
    for (int k = 0; k < 6; k++) {
        spatial_add(&result, &matrix[k], vector->v[k]);
    }
    return result;
}

static void set_own_inertia(Node* node) {
    double k = node->tip_stiffness;
    Vec3 r = node->arm;
    Vec3 m = scale(r, k);
    double turn = node->turn_stiffness;
    Spatial* rows = node->inertia;
    rows[0] = (Spatial){{turn + m.y * r.y + m.z * r.z, -m.x * r.y, -m.x * r.z, 0, -m.z, m.y}};
    rows[1] = (Spatial){{-m.x * r.y, turn + m.x * r.x + m.z * r.z, -m.y * r.z, m.z, 0, -m.x}};
    rows[2] = (Spatial){{-m.x * r.z, -m.y * r.z, turn + m.x * r.x + m.y * r.y, -m.y, m.x, 0}};
    rows[3] = (Spatial){{0, m.z, -m.y, k, 0, 0}};
    rows[4] = (Spatial){{-m.z, 0, m.x, 0, k, 0}};
    rows[5] = (Spatial){{m.y, -m.x, 0, 0, 0, k}};
}

// No pivot is less than what the spring's own tip gives it, but rounding could make it so.
static void eliminate_extent(Node* node, double length) {
    Spatial load = product(node->inertia, &node->freedoms[2]);
    double pivot =
        greater(spatial_dot(&load, &node->freedoms[2]), node->tip_stiffness * square(length));
    node->inverse[3] = 1 / (pivot + node->joint_matrix[3]);
    node->gains[2] = (Spatial){{0}};
    spatial_add(&node->gains[2], &load, node->inverse[3]);
    add_outer_product(node->inertia, &load, &node->gains[2], -1);
}

static void eliminate_rotation(Node* node, double length, bool is_root) {
    Spatial load_x = product(node->inertia, &node->freedoms[0]);
    Spatial load_z = product(node->inertia, &node->freedoms[1]);
    double least = node->tip_stiffness * square(length);
    double xx = greater(spatial_dot(&load_x, &node->freedoms[0]), least) + node->joint_matrix[0];
    double xz = spatial_dot(&load_x, &node->freedoms[1]) + node->joint_matrix[1];
    double zz = greater(spatial_dot(&load_z, &node->freedoms[1]), least) + node->joint_matrix[2];
    double per_determinant = 1 / greater(xx * zz - xz * xz, 1e-14 * xx * zz);
    double* inverse = node->inverse;
    inverse[0] = zz * per_determinant;
    inverse[1] = -xz * per_determinant;
    inverse[2] = xx * per_determinant;
    if (is_root) {
        return;
    }
    for (int k = 0; k < 6; k++) {
        node->gains[0].v[k] = load_x.v[k] * inverse[0] + load_z.v[k] * inverse[1];
        node->gains[1].v[k] = load_x.v[k] * inverse[1] + load_z.v[k] * inverse[2];
    }
    add_outer_product(node->inertia, &load_x, &node->gains[0], -1);
    add_outer_product(node->inertia, &load_z, &node->gains[1], -1);
}

void sk_factor(const Island* island) {
    Workspace* work = island->work;
    Node* nodes = work->nodes;
    for (int32_t i = 0; i < island->count; i++) {
        set_own_inertia(&nodes[i]);
    }
    work->coupling_count = 0;
    for (int32_t r = 0; r < work->row_count; r++) {
        const Row* row = &work->rows[r];
        if (row->stiffness == 0) {
            continue;
        }
        for (int k = 0; k < row->end_count; k++) {
            add_outer_product(nodes[row->ends[k]].inertia, &row->jacobian[k], &row->jacobian[k],
                              row->stiffness);
        }
        if (row->end_count > 1) {
            work->couplings[work->coupling_count++].row = r;
        }
    }
    for (int32_t i = island->count - 1; i >= 0; i--) {
        const Body* body = &work->bodies[i];
        int32_t parent = island->springs[i].parent;
        if (nodes[i].is_elastic) {
            eliminate_extent(&nodes[i], body->mount.length);
        }
        eliminate_rotation(&nodes[i], body->mount.length * body->joint.extent, parent < 0);
        for (int k = 0; k < 6 && parent >= 0; k++) {
            spatial_add(&nodes[parent].inertia[k], &nodes[i].inertia[k], 1);
        }
    }
}

double sk_solve_trees(const Island* island, const Element* load, Element* motion) {
    double work = 0;
    const Node* nodes = island->work->nodes;
    for (int32_t i = 0; i < island->count; i++) {
        motion[i].body = load[i].body;
    }
    // Going up, `body` gathers the load that each spring passes on, and `joint` becomes the joint's
    // motion if the parent held still.
    for (int32_t i = island->count - 1; i >= 0; i--) {
        const Node* node = &nodes[i];
        Spatial passed = motion[i].body;
        motion[i].joint[2] = 0;
        if (node->is_elastic) {
            double pull = load[i].joint[2] + spatial_dot(&node->freedoms[2], &passed);
            spatial_add(&passed, &node->gains[2], -pull);
            motion[i].joint[2] = pull * node->inverse[3];
            work += pull * motion[i].joint[2];
        }
        double about_x = load[i].joint[0] + spatial_dot(&node->freedoms[0], &passed);
        double about_z = load[i].joint[1] + spatial_dot(&node->freedoms[1], &passed);
        motion[i].joint[0] = about_x * node->inverse[0] + about_z * node->inverse[1];
        motion[i].joint[1] = about_x * node->inverse[1] + about_z * node->inverse[2];
        work += about_x * motion[i].joint[0] + about_z * motion[i].joint[1];
        if (island->springs[i].parent >= 0) {
            spatial_add(&passed, &node->gains[0], -about_x);
            spatial_add(&passed, &node->gains[1], -about_z);
            spatial_add(&motion[island->springs[i].parent].body, &passed, 1);
        }
    }
    for (int32_t i = 0; i < island->count; i++) {
        const Node* node = &nodes[i];
        double* joint = motion[i].joint;
        Spatial body = {{0}};
        if (island->springs[i].parent >= 0) {
            body = motion[island->springs[i].parent].body;
            joint[0] -= spatial_dot(&node->gains[0], &body);
            joint[1] -= spatial_dot(&node->gains[1], &body);
        }
        spatial_add(&body, &node->freedoms[0], joint[0]);
        spatial_add(&body, &node->freedoms[1], joint[1]);
        if (node->is_elastic) {
            joint[2] -= spatial_dot(&node->gains[2], &body);
            spatial_add(&body, &node->freedoms[2], joint[2]);
        }
        motion[i].body = body;
    }
    return work;
}
