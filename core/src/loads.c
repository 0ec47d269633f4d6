// SPDX-License-Identifier: MIT
// This file puts the forces of one step on the bodies: inertia, springs, damping, lift and air.
#include "stages.h"

// The joint of a spring that is stuck is damped at this rate, in 1/s, so that it does not chatter.
// A stiff spring presses harder, and gets up to eleven times as much.
#define STUCK_DAMPING 3000.0

// Before the start, every spring is damped at this rate, in 1/s, which calms cloth the soonest.
#define RELAXING_DAMPING 8.0

static void load_joint(const Island* island, const SpringState* state, double stuck, Body* body) {
    const Coefficients* coefficients = &state->coefficients;
    double history = island->history;
    double squared_length = square(body->mount.length);
    double inertia = coefficients->joint_mass * squared_length;
    double stuck_damping = STUCK_DAMPING * (1 + lesser(coefficients->stiffness / 100, 10));
    double own_damping = island->work->mode == PLAYING ? coefficients->own_damping : 0;
    double damping = (own_damping + stuck_damping * stuck) / island->span;
    body->aim = (Vec3){0, inertia * coefficients->stiffness, 0};
    body->joint_stiffness = inertia * (coefficients->stiffness + damping);
    if (damping > 0) {
        Vec3 was =
            lerp(y_axis(state->joint.rotation), y_axis(state->last_joint.rotation), -history);
        body->aim = add_scaled(body->aim, was, inertia * damping);
    }
    body->extent_anchor = mix(state->joint.extent, state->last_joint.extent, -history);
    body->extent_tie = coefficients->carried_mass * squared_length * damping;
}

static void load_tip(const Island* island, const SpringState* state, Body* body) {
    const Coefficients* coefficients = &state->coefficients;
    double inertia = coefficients->inertia / island->span;
    bool is_playing = island->work->mode == PLAYING;
    double drag = is_playing ? coefficients->drag : RELAXING_DAMPING * coefficients->inertia;
    double follow = is_playing ? state->settings[SK_FOLLOW] : 0;
    Vec3 coasting = add_scaled(state->velocity, state->gain, island->history);
    body->anchor = add_scaled(state->tip, state->move, island->history);
    body->tie = (inertia + drag) / island->span;
    body->push = add_scaled(body->air, coasting, inertia);
    body->push.z += coefficients->lift;
    body->push = add_scaled(body->push, body->target_velocity, drag * follow);
    if (is_playing && state->settings[SK_AIR_DRAG] > 0) {
        // This is the tangent to the square law at the last velocity, which is always stable.
        double resistance = state->settings[SK_AIR_DRAG] * norm(state->velocity);
        body->tie += 2 * resistance / island->span;
        body->push = add_scaled(body->push, state->velocity, resistance);
    }
}

void sk_load_bodies(const Island* island) {
    Body* bodies = island->work->bodies;
    bool has_own_damping = false;
    for (int32_t i = 0; i < island->count; i++) {
        const SpringState* state = &island->states[i];
        load_tip(island, state, &bodies[i]);
        load_joint(island, state, sk_stuck_share(island, i), &bodies[i]);
        // A joint's own damping sees only the swing, so the animation's motion is added here.
        double trailing = state->coefficients.own_damping * (1 - state->settings[SK_FOLLOW]);
        bodies[i].sum = scale(bodies[i].target_velocity, -trailing);
        has_own_damping |= trailing > 0;
    }
    if (has_own_damping && island->work->mode == PLAYING) {
        sk_share_accelerations(island);
        for (int32_t i = 0; i < island->count; i++) {
            bodies[i].push = add(bodies[i].push, bodies[i].sum);
        }
    }
}
