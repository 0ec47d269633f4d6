// SPDX-License-Identifier: MIT
// This file finds the joints at which the loads on an island's bodies are in balance.
//
// The unknowns are the joints themselves, so lengths hold exactly and neighbors exchange momentum.
#include "stages.h"

// Radians by which one solve may correct a joint. Beyond that the straight-line view of a turn is
// too wrong, and would feed energy in.
#define LARGEST_CHANGE 0.8

// Where rows moved a joint by more than this many radians, the solve is done again from there.
// A pin has to be met more exactly than a contact.
#define ROUGH_CHANGE 0.2
#define ROUGH_PINNED_CHANGE 0.02
enum { ROUNDS = 4 };

// How much stiffer a limit is than all else in its joint.
#define CHAIN_LIMIT_FIRMNESS 1e5
#define CLOTH_LIMIT_FIRMNESS 1e3

// The acceleration, of all that a spring carries, that takes up the whole of its stretch.
#define FULL_STRETCH (2 * 9.8)

// A chain that is held in a curve would swirl for ever if its twists were taken out afterward.
static bool counts_twists(const Island* island) {
    return island->is_cloth || island->has_pins || island->state->is_pressed;
}

void sk_pose(const Island* island) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &bodies[i];
        Node* node = &island->work->nodes[i];
        const Spring* spring = &island->springs[i];
        Quat rotation = quat_mul(body->mount.rotation, body->joint.rotation);
        // Arms are summed from the root, which keeps them exact far from the world's origin.
        Vec3 head = ZERO;
        if (spring->parent >= 0) {
            Quat above = bodies[spring->parent].rotation;
            head = add(island->work->nodes[spring->parent].arm, rotate(above, body->mount.head));
            rotation = quat_mul(above, rotation);
        }
        Axes axes = axes_of(rotation);
        node->arm = add_scaled(head, axes.y, body->mount.length * body->joint.extent);
        if (counts_twists(island)) {
            Vec3 twists = sk_twists_of_turns(body->joint.rotation);
            axes.x = add_scaled(axes.x, axes.y, twists.x);
            axes.z = add_scaled(axes.z, axes.y, twists.z);
        }
        node->freedoms[0] = spatial_of(axes.x, cross(head, axes.x));
        node->freedoms[1] = spatial_of(axes.z, cross(head, axes.z));
        node->freedoms[2] = spatial_of(ZERO, scale(axes.y, body->mount.length));
        if (body->joint.spin != 0) {
            CosSin half = sk_cos_sin(body->joint.spin / 2);
            rotation = quat_mul(rotation, (Quat){half.cos, 0, half.sin, 0});
        }
        body->rotation = rotation;
        body->direction = axes.y;
        body->head = add(bodies[spring->root].mount.head, head);
        body->tip = add(bodies[spring->root].mount.head, node->arm);
    }
}

Frame sk_carried_frame(const Island* island, int32_t carrier, Frame frame) {
    const Body* body = &island->work->bodies[carrier];
    double weight = island->states[carrier].settings[SK_WEIGHT];
    Quat swing = quat_mul(body->rotation, conjugate(body->animated));
    Vec3 swung = add(body->tip, rotate(swing, sub(frame.position, body->target)));
    frame.position = lerp(frame.position, swung, weight);
    frame.rotation = quat_mul(nlerp(IDENTITY, swing, weight), frame.rotation);
    frame.axes = axes_of(frame.rotation);
    return frame;
}

static void set_stretch(const Island* island, int32_t i, double firmness) {
    const Body* body = &island->work->bodies[i];
    const SpringState* state = &island->states[i];
    const Coefficients* coefficients = &state->coefficients;
    Node* node = &island->work->nodes[i];
    double length = body->mount.length;
    double inertia = coefficients->carried_mass * square(length);
    node->extent_firmness =
        firmness / 10 * inertia * (coefficients->stiffness + square(1.5 / island->solver->step));
    double full = FULL_STRETCH * coefficients->carried_mass * length;
    node->stretch_stiffness =
        lesser(full / (state->settings[SK_STRETCH] + TINY), node->extent_firmness);
    // The spring also pulls toward the length that comes nearest to the animated tip.
    double pull = inertia * coefficients->stiffness;
    node->stiffness[2] = pull + body->extent_tie;
    node->torques[2] = pull * (y_axis(body->joint.rotation).y - body->joint.extent) +
                       body->extent_tie * (body->extent_anchor - body->joint.extent);
}

static void set_energy(const Island* island) {
    Body* bodies = island->work->bodies;
    Node* nodes = island->work->nodes;
    double firmness = island->is_cloth ? CLOTH_LIMIT_FIRMNESS : CHAIN_LIMIT_FIRMNESS;
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &bodies[i];
        body->sum = nodes[i].force =
            add_scaled(body->push, sub(body->anchor, body->tip), body->tie);
    }
    for (int32_t i = island->count - 1; i >= 0; i--) {
        const Body* body = &bodies[i];
        const SpringState* state = &island->states[i];
        Node* node = &nodes[i];
        int32_t parent = island->springs[i].parent;
        if (parent >= 0) {
            bodies[parent].sum = add(bodies[parent].sum, body->sum);
        }
        // A bone under load resists turning, as a taut string does. Without this geometric
        // stiffness (Tournier and others, 2015) a long hanging chain zigzags.
        double lever = state->proportions.reach * body->mount.length;
        node->turn_stiffness = (norm(body->sum) + body->tension) * lever;
        node->tip_stiffness = body->tie + body->bracing;
        node->torques[0] = dot(z_axis(body->joint.rotation), body->aim);
        node->torques[1] = -dot(x_axis(body->joint.rotation), body->aim);
        node->stiffness[0] = node->stiffness[1] = body->joint_stiffness;
        node->limit_firmness =
            firmness * (state->coefficients.joint_scale * square(body->mount.length) +
                        body->joint_stiffness + node->turn_stiffness);
        node->torques[2] = node->stiffness[2] = 0;
        node->extent_range = 0;
        node->is_at_limit = false;
        node->is_elastic = state->coefficients.shortest < state->coefficients.longest;
        if (node->is_elastic) {
            set_stretch(island, i, firmness);
        }
    }
}

static void find_rows(const Island* island) {
    island->work->row_count = 0;
    island->work->surface_move = 0;
    if (!island->has_rows) {
        return;
    }
    for (int32_t i = 0; i < island->count; i++) {
        island->work->rubs[i] = (Rub){0};
    }
    sk_add_pins(island);
    sk_add_links(island);
    sk_add_escapes(island);
    sk_add_collisions(island);
    sk_add_bumps(island);
    sk_add_friction(island);
    if (island->has_layers) {
        sk_add_layers(island);
    }
}

Balance sk_balance(const Island* island) {
    const Workspace* work = island->work;
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &work->bodies[i];
        body->joint = sk_within_limits(body->joint, &island->states[i].coefficients);
    }
    sk_pose(island);
    set_energy(island);
    find_rows(island);
    Balance balance = sk_minimize(island);

    double share = 1 / greater(1, balance.largest_change / LARGEST_CHANGE);
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &work->bodies[i];
        const Element* change = &work->vectors[CHANGE][i];
        Joint joint = sk_changed_joint(body->joint, change->joint, share, counts_twists(island));
        body->joint = sk_within_limits(joint, &island->states[i].coefficients);
        body->solved_tip = add_scaled(body->tip, move_at(&change->body, work->nodes[i].arm), share);
    }
    return balance;
}

Balance sk_refine(const Island* island) {
    island->work->is_extrapolated = true;
    Balance balance = sk_balance(island);
    island->work->is_extrapolated = false;
    double rough = island->has_pins ? ROUGH_PINNED_CHANGE : ROUGH_CHANGE;
    for (int round = 1; round < ROUNDS; round++) {
        if (!(balance.is_held && balance.largest_change > rough)) {
            break;
        }
        balance = sk_balance(island);
    }
    return balance;
}
