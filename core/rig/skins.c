// SPDX-License-Identifier: MIT
// This file skins the colliders that deform.
#include "rig.h"

static Vec3 skinned_point(const SkRigCollider* skin, const SkTransform* joints, size_t point) {
    Vec3 rest = vector_of(skin->points + 3 * point);
    Vec3 sum = ZERO;
    for (size_t k = 4 * point; k < 4 * point + 4; k++) {
        if (skin->weights[k] > 0) {
            Vec3 moved = transform_point(&joints[skin->influences[k]], rest);
            sum = add_scaled(sum, moved, skin->weights[k]);
        }
    }
    return sum;
}

// Return the transform from the points that are written into the solver's space. They are kept near
// 0, for single precision, and unmirrored, so that the solver can tell their faces' fronts.
static SkTransform write_points(const SkRig* rig, int32_t collider, const SkTransform* joints,
                                PosedSkin posed) {
    const SkDeformingMesh* mesh = rig->def.solver.colliders[collider].deforming_mesh;
    double sign = determinant(&joints[0]) < 0 ? -1 : 1;
    for (size_t i = 0; i < (size_t)mesh->point_count; i++) {
        Vec3 point = skinned_point(&rig->def.colliders[collider], joints, i);
        point = sub(point, joints[0].origin);
        posed.points[3 * i] = (float)(point.x * sign);
        posed.points[3 * i + 1] = (float)point.y;
        posed.points[3 * i + 2] = (float)point.z;
    }
    sk_create_mesh_sample(posed.sample, sk_mesh_sample_size(mesh), mesh, posed.points,
                          mesh->point_count);
    double factor = 1 / rig->def.unit;
    Rigid motion = rig->motions[rig->collider_spaces[collider]];
    Axes axes = axes_of(motion.rotation);
    return (SkTransform){scale(axes.x, factor * sign), scale(axes.y, factor), scale(axes.z, factor),
                         scale(move_point(motion, joints[0].origin), factor)};
}

void sk_write_skins(SkRig* rig, const Sample* sample, int32_t pose, int32_t before) {
    const SkTransform* joints = sample->joints;
    // The pose before must keep its points, so steps take turns with the memory of two poses.
    int32_t memory = pose > 0 || before < 0 ? pose : rig->last_skins == 0;
    for (int32_t i = 0, skin = 0; skin < rig->skin_count; i++) {
        if (!deforms(rig, i)) {
            continue;
        }
        PosedSkin posed = rig->skins[memory * rig->skin_count + skin];
        SkTransform transform = write_points(rig, i, joints, posed);
        SkMeshPose now = {.is_straight = 1};
        for (int k = 0; k < 4; k++) {
            now.samples[k] = posed.sample;
            now.transforms[k] = transform;
        }
        SkMeshPose* ends = mesh_poses_of(rig, pose, skin);
        ends[0] = before < 0 ? now : mesh_poses_of(rig, before, skin)[1];
        ends[1] = now;
        joints += rig->def.colliders[i].joint_count;
        skin++;
    }
    rig->last_skins = memory;
}
