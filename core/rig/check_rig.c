// SPDX-License-Identifier: MIT
// This file checks a rig's definition and its poses.
#include "rig.h"

enum { MAX_NODES = 1 << 16, MAX_COLLIDERS = 1 << 12, MAX_JOINTS = 1 << 12 };

// No sum or product of a few numbers under this overflows, even in single precision.
#define SANE 1e12

bool sk_are_sane(const void* numbers, size_t size) {
    // Even and odd terms are summed apart, so that a compiler may work on both at once.
    const double* all = numbers;
    size_t count = size / sizeof(double);
    double even = count % 2 ? __builtin_fabs(all[count - 1]) : 0;
    double odd = 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        even += __builtin_fabs(all[i]);
        odd += __builtin_fabs(all[i + 1]);
    }
    return even + odd < SANE;
}

static SkStatus status_of(bool has_indices, bool has_numbers) {
    if (!has_indices) {
        return SK_BAD_INDEX;
    }
    return has_numbers ? SK_OK : SK_BAD_NUMBER;
}

static SkStatus check_sizes(const SkRigDef* def) {
    const SkSolverDef* solver = &def->solver;
    if (!is_within(def->node_count, 1, MAX_NODES) || solver->spring_count > def->node_count ||
        solver->collider_count >= MAX_COLLIDERS || !is_within(def->wind_count, 0, MAX_COLLIDERS)) {
        return SK_BAD_SIZE;
    }
    if (!is_aligned(def->nodes, 8) || !is_aligned(def->springs, 8) ||
        (solver->collider_count > 0 && !is_aligned(def->colliders, 8)) ||
        (def->wind_count > 0 && !is_aligned(def->winds, 8))) {
        return SK_BAD_POINTER;
    }
    double rate = def->poses_per_second;
    return status_of(is_within(def->anchor, SK_IN_MODEL, def->node_count),
                     def->unit >= 1 && def->unit < SANE && def->teleport_distance >= 0 &&
                         solver->step >= 1e-3 && (rate == 0 || (rate >= 0.01 && rate <= 1e4)));
}

static SkStatus check_nodes(const SkRigDef* def) {
    bool has_indices = true;
    bool has_numbers = true;
    for (int32_t i = 0; i < def->node_count; i++) {
        const SkRigNode* node = &def->nodes[i];
        has_indices &=
            is_within(node->parent, SK_IN_MODEL, i) &&
            is_within(node->spring, -1, def->solver.spring_count) &&
            (node->spring < 0 || node->is_follower || def->springs[node->spring].node == i);
        has_numbers &= sk_are_sane(node, offsetof(SkRigNode, parent));
    }
    return status_of(has_indices, has_numbers);
}

static SkStatus check_springs(const SkRigDef* def) {
    bool has_indices = true;
    bool has_numbers = true;
    int32_t nodes = def->node_count;
    for (int32_t i = 0; i < def->solver.spring_count; i++) {
        const SkRigSpring* spring = &def->springs[i];
        has_indices &=
            is_within(spring->node, 0, nodes) && is_within(spring->tip_node, -1, nodes) &&
            is_within(spring->object, SK_IN_MODEL, nodes) &&
            (spring->center == SK_NO_CENTER || is_within(spring->center, SK_IN_MODEL, nodes)) &&
            is_within(spring->slack, 0, SK_MOVES_ITSELF + 1);
        has_numbers &= sk_are_sane(spring, offsetof(SkRigSpring, node)) && spring->length >= 0 &&
                       spring->squash >= 0 && spring->squash <= 1;
    }
    for (int32_t i = 0; i < def->wind_count; i++) {
        const SkWindField* wind = &def->winds[i];
        has_indices &= is_within(wind->node, SK_IN_LEVEL, nodes);
        has_numbers &= sk_are_sane(wind, offsetof(SkWindField, node)) && wind->falloff_power >= 0;
    }
    return status_of(has_indices, has_numbers);
}

static SkStatus check_skin(const SkRigDef* def, const SkRigCollider* skin, int32_t point_count) {
    if (!is_within(skin->joint_count, 1, MAX_JOINTS)) {
        return SK_BAD_SIZE;
    }
    if (!is_aligned(skin->joints, 8) || !is_aligned(skin->points, 4) ||
        !is_aligned(skin->influences, 4) || !is_aligned(skin->weights, 4)) {
        return SK_BAD_POINTER;
    }
    bool has_indices = skin->node != SK_IN_WORLD;
    bool has_numbers = true;
    for (int32_t k = 0; k < skin->joint_count; k++) {
        has_indices &= is_within(skin->joints[k].node, SK_IN_LEVEL, def->node_count);
        has_numbers &= sk_are_sane(&skin->joints[k].transform, sizeof(SkTransform));
    }
    for (size_t k = 0; k < 4 * (size_t)point_count; k++) {
        has_indices &= is_within(skin->influences[k], 0, skin->joint_count);
        has_numbers &= skin->weights[k] >= 0 && skin->weights[k] <= 1;
    }
    for (size_t k = 0; k < 3 * (size_t)point_count; k++) {
        has_numbers &= absolute(skin->points[k]) < SANE;
    }
    return status_of(has_indices, has_numbers);
}

static SkStatus check_colliders(const SkRigDef* def) {
    SkStatus status = SK_OK;
    for (int32_t i = 0; i < def->solver.collider_count && status == SK_OK; i++) {
        const SkRigCollider* collider = &def->colliders[i];
        const SkColliderDef* shape = &def->solver.colliders[i];
        bool must_be_loose = i > 0 && def->colliders[i - 1].node == SK_IN_WORLD;
        int32_t stop = must_be_loose ? SK_IN_WORLD + 1 : def->node_count;
        status = status_of(is_within(collider->node, SK_IN_WORLD, stop) && shape->spring_count > 0,
                           sk_are_sane(collider, offsetof(SkRigCollider, node)));
        if (status == SK_OK && shape->shape == SK_DEFORMING_MESH) {
            status = check_skin(def, collider, shape->deforming_mesh->point_count);
        }
    }
    return status;
}

SkStatus sk_check_rig_def(const SkRigDef* def) {
    SkStatus status = is_aligned(def, 8) ? sk_check_solver_def(&def->solver) : SK_BAD_POINTER;
    status = status == SK_OK ? check_sizes(def) : status;
    status = status == SK_OK ? check_nodes(def) : status;
    status = status == SK_OK ? check_springs(def) : status;
    return status == SK_OK ? check_colliders(def) : status;
}

SkStatus sk_check_pose_call(const SkRig* rig, const SkRigPose* pose) {
    if (!is_rig(rig) || !is_aligned(pose, 8) || !is_aligned(pose->locals, 8)) {
        return SK_BAD_POINTER;
    }
    return rig->state->has_frame ? SK_OK : SK_NOT_STARTED;
}

bool sk_is_sane_pose(const SkRig* rig, const SkRigPose* pose) {
    return sk_are_sane(&pose->placement, sizeof(SkTransform)) &&
           sk_are_sane(pose->locals, (size_t)rig->def.node_count * sizeof(SkLocal));
}
