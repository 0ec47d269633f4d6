// SPDX-License-Identifier: MIT
// This file is a shortcut for the usual rig, whose springs hang directly from each other, and whose
// nodes are neither squashed nor mirrored. It works in each node's own axes, which is quicker.
#include "rig.h"

// Scales that differ by less than this share count as equal.
#define EVEN 1e-5

static void mark_placed(const SkRig* rig, int32_t node) {
    for (; node >= 0 && !rig->needs_world[node]; node = rig->def.nodes[node].parent) {
        rig->needs_world[node] = true;
    }
}

void sk_find_plain_chains(SkRig* rig) {
    const SkRigDef* def = &rig->def;
    rig->has_plain_chains = def->wind_count == 0;
    for (int32_t i = 0; i < def->solver.spring_count; i++) {
        const SkRigSpring* spring = &def->springs[i];
        int32_t parent = def->solver.springs[i].parent;
        rig->has_plain_chains &=
            (parent < 0 || def->nodes[spring->node].parent == def->springs[parent].node) &&
            (spring->tip_node < 0 || def->nodes[spring->tip_node].parent == spring->node);
        mark_placed(rig, parent < 0 ? spring->node : -1);
        mark_placed(rig, spring->object);
        mark_placed(rig, spring->center);
    }
    for (int32_t i = 0; i < rig->own_collider_count; i++) {
        const SkRigCollider* collider = &def->colliders[i];
        mark_placed(rig, collider->node);
        for (int32_t k = 0; deforms(rig, i) && k < collider->joint_count; k++) {
            mark_placed(rig, collider->joints[k].node);
        }
    }
}

static bool is_even(Vec3 scales) {
    return absolute(scales.y - scales.x) + absolute(scales.z - scales.x) < EVEN * scales.x;
}

// Return whether the spring has a direction. Its frame is worked out again only if its tip moves.
static bool update_own_frame(const SkRig* rig, int32_t i, const SkLocal* locals) {
    const SkRigSpring* spring = &rig->def.springs[i];
    Vec3 tip = spring->tip_node < 0 ? spring->tip : locals[spring->tip_node].translation;
    OwnFrame* frame = &rig->own_frames[i];
    if (!same_vector(tip, frame->tip)) {
        Axes axes = axes_along(unit(tip), spring->side);
        *frame = (OwnFrame){tip, quat_of_axes(&axes), norm(tip), 0};
    }
    return frame->reach > 1e-9;
}

bool sk_is_plain_pose(const SkRig* rig, const SkLocal* locals) {
    const SkTransform* root = &rig->root;
    Vec3 squares = {dot(root->x, root->x), dot(root->y, root->y), dot(root->z, root->z)};
    // Only axes at right angles span the whole volume that their lengths allow.
    bool is_plain =
        rig->has_plain_chains && is_even(squares) &&
        determinant(root) > (1 - square(EVEN)) * square_root(squares.x * squares.y * squares.z);
    for (int32_t i = 0; i < rig->def.node_count && is_plain; i++) {
        is_plain = is_even(locals[i].scale);
    }
    for (int32_t i = 0; i < rig->def.solver.spring_count && is_plain; i++) {
        is_plain = update_own_frame(rig, i, locals);
    }
    return is_plain;
}

void sk_mount_plain_chains(const SkRig* rig, const SkLocal* locals, const Sample* sample) {
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        const SkRigSpring* spring = &rig->def.springs[i];
        const SkLocal* local = &locals[spring->node];
        int32_t parent = rig->def.solver.springs[i].parent;
        OwnFrame* frame = &rig->own_frames[i];
        SkMount* mount = &sample->mounts[i];
        if (parent < 0) {
            const SkTransform* world = &rig->worlds[spring->node];
            frame->size = norm(world->x);
            mount->rotation = quat_mul(rigid_part(world).rotation, frame->rotation);
            mount->head = world->origin;
        } else {
            const OwnFrame* above = &rig->own_frames[parent];
            Quat back = conjugate(above->rotation);
            frame->size = above->size * local->scale.x;
            mount->rotation = quat_mul(quat_mul(back, local->rotation), frame->rotation);
            mount->head = scale(rotate(back, local->translation), above->size);
            mount->head.y -= sample->mounts[parent].length;
        }
        mount->length = spring->length > 0 ? spring->length : frame->reach * frame->size;
        sample->tips[i] = ZERO;
    }
}

void sk_find_tips(const SkRig* rig, const Sample* sample) {
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        int32_t parent = rig->def.solver.springs[i].parent;
        const SkMount* mount = &sample->mounts[i];
        Rigid frame = {mount->rotation, mount->head};
        if (parent >= 0) {
            frame = rigid_mul((Rigid){rig->rotations[parent], sample->tips[parent]}, frame);
        }
        rig->rotations[i] = frame.rotation;
        sample->tips[i] = add_scaled(frame.position, y_axis(frame.rotation), mount->length);
    }
}
