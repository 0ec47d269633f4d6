// SPDX-License-Identifier: MIT
// This file checks the caller's animation, and reads it one step at a time.
#include "stages.h"

enum { MAX_POSES = 1 << 24 };

// Meters. A bone that is scaled to nothing still needs a direction to swing about.
#define SHORTEST 1e-6

#define LARGEST_SETTING 1e9

double sk_clamp_setting(int32_t setting, double value) {
    switch (setting) {
    case SK_GRAVITY:
    case SK_BUOYANCY:
    case SK_WIND_DIRECTION_X:
    case SK_WIND_DIRECTION_Y:
    case SK_WIND_DIRECTION_Z:
        return clamp(value, -LARGEST_SETTING, LARGEST_SETTING);
    case SK_FOLLOW:
    case SK_WEIGHT:
    case SK_LINK_STIFFNESS:
    case SK_BOUNCE:
    case SK_FRICTION:
    case SK_PIN_WEIGHT:
        return clamp(value, 0, 1);
    case SK_MASS:
        return clamp(value, 0.05, LARGEST_SETTING);
    case SK_MAX_ANGLE_DEGREES:
        return clamp(value, 0, 180);
    case SK_LIMIT_X_DEGREES_LEAST:
    case SK_LIMIT_X_DEGREES_MOST:
    case SK_LIMIT_Z_DEGREES_LEAST:
    case SK_LIMIT_Z_DEGREES_MOST:
        return clamp(value, -180, 180);
    case SK_STRETCH:
        return clamp(value, 0, 0.5);
    default:
        return clamp(value, 0, LARGEST_SETTING);
    }
}

SkStatus sk_check_numbers(const void* items, size_t count, size_t size, bool is_optional) {
    if (count == 0 || size == 0 || (is_optional && !items)) {
        return SK_OK;
    }
    if (!is_aligned(items, 8)) {
        return SK_BAD_POINTER;
    }
    const double* numbers = items;
    bool are_finite = true;
    for (size_t i = 0; i < count * (size / sizeof(double)); i++) {
        are_finite &= is_finite(numbers[i]);
    }
    return are_finite ? SK_OK : SK_BAD_NUMBER;
}

static SkStatus check_mesh_poses(const SkSolver* solver, const SkAnimation* animation) {
    const SkMeshPose* pose = animation->mesh_poses;
    if (solver->deforming_count == 0) {
        return SK_OK;
    }
    SkStatus status = is_aligned(pose, 8) ? SK_OK : SK_BAD_POINTER;
    for (int32_t i = 0; i < animation->step_count * solver->collider_count; i++) {
        const SkDeformingMesh* mesh = solver->work.surfaces[i % solver->collider_count].mesh;
        for (int k = 0; k < 2 && mesh && status == SK_OK; k++) {
            status = sk_check_mesh_pose(mesh, pose++);
        }
    }
    return status;
}

static SkStatus check_animation(const SkSolver* solver, const SkAnimation* animation) {
    if (!is_aligned(animation, sizeof(void*))) {
        return SK_BAD_POINTER;
    }
    int32_t items = solver->spring_count + solver->collider_count;
    if (animation->spring_count != solver->spring_count ||
        animation->collider_count != solver->collider_count || animation->step_count < 1 ||
        animation->step_count > MAX_POSES / items || animation->keyed_count < 0 ||
        animation->keyed_count > SK_SETTING_COUNT) {
        return SK_BAD_SIZE;
    }
    if (animation->keyed_count > 0 && !is_aligned(animation->keyed_settings, 4)) {
        return SK_BAD_POINTER;
    }
    for (int32_t k = 0; k < animation->keyed_count; k++) {
        if (animation->keyed_settings[k] < 0 || animation->keyed_settings[k] >= SK_SETTING_COUNT) {
            return SK_BAD_INDEX;
        }
    }
    size_t springs = (size_t)animation->step_count * (size_t)solver->spring_count;
    size_t colliders = (size_t)animation->step_count * (size_t)solver->collider_count;
    size_t keyed_size = (size_t)animation->keyed_count * sizeof(double);
    const SkStatus checks[] = {
        sk_check_numbers(animation->mounts, springs, sizeof(SkMount), false),
        sk_check_numbers(animation->placements, colliders, sizeof(SkPlacement), false),
        sk_check_numbers(animation->keyed_values, springs, keyed_size, false),
        sk_check_numbers(animation->velocities, springs, sizeof(Vec3), true),
        sk_check_numbers(animation->breezes, springs, sizeof(Vec3), true),
        check_mesh_poses(solver, animation),
    };
    for (size_t k = 0; k < sizeof checks / sizeof checks[0]; k++) {
        if (checks[k] != SK_OK) {
            return checks[k];
        }
    }
    return SK_OK;
}

bool sk_is_solver(const SkSolver* solver) {
    return is_aligned(solver, 8) && solver->mark == SOLVER_MARK;
}

SkStatus sk_check_call(const SkSolver* solver, const SkAnimation* animation,
                       const SkSwing* swings) {
    if (!sk_is_solver(solver) || !is_aligned(swings, 8)) {
        return SK_BAD_POINTER;
    }
    return check_animation(solver, animation);
}

static Frame frame_between(const SkPlacement* a, const SkPlacement* b, double share) {
    Quat rotation = nlerp(a->rotation, b->rotation, share);
    return (Frame){rotation, axes_of(rotation), lerp(a->position, b->position, share),
                   lerp(a->size, b->size, share), mix(a->half_length, b->half_length, share)};
}

void sk_read_colliders(SkSolver* solver, const SkAnimation* animation, int32_t step,
                       bool is_first) {
    size_t mesh_pose = 2 * (size_t)step * (size_t)solver->deforming_count;
    for (int32_t i = 0; i < solver->collider_count; i++) {
        int32_t at = step * solver->collider_count + i;
        Surface* surface = &solver->work.surfaces[i];
        // A deforming mesh's points are in the world, so its frame is the world's.
        SkPlacement now = surface->mesh ? (SkPlacement){0} : animation->placements[at];
        now.rotation = quat_unit(now.rotation);
        now.size = max_each(now.size, (Vec3){SHORTEST, SHORTEST, SHORTEST});
        // Rounding leaves a rotated capsule slightly squashed, and a round one is faster to
        // measure.
        double radius = now.size.x;
        if (solver->colliders[i].shape <= SK_INSIDE_CAPSULE &&
            absolute(now.size.y - radius) + absolute(now.size.z - radius) < 1e-4 * radius) {
            now.size = (Vec3){radius, radius, radius};
        }
        now.half_length = greater(now.half_length, 0);

        ColliderPath* path = &solver->work.paths[i];
        SkPlacement* last = &solver->collider_states[i].placement;
        path->has_moved = !same_quat(now.rotation, last->rotation) ||
                          !same_vector(now.position, last->position) ||
                          !same_vector(now.size, last->size) ||
                          now.half_length != last->half_length;
        path->has_jumped = animation->jumps && animation->jumps[at];
        const SkPlacement* before = is_first || path->has_jumped ? &now : last;
        for (int k = 0; k < CLOTH_SUBSTEPS; k++) {
            path->frames[k] = frame_between(before, &now, k / (double)CLOTH_SUBSTEPS);
        }
        path->frames[CLOTH_SUBSTEPS] = frame_between(&now, &now, 0);
        *last = now;
        if (surface->mesh) {
            const SkMeshPose* poses = &animation->mesh_poses[mesh_pose];
            path->has_moved = sk_move_surface(surface, &poses[before == &now], &poses[1]);
            path->has_moved |= path->has_jumped;
            mesh_pose += 2;
        }
    }
}

const Vec3* sk_velocities_at(const SkAnimation* animation, int32_t step) {
    size_t first = (size_t)step * (size_t)animation->spring_count;
    return animation->velocities ? animation->velocities + first : NULL;
}

bool sk_colliders_have_moved(const Island* island) {
    for (int32_t k = 0; k < island->use_count; k++) {
        if (island->work->paths[island->uses[k].collider].has_moved) {
            return true;
        }
    }
    return false;
}

static bool shapes_coefficients(int32_t setting) {
    return setting <= SK_BEND || setting == SK_MAX_ANGLE_DEGREES || setting == SK_STRETCH ||
           (setting >= SK_LIMIT_X_DEGREES_LEAST && setting <= SK_LIMIT_Z_DEGREES_MOST);
}

InputChanges sk_read_springs(const Island* island, const SkAnimation* animation, int32_t step) {
    InputChanges changes = {0};
    for (int32_t i = 0; i < island->count; i++) {
        SpringState* state = &island->states[i];
        int32_t at = step * animation->spring_count + island->springs[i].index;
        SkMount mount = animation->mounts[at];
        mount.rotation = quat_unit(mount.rotation);
        mount.length = greater(mount.length, SHORTEST);
        island->work->bodies[i].next_mount = mount;

        Vec3 breeze = animation->breezes ? animation->breezes[at] : ZERO;
        changes.any |= !same_vector(mount.head, state->mount.head) ||
                       !same_quat(mount.rotation, state->mount.rotation) ||
                       mount.length != state->mount.length || !same_vector(breeze, state->breeze);
        state->breeze = breeze;
        changes.resets |= animation->resets && animation->resets[at];
        for (int32_t k = 0; k < animation->keyed_count; k++) {
            int32_t setting = animation->keyed_settings[k];
            double given = animation->keyed_values[at * animation->keyed_count + k];
            double value = sk_clamp_setting(setting, given);
            bool differs = value != state->settings[setting];
            changes.any |= differs;
            changes.coefficients |= differs && shapes_coefficients(setting);
            state->settings[setting] = value;
        }
    }
    return changes;
}

void sk_animate(const Island* island, int32_t substep) {
    Workspace* work = island->work;
    int32_t stride = CLOTH_SUBSTEPS / island->substeps;
    work->path_now = substep * stride;
    work->path_before = work->path_now - stride;
    double share = (double)substep / island->substeps;
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &work->bodies[i];
        SkMount* last = &island->states[i].mount;
        const SkMount* next = &body->next_mount;
        if (substep == island->substeps) {
            body->mount = *last = *next;
        } else {
            body->mount = (SkMount){nlerp(last->rotation, next->rotation, share),
                                    lerp(last->head, next->head, share),
                                    mix(last->length, next->length, share)};
        }
        Vec3 head = body->mount.head;
        body->animated = body->mount.rotation;
        if (island->springs[i].parent >= 0) {
            const Body* parent = &work->bodies[island->springs[i].parent];
            head = add(parent->target, rotate(parent->animated, head));
            body->animated = quat_mul(parent->animated, body->animated);
        }
        body->target = add_scaled(head, y_axis(body->animated), body->mount.length);
    }
    sk_offset_mounts(island, share);
}
