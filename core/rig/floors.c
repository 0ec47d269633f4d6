// SPDX-License-Identifier: MIT
// This file lowers the floors that give way, wherever the body on them goes below them.
#include "rig.h"

// A capsule is only about the shape of a foot, so it may dip in by this share of its radius.
#define PLAY 0.25

static double lowest_of_capsule(const SkPlacement* capsule, Vec3 up) {
    Vec3 local = rotate(conjugate(capsule->rotation), up);
    return dot(capsule->position, up) - norm(mul_each(local, capsule->size)) * (1 - PLAY) -
           absolute(local.z) * capsule->half_length;
}

static double lowest_of_skin(const SkMeshPose* pose, Vec3 up) {
    const SkMeshSample* sample = pose->samples[1];
    const SkTransform* transform = &pose->transforms[1];
    Vec3 local = into_axes(&(Axes){transform->x, transform->y, transform->z}, up);
    double lowest = FAR;
    for (size_t i = 0; sample->mesh && i < (size_t)sample->mesh->point_count; i++) {
        lowest = lesser(lowest, dot(vector_of(sample->points + 3 * i), local));
    }
    return lowest + dot(transform->origin, up);
}

static double depth_below(const SkPlacement* floor, double lowest) {
    return greater(dot(floor->position, z_axis(floor->rotation)) - lowest, 0);
}

void sk_lower_floor(SkPlacement* floor, double depth) {
    floor->position = add_scaled(floor->position, z_axis(floor->rotation), -depth);
}

void sk_lower_floors_to_capsules(const SkRig* rig, const Sample* sample) {
    const uint8_t* body = rig->bodies;
    for (int32_t i = 0; i < rig->own_collider_count; i++) {
        if (!rig->def.colliders[i].gives_way) {
            continue;
        }
        SkPlacement* floor = &sample->placements[i];
        double lowest = FAR;
        for (int32_t k = 0; k < rig->own_collider_count; k++) {
            if (body[k] && rig->def.solver.colliders[k].shape == SK_CAPSULE) {
                Vec3 up = z_axis(floor->rotation);
                lowest = lesser(lowest, lowest_of_capsule(&sample->placements[k], up));
            }
        }
        rig->floor_depths[i] = depth_below(floor, lowest);
        sk_lower_floor(floor, rig->floor_depths[i]);
        body += rig->def.solver.collider_count;
    }
}

void sk_lower_floors_to_skins(const SkRig* rig, int32_t pose) {
    const uint8_t* body = rig->bodies;
    for (int32_t i = 0; i < rig->own_collider_count && rig->skin_count > 0; i++) {
        if (!rig->def.colliders[i].gives_way) {
            continue;
        }
        SkPlacement* floor = &rig->placements[pose * rig->def.solver.collider_count + i];
        double lowest = FAR;
        for (int32_t k = 0, skin = 0; k < rig->own_collider_count; k++) {
            if (body[k] && deforms(rig, k)) {
                const SkMeshPose* now = mesh_poses_of(rig, pose, skin) + 1;
                lowest = lesser(lowest, lowest_of_skin(now, z_axis(floor->rotation)));
            }
            skin += deforms(rig, k);
        }
        sk_lower_floor(floor, depth_below(floor, lowest));
        body += rig->def.solver.collider_count;
    }
}
