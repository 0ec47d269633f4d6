// SPDX-License-Identifier: MIT
// This file turns the local transforms of nodes into a sample, and into the poses of the lead-in.
#include "rig.h"

// A node that is within this of its rest pose, in meters and as a quaternion, counts as at rest.
#define AT_REST 1e-5

// Return a number of 1 or more to a power of 0 or more, digit by binary digit.
static double power_of(double base, double power) {
    double result = 1;
    double whole = (double)whole_part(lesser(power, 64));
    for (int k = 0; k < (int)whole; k++) {
        result *= base;
    }
    double rest = lesser(power, 64) - whole;
    for (int digit = 0; digit < 30 && rest > 0; digit++) {
        base = square_root(base);
        result *= rest >= 0.5 ? base : 1;
        rest = 2 * rest - (rest >= 0.5);
    }
    return result;
}

double sk_uniform_scale(const SkTransform* transform) {
    double volume = absolute(determinant(transform));
    double root = (norm(transform->x) + norm(transform->y) + norm(transform->z)) / 3;
    for (int round = 0; round < 40 && root * root * root > volume * (1 + 1e-12); round++) {
        root = (2 * root + volume / square(root)) / 3;
    }
    return root;
}

static const SkTransform* world_of(const SkRig* rig, int32_t node) {
    if (node >= 0) {
        return &rig->worlds[node];
    }
    return node == SK_IN_MODEL ? &rig->root : &rig->state->stretch;
}

// `wanted` marks the nodes to pose. Null is all of them.
static void pose_nodes(const SkRig* rig, const SkLocal* locals, const uint8_t* wanted) {
    for (int32_t i = 0; i < rig->def.node_count; i++) {
        if (!wanted || wanted[i]) {
            SkTransform local = transform_of_local(&locals[i]);
            rig->worlds[i] = compose(world_of(rig, rig->def.nodes[i].parent), &local);
        }
    }
}

static SpringFrame frame_of(const SkRig* rig, const SkRigSpring* spring) {
    const SkTransform* world = &rig->worlds[spring->node];
    Vec3 arm = spring->tip_node < 0 ? transform_vector(world, spring->tip)
                                    : sub(rig->worlds[spring->tip_node].origin, world->origin);
    double reach = norm(arm);
    // A tip that the animation has put on the head, or a scale of 0, leaves no direction.
    Vec3 along = reach > 1e-12 ? scale(arm, 1 / reach)
                               : unit(add_scaled(transform_vector(world, spring->tip), UP, 1e-20));
    return (SpringFrame){axes_along(along, transform_vector(world, spring->side)),
                         add(world->origin, arm), spring->length > 0 ? spring->length : reach};
}

void sk_place_springs(const SkRig* rig, const SkLocal* locals) {
    pose_nodes(rig, locals, NULL);
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        rig->frames[i] = frame_of(rig, &rig->def.springs[i]);
    }
}

static void mount_springs(const SkRig* rig, const Sample* sample) {
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        const SpringFrame* frame = &rig->frames[i];
        Vec3 head = rig->worlds[rig->def.springs[i].node].origin;
        int32_t parent = rig->def.solver.springs[i].parent;
        SkMount mount = {quat_of_axes(&frame->axes), head, frame->length};
        rig->rotations[i] = mount.rotation;
        sample->tips[i] = add_scaled(head, frame->axes.y, mount.length);
        if (parent >= 0) {
            mount.rotation = quat_mul(conjugate(rig->rotations[parent]), mount.rotation);
            mount.head = into_axes(&rig->frames[parent].axes, sub(head, sample->tips[parent]));
        }
        sample->mounts[i] = mount;
    }
}

static void sample_scales(const SkRig* rig, const Sample* sample, bool may_mirror) {
    int32_t object = SK_NO_CENTER;
    double size = 1;
    for (int32_t i = 0; i < rig->def.solver.spring_count && rig->keyed_count > 0; i++) {
        const SkRigSpring* spring = &rig->def.springs[i];
        if (spring->object != object) {
            object = spring->object;
            size = sk_uniform_scale(world_of(rig, object)) + TINY;
        }
        bool is_mirrored = may_mirror && determinant(&rig->worlds[spring->node]) < 0;
        sample->scales[i] = is_mirrored ? -size : size;
    }
}

static void sample_winds(const SkRig* rig, const Sample* sample) {
    for (int32_t i = 0; i < rig->def.solver.spring_count && rig->def.wind_count > 0; i++) {
        sample->breezes[i] = ZERO;
    }
    for (int32_t k = 0; k < rig->def.wind_count; k++) {
        const SkWindField* wind = &rig->def.winds[k];
        SkTransform world = compose(world_of(rig, wind->node), &wind->transform);
        Vec3 direction = unit(world.z);
        for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
            Vec3 way = sub(rig->frames[i].tip, world.origin);
            double far = wind->is_flat ? absolute(dot(way, direction)) : norm(way);
            double falloff =
                power_of(1 + greater(far - wind->least_distance, 0), wind->falloff_power);
            double strength = far <= wind->most_distance ? wind->strength / falloff : 0;
            sample->breezes[i] = add_scaled(sample->breezes[i], direction, strength);
        }
    }
}

SkPlacement sk_placement_of(const SkRigCollider* collider, const SkTransform* world) {
    SkTransform shape = compose(world, &collider->transform);
    Vec3 scales = {1, 1, 1};
    if (collider->scales) {
        scales = (Vec3){norm(shape.x), norm(shape.y), norm(shape.z)};
    }
    return (SkPlacement){rigid_part(&shape).rotation, shape.origin,
                         mul_each(collider->size, scales), collider->half_length * scales.z};
}

static void sample_colliders(const SkRig* rig, const Sample* sample, bool only_worn) {
    SkTransform* joints = sample->joints;
    for (int32_t i = 0; i < rig->own_collider_count; i++) {
        const SkRigCollider* collider = &rig->def.colliders[i];
        int32_t joint_count = deforms(rig, i) ? collider->joint_count : 0;
        if (collider->is_worn || !only_worn) {
            sample->placements[i] = sk_placement_of(collider, world_of(rig, collider->node));
            for (int32_t k = 0; k < joint_count; k++) {
                const SkSkinJoint* joint = &collider->joints[k];
                joints[k] = compose(world_of(rig, joint->node), &joint->transform);
            }
        }
        joints += joint_count;
    }
}

void sk_sample(SkRig* rig, const SkTransform* placement, const SkLocal* locals,
               const Sample* sample) {
    rig->root = compose(&rig->state->stretch, placement);
    bool is_plain = sk_is_plain_pose(rig, locals);
    if (is_plain) {
        pose_nodes(rig, locals, rig->needs_world);
        sk_mount_plain_chains(rig, locals, sample);
        if (looks_ahead(rig)) {
            sk_find_tips(rig, sample);
        }
    } else {
        sk_place_springs(rig, locals);
        mount_springs(rig, sample);
    }
    sample_scales(rig, sample, !is_plain);
    sample_winds(rig, sample);
    sample_colliders(rig, sample, false);
    sk_lower_floors_to_capsules(rig, sample);
    *sample->size = rig->state->size;
    for (int32_t space = 1; space < rig->space_count; space++) {
        sample->centers[space] = rigid_part(world_of(rig, rig->center_nodes[space]));
    }
}

void sk_copy_sample(const SkRig* rig, const Sample* to, const Sample* from) {
    for (int32_t k = 0; k < rig->sample_width; k++) {
        to->numbers[k] = from->numbers[k];
    }
    for (int32_t i = 0; i < rig->own_collider_count; i++) {
        to->collider_leaps[i] = from->collider_leaps[i];
    }
    *to->leaps = *from->leaps;
}

static bool is_led_in(const SkRigNode* node, const SkLocal* local) {
    Quat turn = quat_mul(conjugate(node->rest_rotation), local->rotation);
    double angle = norm((Vec3){turn.x, turn.y, turn.z});
    return node->is_led_in &&
           greater(angle, distance(node->rest_translation, local->translation)) > AT_REST;
}

bool sk_needs_lead_in(const SkRig* rig) {
    bool is_needed = false;
    for (int32_t i = 0; i < rig->def.node_count; i++) {
        is_needed |= is_led_in(&rig->def.nodes[i], &rig->added[i]);
    }
    return is_needed;
}

void sk_sample_lead_in(SkRig* rig, double share) {
    const Sample* sample = &rig->lead_in;
    sk_sample(rig, &rig->state->placement, rig->added, sample);
    pose_nodes(rig, rig->added, NULL);
    SkTransform anchor = *world_of(rig, rig->def.anchor);
    for (int32_t i = 0; i < rig->def.node_count; i++) {
        const SkRigNode* node = &rig->def.nodes[i];
        SkLocal* local = &rig->locals[i];
        *local = rig->added[i];
        if (is_led_in(node, local)) {
            local->rotation = quat_between(local->rotation, node->rest_rotation, share);
            local->translation = lerp(local->translation, node->rest_translation, share);
        }
    }
    pose_nodes(rig, rig->locals, NULL);
    // The whole model is moved so that what the cloth hangs from stays where it is.
    if (is_invertible(world_of(rig, rig->def.anchor))) {
        SkTransform from_anchor = relative_to(world_of(rig, rig->def.anchor), &rig->root);
        rig->root = compose(&anchor, &from_anchor);
    }
    sk_place_springs(rig, rig->locals);
    mount_springs(rig, sample);
    sample_winds(rig, sample);
    sample_colliders(rig, sample, true);
    for (int32_t i = 0; i < rig->own_collider_count; i++) {
        if (rig->def.colliders[i].is_worn) {
            sk_lower_floor(&sample->placements[i], rig->floor_depths[i]);
        }
    }
}
