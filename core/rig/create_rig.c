// SPDX-License-Identifier: MIT
// This file lays out a rig's memory, and works out what follows from its definition.
#include "../src/arena.h"
#include "rig.h"

static bool is_floor(const SkRig* rig, int32_t collider) {
    return rig->def.colliders[collider].gives_way != 0;
}

// Return a rig that has its definition and its counts, and no memory yet.
static SkRig counted(const SkRigDef* def) {
    SkRig rig = {.mark = RIG_MARK, .def = *def, .space_count = 1, .anchor_spring = -1};
    for (int32_t i = 0; i < def->solver.collider_count; i++) {
        rig.own_collider_count += def->colliders[i].node != SK_IN_WORLD;
        rig.skin_count += deforms(&rig, i);
        rig.joint_count += deforms(&rig, i) ? def->colliders[i].joint_count : 0;
    }
    rig.has_contacts = def->solver.collider_count > 0;
    for (int32_t i = 0; i < def->solver.spring_count; i++) {
        const SkSpringDef* spring = &def->solver.springs[i];
        const double* settings = spring->settings;
        rig.space_count += spring->parent < 0 && def->springs[i].center != SK_NO_CENTER;
        rig.has_contacts |= (spring->flags & (SK_BUMP | SK_COLLIDES_WITH_CLOTH)) != 0;
        rig.has_limits |= settings[SK_LIMIT_X_DEGREES_LEAST] != -settings[SK_LIMIT_X_DEGREES_MOST];
        for (int k = SK_WIND_DIRECTION_X; k <= SK_WIND_DIRECTION_Z; k++) {
            rig.has_wind_direction |= settings[k] != 0;
        }
    }
    return rig;
}

// `sk_write_input` gives their values in this order.
static void list_keyed_settings(SkRig* rig) {
    if (rig->has_contacts) {
        rig->keyed_settings[rig->keyed_count++] = SK_COLLISION_RADIUS;
    }
    for (int k = 0; k < 2 && rig->has_limits; k++) {
        rig->keyed_settings[rig->keyed_count++] = SK_LIMIT_X_DEGREES_LEAST + k;
    }
    for (int k = 0; k < 3 && rig->has_wind_direction; k++) {
        rig->keyed_settings[rig->keyed_count++] = SK_WIND_DIRECTION_X + k;
    }
}

// Return the next array in a sample's numbers, and add its doubles to `width`.
static void* take_numbers(double* numbers, int32_t* width, int32_t count, size_t size) {
    double* piece = numbers ? numbers + *width : NULL;
    *width += count * (int32_t)(size / sizeof(double));
    return piece;
}

static int32_t divide_numbers(const SkRig* rig, Sample* sample) {
    int32_t springs = rig->def.solver.spring_count;
    int32_t width = 0;
    double* all = sample->numbers;
    sample->mounts = take_numbers(all, &width, springs, sizeof(SkMount));
    sample->tips = take_numbers(all, &width, springs, sizeof(Vec3));
    sample->breezes = take_numbers(all, &width, springs, sizeof(Vec3));
    sample->scales = take_numbers(all, &width, springs, sizeof(double));
    sample->placements = take_numbers(all, &width, rig->own_collider_count, sizeof(SkPlacement));
    sample->centers = take_numbers(all, &width, rig->space_count, sizeof(Rigid));
    sample->joints = take_numbers(all, &width, rig->joint_count, sizeof(SkTransform));
    sample->size = take_numbers(all, &width, 1, sizeof(double));
    return width;
}

static Sample take_sample(Arena* arena, SkRig* rig) {
    Sample sample = {0};
    rig->sample_width = divide_numbers(rig, &sample);
    sample.numbers = take(arena, rig->sample_width, sizeof(double));
    divide_numbers(rig, &sample);
    sample.collider_leaps = take(arena, rig->own_collider_count, sizeof(int64_t));
    sample.leaps = take(arena, 1, sizeof(Leaps));
    return sample;
}

static void lay_out_state(Arena* arena, SkRig* rig) {
    int32_t springs = rig->def.solver.spring_count;
    uint64_t before = arena->used;
    rig->state = take(arena, 1, sizeof(RigState));
    rig->state_bytes = (unsigned char*)rig->state;
    for (int k = 0; k < KEPT_SAMPLES; k++) {
        rig->samples[k] = take_sample(arena, rig);
    }
    rig->current = take_sample(arena, rig);
    rig->followed = take(arena, rig->def.node_count, sizeof(SkLocal));
    rig->added = take(arena, rig->def.node_count, sizeof(SkLocal));
    rig->spaces = take(arena, rig->space_count, sizeof(Rigid));
    rig->center_starts = take(arena, rig->space_count, sizeof(Rigid));
    rig->motions = take(arena, rig->space_count, sizeof(Rigid));
    rig->last_tips = take(arena, springs, sizeof(Vec3));
    rig->tips_ahead = take(arena, springs, sizeof(Vec3));
    rig->last_mounts = take(arena, springs, sizeof(SkMount));
    rig->collider_leaps = take(arena, rig->own_collider_count, sizeof(int64_t));
    rig->gusts = take(arena, springs, sizeof(AirState));
    rig->swings = take(arena, KEPT_SWINGS * springs, sizeof(SkSwing));
    rig->state_size = (size_t)(arena->used - before);
}

static void lay_out_input(Arena* arena, SkRig* rig) {
    int32_t springs = rig->def.solver.spring_count;
    int32_t colliders = rig->def.solver.collider_count;
    rig->mounts = take(arena, LEAD_IN_POSES * springs, sizeof(SkMount));
    rig->placements = take(arena, LEAD_IN_POSES * colliders, sizeof(SkPlacement));
    rig->breezes = take(arena, LEAD_IN_POSES * springs, sizeof(Vec3));
    rig->keyed_values = take(arena, LEAD_IN_POSES * springs * rig->keyed_count, sizeof(double));
    rig->mesh_poses = take(arena, LEAD_IN_POSES * 2 * rig->skin_count, sizeof(SkMeshPose));
    rig->resets = take(arena, springs, sizeof(uint8_t));
    rig->jumps = take(arena, colliders, sizeof(uint8_t));
    rig->skins = take(arena, LEAD_IN_POSES * rig->skin_count, sizeof(PosedSkin));
    for (int32_t i = 0, next = 0; i < LEAD_IN_POSES * colliders; i++) {
        if (deforms(rig, i % colliders)) {
            const SkDeformingMesh* mesh = rig->def.solver.colliders[i % colliders].deforming_mesh;
            PosedSkin skin;
            skin.points = take(arena, mesh->point_count, 3 * sizeof(float));
            skin.sample = take(arena, 1, sk_mesh_sample_size(mesh));
            if (arena->memory) {
                rig->skins[next++] = skin;
            }
        }
    }
}

static void lay_out(Arena* arena, SkRig* rig, size_t solver_size) {
    int32_t springs = rig->def.solver.spring_count;
    int32_t colliders = rig->def.solver.collider_count;
    int32_t floors = 0;
    for (int32_t i = 0; i < colliders; i++) {
        floors += is_floor(rig, i);
    }
    list_keyed_settings(rig);
    take(arena, 1, sizeof(SkRig));
    rig->solver = take(arena, 1, solver_size);
    rig->spring_defs = take(arena, springs, sizeof(SkSpringDef));
    rig->spring_spaces = take(arena, springs, sizeof(int32_t));
    rig->collider_spaces = take(arena, colliders, sizeof(int32_t));
    rig->center_nodes = take(arena, rig->space_count, sizeof(int32_t));
    rig->bodies = take(arena, floors * colliders, sizeof(uint8_t));
    rig->loose = take(arena, colliders - rig->own_collider_count, sizeof(LooseCollider));
    lay_out_state(arena, rig);
    lay_out_input(arena, rig);
    rig->lead_in = take_sample(arena, rig);
    rig->locals = take(arena, rig->def.node_count, sizeof(SkLocal));
    rig->between = take(arena, rig->def.node_count, sizeof(SkLocal));
    rig->worlds = take(arena, rig->def.node_count, sizeof(SkTransform));
    rig->shown_worlds = take(arena, rig->def.node_count, sizeof(SkTransform));
    rig->frames = take(arena, springs, sizeof(SpringFrame));
    rig->own_frames = take(arena, springs, sizeof(OwnFrame));
    rig->needs_world = take(arena, rig->def.node_count, sizeof(uint8_t));
    rig->floor_depths = take(arena, colliders, sizeof(double));
    rig->rotations = take(arena, springs, sizeof(Quat));
    rig->velocities = take(arena, springs, sizeof(Vec3));
    rig->shown = take(arena, 2 * springs, sizeof(SkSwing));
    rig->swung = take(arena, springs, sizeof(Swung));
}

// A chain's first spring decides. Chains with one center get spaces that are equal.
static void assign_spaces(SkRig* rig) {
    const SkSolverDef* solver = &rig->def.solver;
    for (int32_t i = 0, count = 1; i < solver->spring_count; i++) {
        int32_t parent = solver->springs[i].parent;
        int32_t center = rig->def.springs[i].center;
        if (parent >= 0) {
            rig->spring_spaces[i] = rig->spring_spaces[parent];
        } else if (center != SK_NO_CENTER) {
            rig->center_nodes[count] = center;
            rig->spring_spaces[i] = count++;
        } else if (rig->anchor_spring < 0) {
            rig->anchor_spring = i;
        }
    }
    for (int32_t i = 0, first = 0; i < solver->collider_count; i++) {
        rig->collider_spaces[i] = rig->spring_spaces[solver->stopped_springs[first]];
        first += solver->colliders[i].spring_count;
    }
}

// A floor's body is the capsules and deforming meshes of the model that share a spring with it.
static void find_body(const SkRig* rig, int32_t floor, uint8_t* body) {
    const SkSolverDef* solver = &rig->def.solver;
    uint8_t* is_on_floor = rig->resets;
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t i = 0, next = 0; i < rig->own_collider_count; i++) {
            bool is_solid = solver->colliders[i].shape == SK_CAPSULE || deforms(rig, i);
            for (int32_t k = 0; k < solver->colliders[i].spring_count; k++) {
                int32_t spring = solver->stopped_springs[next++];
                is_on_floor[spring] |= i == floor;
                body[i] |= is_solid && is_on_floor[spring];
            }
        }
    }
    sk_copy_state(is_on_floor, NULL, (size_t)solver->spring_count);
}

static void convert_settings(const SkRig* rig) {
    static const SkSetting lengths[] = {SK_GRAVITY,          SK_BUOYANCY, SK_WIND,
                                        SK_COLLISION_RADIUS, SK_SPACING,  SK_MAX_OFFSET};
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        rig->spring_defs[i] = rig->def.solver.springs[i];
        double* settings = rig->spring_defs[i].settings;
        for (int k = 0; k < SK_SETTING_COUNT; k++) {
            settings[k] = sk_clamp_setting(k, settings[k]);
        }
        for (size_t k = 0; k < sizeof lengths / sizeof lengths[0]; k++) {
            settings[lengths[k]] /= rig->def.unit;
        }
        settings[SK_AIR_DRAG] *= rig->def.unit;
    }
}

size_t sk_rig_size(const SkRigDef* def) {
    size_t solver_size = sk_check_rig_def(def) == SK_OK ? sk_solver_size(&def->solver) : 0;
    if (solver_size == 0) {
        return 0;
    }
    Arena arena = {0};
    SkRig rig = counted(def);
    lay_out(&arena, &rig, solver_size);
    return arena.used < SIZE_MAX / 2 ? (size_t)arena.used : 0;
}

SkStatus sk_create_rig(SkRig* memory, size_t size, const SkRigDef* def) {
    SkStatus status = is_aligned(memory, 8) ? sk_check_rig_def(def) : SK_BAD_POINTER;
    size_t needed = sk_rig_size(def);
    if (status != SK_OK || needed == 0 || size < needed) {
        return status == SK_OK ? SK_BAD_SIZE : status;
    }
    sk_copy_state((unsigned char*)memory, NULL, needed);
    *memory = counted(def);
    size_t solver_size = sk_solver_size(&def->solver);
    lay_out(&(Arena){(unsigned char*)memory, 0}, memory, solver_size);
    assign_spaces(memory);
    sk_find_plain_chains(memory);
    for (int32_t i = 0, next = 0; i < def->solver.collider_count; i++) {
        if (is_floor(memory, i)) {
            find_body(memory, i, memory->bodies + next);
            next += def->solver.collider_count;
        }
    }
    convert_settings(memory);
    SkSolverDef in_units = def->solver;
    in_units.springs = memory->spring_defs;
    return sk_create_solver(memory->solver, solver_size, &in_units);
}

SkStatus sk_take_over_rig(SkRig* rig, const SkRig* earlier) {
    if (!is_rig(rig) || !is_rig(earlier)) {
        return SK_BAD_POINTER;
    }
    if (rig->state_size != earlier->state_size || rig->sample_width != earlier->sample_width ||
        rig->def.poses_per_second != earlier->def.poses_per_second) {
        return SK_BAD_SIZE;
    }
    sk_copy_state(rig->state_bytes, earlier->state_bytes, rig->state_size);
    rig->needs_resume = rig->state->sample_count > 0;
    return SK_OK;
}
