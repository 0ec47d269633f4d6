// SPDX-License-Identifier: MIT
// This file moves a sample into the spaces in which its springs are solved, and into their unit.
#include "rig.h"

static Rigid anchor_in(const SkRig* rig, Rigid motion) {
    const SkMount* mount = &rig->current.mounts[rig->anchor_spring];
    return rigid_mul(motion, (Rigid){mount->rotation, mount->head});
}

// Shift space 0 so that the anchor goes on as in the last step. It turns only about the vertical,
// so gravity stays as it is.
static void carry(const SkRig* rig, Rigid world) {
    const RigState* state = rig->state;
    Rigid anchor = anchor_in(rig, world);
    Quat change = quat_mul(state->anchor.rotation, conjugate(anchor.rotation));
    Quat yaw = quat_unit((Quat){change.w, 0, 0, change.z});
    Vec3 expected = add(state->anchor.position, state->anchor_move);
    rig->spaces[0] = (Rigid){yaw, sub(expected, rotate(yaw, anchor.position))};
}

void sk_update_spaces(const SkRig* rig, double share, bool carries) {
    RigState* state = rig->state;
    Rigid world = rigid_between(state->last_world, state->world, share);
    if (carries && rig->anchor_spring >= 0) {
        carry(rig, world);
    }
    rig->motions[0] = rigid_mul(rig->spaces[0], world);
    for (int32_t space = 1; space < rig->space_count; space++) {
        Rigid back = rigid_inverse(rig->current.centers[space]);
        rig->motions[space] = rigid_mul(rig->center_starts[space], back);
        rig->spaces[space] = rigid_mul(rig->motions[space], rigid_inverse(world));
    }
    if (rig->anchor_spring >= 0) {
        Rigid anchor = anchor_in(rig, rig->motions[0]);
        state->anchor_move = sub(anchor.position, state->anchor.position);
        state->anchor = anchor;
    }
}

void sk_start_spaces(const SkRig* rig, double share) {
    Rigid world = rigid_between(rig->state->last_world, rig->state->world, share);
    rig->spaces[0] = NO_MOTION;
    for (int32_t space = 1; space < rig->space_count; space++) {
        rig->center_starts[space] = rigid_mul(world, rig->current.centers[space]);
    }
    sk_update_spaces(rig, share, false);
    rig->state->anchor_move = ZERO;
}

// Return the push of all winds. In a center's space, it also makes up for the tilt of gravity.
static Vec3 breeze_of(const SkRig* rig, const Sample* sample, int32_t spring) {
    int32_t space = rig->spring_spaces[spring];
    Quat turn = rig->spaces[space].rotation;
    Vec3 breeze = rotate(turn, add(rig->def.springs[spring].push, rig->state->wind));
    if (rig->def.wind_count > 0) {
        breeze = add(breeze, rotate(rig->motions[space].rotation, sample->breezes[spring]));
    }
    breeze = scale(breeze, 1 / rig->def.unit);
    if (space > 0) {
        const double* settings = rig->spring_defs[spring].settings;
        double lift = settings[SK_BUOYANCY] > 0 ? settings[SK_BUOYANCY] : -settings[SK_GRAVITY];
        breeze = add_scaled(breeze, sub(z_axis(turn), UP), lift * settings[SK_MASS]);
    }
    return breeze;
}

static void write_keyed_values(const SkRig* rig, const Sample* sample, int32_t spring,
                               double* values) {
    const double* settings = rig->spring_defs[spring].settings;
    double size = sample->scales[spring];
    if (rig->has_contacts) {
        *values++ = settings[SK_COLLISION_RADIUS] * absolute(size);
    }
    if (rig->has_limits) {
        const double* range = &settings[SK_LIMIT_X_DEGREES_LEAST];
        *values++ = size < 0 ? -range[1] : range[0];
        *values++ = size < 0 ? -range[0] : range[1];
    }
    if (rig->has_wind_direction) {
        const double* way = &settings[SK_WIND_DIRECTION_X];
        Quat turn = rig->spaces[rig->spring_spaces[spring]].rotation;
        Vec3 direction = rotate(turn, (Vec3){way[0], way[1], way[2]});
        values[0] = direction.x;
        values[1] = direction.y;
        values[2] = direction.z;
    }
}

static SkPlacement moved(SkPlacement placement, Rigid motion, double factor) {
    return (SkPlacement){quat_mul(motion.rotation, placement.rotation),
                         scale(move_point(motion, placement.position), factor),
                         scale(placement.size, factor), placement.half_length * factor};
}

static SkPlacement loose_placement(const LooseCollider* loose, double share) {
    const SkPlacement* a = &loose->last;
    const SkPlacement* b = &loose->now;
    return (SkPlacement){quat_between(a->rotation, b->rotation, share),
                         lerp(a->position, b->position, share), lerp(a->size, b->size, share),
                         mix(a->half_length, b->half_length, share)};
}

void sk_write_input(const SkRig* rig, const Sample* sample, int32_t pose, double share) {
    const SkSolverDef* solver = &rig->def.solver;
    double factor = 1 / rig->def.unit;
    for (int32_t i = 0; i < solver->spring_count; i++) {
        int32_t at = pose * solver->spring_count + i;
        SkMount mount = sample->mounts[i];
        if (solver->springs[i].parent < 0) {
            Rigid motion = rig->motions[rig->spring_spaces[i]];
            mount.rotation = quat_mul(motion.rotation, mount.rotation);
            mount.head = move_point(motion, mount.head);
        }
        rig->mounts[at] =
            (SkMount){mount.rotation, scale(mount.head, factor), mount.length * factor};
        rig->breezes[at] = breeze_of(rig, sample, i);
        write_keyed_values(rig, sample, i, rig->keyed_values + (ptrdiff_t)at * rig->keyed_count);
    }
    for (int32_t i = 0; i < solver->collider_count; i++) {
        int32_t space = rig->collider_spaces[i];
        int32_t loose = i - rig->own_collider_count;
        rig->placements[pose * solver->collider_count + i] =
            loose < 0
                ? moved(sample->placements[i], rig->motions[space], factor)
                : moved(loose_placement(&rig->loose[loose], share), rig->spaces[space], factor);
    }
}
