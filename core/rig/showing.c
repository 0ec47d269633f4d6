// SPDX-License-Identifier: MIT
// This file adds the swings of a frame's time to the nodes' local transforms.
#include "rig.h"

static SkSwing swing_between(const SkSwing* a, const SkSwing* b, double share) {
    return (SkSwing){quat_between(a->rotation, b->rotation, share),
                     mix(a->length_scale, b->length_scale, share), mix(a->twist, b->twist, share),
                     lerp(a->offset, b->offset, share)};
}

// Fill in swings a share of a step after one, as if the springs went on as they did up to it.
static void extrapolate(const SkRig* rig, int64_t step, double share, SkSwing* swings) {
    const SkSwing* last = swings_at(rig, step);
    const SkSwing* before = step > rig->state->restart_step ? swings_at(rig, step - 1) : last;
    for (int32_t k = 0; k < rig->solver->island_count; k++) {
        const Island* island = &rig->solver->islands[k];
        for (int32_t local = 0; local < island->count; local++) {
            int32_t i = island->springs[local].index;
            SkSwing ahead = swing_between(&before[i], &last[i], 1 + share);
            const Coefficients* limits = &island->states[local].coefficients;
            if (limits->has_axis_limits) {
                ahead.rotation = sk_within_axis_limits(ahead.rotation, limits->axis_limits, 0);
            }
            if (square(ahead.rotation.x) + square(ahead.rotation.z) > square(limits->limit.sin)) {
                ahead.rotation = sk_within_cone(ahead.rotation, limits->limit);
            }
            ahead.length_scale = clamp(ahead.length_scale, limits->shortest, limits->longest);
            double most = rig->spring_defs[i].settings[SK_MAX_OFFSET];
            if (dot(ahead.offset, ahead.offset) > square(most)) {
                ahead.offset = scale(unit(ahead.offset), most);
            }
            swings[i] = ahead;
        }
    }
}

// Return the swings of a time between the last two steps.
static const SkSwing* interpolated(const SkRig* rig, double share) {
    const RigState* state = rig->state;
    int32_t count = rig->def.solver.spring_count;
    const SkSwing* before = swings_at(rig, state->step - 1);
    const SkSwing* last = swings_at(rig, state->step);
    double position = sk_position_of(rig, state->step - 1) + sk_position_of(rig, 1) * share;
    double sample = (double)-whole_part(1e-7 - position);
    bool is_past_sample = sk_position_of(rig, state->step) > sample + 1e-7;
    if (state->restart_step == state->step) {
        int64_t number = whole_part(position + 1e-7);
        bool is_after = number >= state->sample_count - KEPT_SAMPLES &&
                        sample_at(rig, number)->leaps->teleports == state->leaps.teleports;
        return is_after ? last : before;
    }
    // The last step has already felt a move that starts after the frame's time.
    double sudden = is_past_sample ? sk_sudden_share(state->bends[1], state->bends[0]) : 0;
    if (sudden > 0) {
        extrapolate(rig, state->step - 1, share, rig->shown + count);
    }
    for (int32_t i = 0; i < count; i++) {
        rig->shown[i] = swing_between(&before[i], &last[i], share);
        if (sudden > 0) {
            rig->shown[i] = swing_between(&rig->shown[i], &rig->shown[count + i], sudden);
        }
    }
    return rig->shown;
}

static const SkSwing* swings_of_frame(const SkRig* rig) {
    const RigState* state = rig->state;
    double past = (state->seconds - state->origin) / rig->def.solver.step - (double)state->step;
    if (absolute(past) <= SAME_TIME || absolute(past) > 1 || state->step == 0) {
        return swings_at(rig, state->step);
    }
    if (past < 0) {
        return interpolated(rig, 1 + past);
    }
    extrapolate(rig, state->step, past, rig->shown);
    return rig->shown;
}

// Return the rotation that a spring shows of its swing, in the spring's frame.
static Quat turn_of(const SkRig* rig, int32_t spring, const SkSwing* swing) {
    double weight = rig->spring_defs[spring].settings[SK_WEIGHT];
    Quat turn = weight == 1 ? swing->rotation : part_of_turn(swing->rotation, weight);
    if (swing->twist != 0) {
        CosSin half = sk_cos_sin(swing->twist * weight / 2);
        turn = quat_mul(turn, (Quat){half.cos, 0, half.sin, 0});
    }
    return turn;
}

static Vec3 axis_of(Quat turn) { return (Vec3){turn.x, turn.y, turn.z}; }
static Quat with_axis(Quat turn, Vec3 axis) { return (Quat){turn.w, axis.x, axis.y, axis.z}; }

static void swing_spring(const SkRig* rig, int32_t i, const SkSwing* swing) {
    const SkRigSpring* spring = &rig->def.springs[i];
    const SkSpringDef* def = &rig->spring_defs[i];
    const SpringFrame* frame = &rig->frames[i];
    double weight = def->settings[SK_WEIGHT];
    Swung* swung = &rig->swung[i];
    Quat turn = turn_of(rig, i, swing);
    *swung = (Swung){with_axis(turn, out_of_axes(&frame->axes, axis_of(turn))), ZERO, ZERO, 1, 1};
    if (!same_vector(swing->offset, ZERO)) {
        swung->move = scale(out_of_axes(&frame->axes, swing->offset), weight * rig->def.unit);
    }
    if (def->parent >= 0) {
        const Swung* parent = &rig->swung[def->parent];
        swung->turn = quat_mul(parent->turn, swung->turn);
        swung->move = add(rotate(parent->turn, swung->move), parent->children_move);
    }
    if (swing->length_scale == 1) {
        return;
    }
    double stretch = mix(1, swing->length_scale, weight);
    swung->along = spring->slack == SK_SHORTENS ? stretch : greater(stretch, 1);
    // A bone that keeps all of its volume has a cross-section of 1 / stretch. A slack rope does
    // not.
    if (stretch > 1 || !(def->flags & SK_ROPE)) {
        swung->across = square_root(mix(1, 1 / (swung->along + TINY), spring->squash));
    }
    Vec3 slack =
        scale(rotate(swung->turn, frame->axes.y), (stretch - swung->along) * frame->length);
    if (spring->slack == SK_MOVES_ITSELF) {
        swung->move = add(swung->move, slack);
    } else {
        swung->children_move = slack;
    }
}

static Vec3 stretched(Vec3 axis, Vec3 way, const Swung* swung) {
    return add_scaled(scale(axis, swung->across), way,
                      dot(axis, way) * (swung->along - swung->across));
}

// Return the axes and the move of a node that has or follows a spring.
static SkTransform swung_node(const SkRig* rig, int32_t node) {
    int32_t spring = rig->def.nodes[node].spring;
    const Swung* swung = &rig->swung[spring];
    SkTransform world = rig->worlds[node];
    bool is_follower = rig->def.nodes[node].is_follower != 0;
    if (!is_follower && (swung->along != 1 || swung->across != 1)) {
        Vec3 way = rig->frames[spring].axes.y;
        world.x = stretched(world.x, way, swung);
        world.y = stretched(world.y, way, swung);
        world.z = stretched(world.z, way, swung);
    }
    Axes turn = axes_of(swung->turn);
    return (SkTransform){out_of_axes(&turn, world.x), out_of_axes(&turn, world.y),
                         out_of_axes(&turn, world.z),
                         is_follower ? swung->children_move : swung->move};
}

static void show_any(const SkRig* rig, const SkLocal* animated, const SkSwing* swings,
                     SkTransform* locals) {
    sk_place_springs(rig, animated);
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        swing_spring(rig, i, &swings[i]);
    }
    for (int32_t i = 0; i < rig->def.node_count; i++) {
        const SkRigNode* node = &rig->def.nodes[i];
        const SkTransform* parent =
            node->parent < 0 ? &rig->root : &rig->shown_worlds[node->parent];
        SkTransform* world = &rig->shown_worlds[i];
        if (node->spring >= 0 && is_invertible(parent)) {
            *world = swung_node(rig, i);
            world->origin = add(world->origin, transform_point(parent, animated[i].translation));
            locals[i] = relative_to(parent, world);
        } else {
            locals[i] = transform_of_local(&animated[i]);
            *world = compose(parent, &locals[i]);
        }
    }
}

static bool only_turn(const SkRig* rig, const SkSwing* swings) {
    bool are_turns = true;
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        are_turns &= swings[i].length_scale == 1 && same_vector(swings[i].offset, ZERO);
    }
    return are_turns;
}

static void show_plain(const SkRig* rig, const SkLocal* animated, const SkSwing* swings,
                       SkTransform* locals) {
    for (int32_t i = 0; i < rig->def.node_count; i++) {
        int32_t spring = rig->def.nodes[i].spring;
        SkLocal local = animated[i];
        if (spring >= 0 && !rig->def.nodes[i].is_follower) {
            Quat turn = turn_of(rig, spring, &swings[spring]);
            Vec3 axis = rotate(rig->own_frames[spring].rotation, axis_of(turn));
            local.rotation = quat_mul(local.rotation, with_axis(turn, axis));
        }
        locals[i] = transform_of_local(&local);
    }
}

SkStatus sk_show_pose(SkRig* rig, const SkRigPose* pose, SkTransform* locals) {
    SkStatus status = is_aligned(locals, 8) ? sk_check_pose_call(rig, pose) : SK_BAD_POINTER;
    if (status != SK_OK || !rig->state->has_swings) {
        return status == SK_OK ? SK_NOT_STARTED : status;
    }
    rig->root = compose(&rig->state->stretch, &pose->placement);
    const SkSwing* swings = swings_of_frame(rig);
    if (only_turn(rig, swings) && sk_is_plain_pose(rig, pose->locals)) {
        show_plain(rig, pose->locals, swings, locals);
    } else {
        show_any(rig, pose->locals, swings, locals);
    }
    size_t size = (size_t)rig->def.node_count * sizeof(SkTransform);
    return sk_are_sane(locals, size) ? SK_OK : SK_BAD_NUMBER;
}
