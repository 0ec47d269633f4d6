// SPDX-License-Identifier: MIT
// This file takes an island through one step. The method is implicit, and stable at any stiffness.
#include "stages.h"

// Radians by which a step's guess may run ahead of the last step.
#define LARGEST_GUESS 0.5

// Meters a second that a tip may gain in a step, from nothing, before the gain counts as sudden.
#define SMOOTH_GAIN 0.05

// How much more than the least that would do, a lasting force is braced.
#define BRACING 3.0

// Before the start, a guess runs ahead by at least this share, or else bracing would slow it to a
// crawl.
#define RELAXING_LEAD 0.6

// An iterative solve may miss by about this share of how far the springs swung in the last step.
#define PRECISION 2e-3

// A spin is driven by sideways speed, and dies and unwinds at these rates.
#define SPIN_PER_SPEED 10.0
#define SPIN_DAMPING 3.0
#define SPIN_RETURN 3.0

void sk_straighten(const Island* island) {
    *island->state = (IslandState){0};
    for (int32_t i = 0; i < island->count; i++) {
        island->work->bodies[i].joint = (Joint){IDENTITY, 1, 0};
        island->contacts[i] = (ContactState){0};
        island->controls[i] = (ControlState){0};
    }
}

void sk_set_velocities(const Island* island, const Vec3* velocities) {
    for (int32_t i = 0; i < island->count; i++) {
        SpringState* state = &island->states[i];
        state->velocity = velocities ? velocities[island->springs[i].index] : ZERO;
        state->move = state->target_move = scale(state->velocity, island->step);
        state->gain = ZERO;
        island->contacts[i].head_velocity = state->velocity;
    }
    island->state->is_asleep = false;
}

void sk_restart(const Island* island, const Vec3* velocities) {
    sk_pose(island);
    sk_remember_pose(island);
    sk_remember_pins(island);
    for (int32_t i = 0; i < island->count; i++) {
        const Body* body = &island->work->bodies[i];
        SpringState* state = &island->states[i];
        state->joint = state->last_joint = body->joint;
        state->tip = body->tip;
        state->target = body->target;
    }
    sk_set_velocities(island, velocities);
}

// Absurd sizes can overflow. Such an island goes back to the animated pose.
void sk_recover_from_overflow(const Island* island) {
    double sum = 0;
    for (int32_t i = 0; i < island->count; i++) {
        const SpringState* state = &island->states[i];
        sum += quat_dot(state->joint.rotation, state->joint.rotation) +
               absolute(state->joint.spin) + absolute(state->joint.extent) +
               dot(state->velocity, state->velocity);
    }
    if (!is_finite(sum)) {
        sk_straighten(island);
        sk_restart(island, NULL);
    }
}

// Return the velocity of a point that was at `last`, after `last_move`, and is now at `point`.
static Vec3 velocity_of(const Island* island, Vec3 point, Vec3 last, Vec3 last_move) {
    return scale(add_scaled(sub(point, last), last_move, -island->history), 1 / island->span);
}

static void follow_targets(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &island->work->bodies[i];
        SpringState* state = &island->states[i];
        body->target_velocity =
            velocity_of(island, body->target, state->target, state->target_move);
        state->target_move = sub(body->target, state->target);
        state->target = body->target;
    }
}

// Set the bodies' bracing. Return 1 for an island that is free, down to 0 for one pressed hard.
static double brace(const Island* island) {
    double strain = 0;
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &island->work->bodies[i];
        body->bracing = body->tension = 0;
        if (island->has_rows) {
            // Only forces that last need steadying. Those of a hit would make the cloth sluggish.
            const ContactState* contact = &island->contacts[i];
            body->bracing = BRACING * lesser(contact->bracing[0], contact->bracing[1]);
            body->tension = lesser(contact->tension[0], contact->tension[1]);
            strain = greater(strain, body->bracing / island->states[i].coefficients.inertia);
        }
    }
    return 1 / (1 + square(strain * square(island->span)));
}

static void update_spins(const Island* island) {
    Body* bodies = island->work->bodies;
    bool spins = false;
    for (int32_t i = 0; i < island->count; i++) {
        const SpringState* state = &island->states[i];
        bodies[i].joint = state->joint;
        spins |= state->settings[SK_TWIST] > 0 || state->joint.spin != 0;
    }
    if (!spins || island->work->mode != PLAYING) {
        return;
    }
    // Sideways is measured without the spins, so that they cannot drive each other.
    for (int32_t i = 0; i < island->count; i++) {
        bodies[i].joint.spin = 0;
    }
    sk_pose(island);
    double step = island->step;
    for (int32_t i = 0; i < island->count; i++) {
        const SpringState* state = &island->states[i];
        double spin = state->joint.spin;
        double sideways = norm(reject(state->velocity, bodies[i].direction));
        double torque = SPIN_PER_SPEED * state->settings[SK_TWIST] * sideways - SPIN_RETURN * spin;
        double rate = (spin - state->last_joint.spin) / step + step * torque;
        bodies[i].joint.spin = spin + step * rate / (1 + step * SPIN_DAMPING);
    }
}

// Guess that each joint goes on as in the last step. Bracing acts as inertia on a guess that runs
// ahead and as damping on one that stays, so an island that is pressed hard gets little `lead`.
// So does a chain that a pin draws taut, which would otherwise ring like a string.
static void guess_joints(const Island* island, double island_lead) {
    for (int32_t i = 0; i < island->count; i++) {
        double tautness = island->has_pins ? island->controls[island->springs[i].root].tautness : 0;
        double lead = island_lead * (1 - tautness);
        const SpringState* state = &island->states[i];
        Joint* guess = &island->work->bodies[i].joint;
        Quat ahead = quat_sub(state->joint.rotation, state->last_joint.rotation);
        double squared = quat_dot(ahead, ahead) * square(2 / LARGEST_GUESS);
        double share = squared > 1 ? lead / square_root(squared) : lead;
        guess->rotation = sk_untwisted(quat_add_scaled(state->joint.rotation, ahead, share));
        guess->extent += (state->joint.extent - state->last_joint.extent) * lead;
    }
}

// Keep a sudden stop, at a limit or a contact, from carrying on into the next step. BDF2 takes the
// motion to be smooth, and would throw a spring back faster than it came.
static void remove_recoil(const Island* island, const SpringState* last, Vec3 move, Vec3* velocity,
                          Vec3* gain) {
    Vec3 gained = scale(add_scaled(*velocity, move, -1 / island->step), 2);
    double before = 2 * norm(add_scaled(last->velocity, last->move, -1 / island->step));
    double allowed = 2 * before + SMOOTH_GAIN;
    Vec3 sudden = scale(gained, greater(1 - allowed / (norm(gained) + TINY), 0));
    *velocity = add_scaled(*velocity, sudden, -0.5);
    *gain = add_scaled(*gain, sudden, -1.5);
}

static void update_velocities(const Island* island, bool is_bound) {
    for (int32_t i = 0; i < island->count; i++) {
        SpringState* state = &island->states[i];
        Vec3 tip = island->work->bodies[i].solved_tip;
        Vec3 move = sub(tip, state->tip);
        Vec3 velocity = velocity_of(island, tip, state->tip, state->move);
        Vec3 gain = sub(velocity, state->velocity);
        if (is_bound && island->history > 0) {
            remove_recoil(island, state, move, &velocity, &gain);
        }
        state->tip = tip;
        state->move = move;
        state->velocity = velocity;
        state->gain = gain;
    }
}

// The error of a solve shrinks with the motion, so that it cannot keep cloth from coming to rest.
static double tolerance_of(const Island* island) {
    double energy = 0;
    for (int32_t i = 0; i < island->count && island->has_rows; i++) {
        const SpringState* state = &island->states[i];
        Vec3 swing = sub(state->move, state->target_move);
        energy +=
            state->coefficients.inertia * lesser(dot(swing, swing), dot(state->move, state->move));
    }
    return energy * square(PRECISION / island->span);
}

void sk_take_substep(const Island* island, double seconds) {
    follow_targets(island);
    sk_blow(island, seconds);
    update_spins(island);
    double lead = brace(island);
    guess_joints(island, island->work->mode == PLAYING ? lead : greater(lead, RELAXING_LEAD));
    island->work->tolerance = tolerance_of(island);
    sk_load_bodies(island);
    sk_find_tangles(island);
    Balance balance = sk_refine(island);
    if (island->has_rows) {
        sk_remember_forces(island);
        sk_update_trapped(island);
    }
    if (!sk_bounce(island)) {
        update_velocities(island, balance.is_bound);
    }
    for (int32_t i = 0; i < island->count; i++) {
        island->states[i].last_joint = island->states[i].joint;
        island->states[i].joint = island->work->bodies[i].joint;
    }
    if (island->has_rows) {
        sk_pose(island);
        sk_update_shear(island);
        sk_remember_pose(island);
        sk_remember_pins(island);
    }
}

void sk_step_island(const Island* island) {
    double start = (island->solver->state->step_number - 1) * island->solver->step;
    for (int32_t substep = 1; substep <= island->substeps; substep++) {
        sk_animate(island, substep);
        sk_take_substep(island, start + substep * island->step);
    }
}
