// SPDX-License-Identifier: MIT
// This file finds the pose that springs start in, where their steady forces balance.
//
// It first seeks that pose by ever longer implicit steps, each from rest, which is exact for a free
// chain. Contacts do not allow long steps, and need friction. So an island that they hold is then
// relaxed: it is simulated with even damping until it rests.
#include "stages.h"

enum { SEEKING_ROUNDS = 200, RELAXING_ROUNDS = 200, CLOSING_ROUNDS = 20, DRAWING_ROUNDS = 50 };

// These are the seconds of a step: the first and the limits while seeking, and then each one.
#define FIRST_SPAN 0.03
#define SHORTEST_SPAN 0.01
#define LONGEST_SPAN 100.0
#define RELAXING_STEP 0.04
#define LONGEST_RELAXING_STEP 0.6

// Meters in one step.
#define SLOW_MOVE 6e-3

// Meters a second.
#define RESTING_SPEED 1e-4

// Radians a second squared that may be left, in a free island and in one that something holds.
#define SETTLED 1e-9
#define SETTLED_HELD 1e-3

// A contact that starts this many meters inside a collider is deep.
#define DEEP 0.01

static Vec3 steady_push(const Island* island, int32_t spring) {
    Vec3 push = island->work->bodies[spring].air;
    push.z += island->states[spring].coefficients.lift;
    return push;
}

// Set each body's `sum` to the steady push on all that it carries. Its `extent_tie` gets the sum of
// those pushes' sizes, which keeps a slack rope from changing its length too much in one step.
static void sum_pushes(const Island* island) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        bodies[i].sum = bodies[i].push = steady_push(island, i);
        bodies[i].extent_tie = norm(bodies[i].push);
    }
    for (int32_t i = island->count - 1; i >= 0; i--) {
        int32_t parent = island->springs[i].parent;
        if (parent >= 0) {
            bodies[parent].sum = add(bodies[parent].sum, bodies[i].sum);
            bodies[parent].extent_tie += bodies[i].extent_tie;
        }
    }
}

// What stands exactly against its lift needs a nudge, to find out whether it falls.
static void nudge_balanced(const Island* island) {
    sk_pose(island);
    sum_pushes(island);
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &island->work->bodies[i];
        if (dot(body->direction, unit(body->sum)) < -0.999999) {
            bool only_about_z = island->states[i].coefficients.axis_limits[0].is_locked;
            Quat nudge = only_about_z ? (Quat){1, 0, 0, 1e-3} : (Quat){1, 1e-3, 0, 0};
            body->joint.rotation = quat_unit(quat_mul(body->joint.rotation, nudge));
        }
    }
}

static void load_from_rest(const Island* island, double span) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        bodies[i].joint.rotation = sk_untwisted(bodies[i].joint.rotation);
    }
    sk_pose(island);
    sum_pushes(island);
    for (int32_t i = 0; i < island->count; i++) {
        Body* body = &bodies[i];
        const Coefficients* coefficients = &island->states[i].coefficients;
        const ContactState* contact = &island->contacts[i];
        body->anchor = body->tip;
        body->tie = coefficients->inertia / square(span);
        body->joint_stiffness =
            coefficients->joint_mass * square(body->mount.length) * coefficients->stiffness;
        body->aim = (Vec3){0, body->joint_stiffness, 0};
        body->extent_anchor = body->joint.extent;
        body->extent_tie *= body->mount.length;
        body->bracing = (contact->bracing[0] + contact->bracing[1]) / 2;
        body->tension = (contact->tension[0] + contact->tension[1]) / 2;
    }
}

static bool began_deep(const Workspace* work) {
    for (int32_t r = 0; r < work->row_count; r++) {
        if (work->rows[r].is_contact && work->rows[r].gap < -DEEP) {
            return true;
        }
    }
    return false;
}

// Tell whether the last change undid the one before, which the states' `gain` holds meanwhile.
static bool has_turned_back(const Island* island) {
    double agreement = 0;
    for (int32_t i = 0; i < island->count; i++) {
        const double* joint = island->work->vectors[CHANGE][i].joint;
        Vec3 change = {joint[0], joint[1], joint[2]};
        agreement += dot(change, island->states[i].gain);
        island->states[i].gain = change;
    }
    return agreement < 0;
}

// Take one step from rest, and keep the joints that it starts from in the states' `joint`. If the
// step before went deep into a collider, it could have passed a thin one. With `may_retreat`, go
// back to where that one started, and return false.
static bool try_step(const Island* island, double span, bool may_retreat, Balance* balance) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        island->states[i].last_joint = island->states[i].joint;
        island->states[i].joint = bodies[i].joint;
    }
    load_from_rest(island, span);
    sk_find_tangles(island);
    *balance = sk_balance(island);
    if (may_retreat && began_deep(island->work)) {
        for (int32_t i = 0; i < island->count; i++) {
            bodies[i].joint = island->states[i].joint = island->states[i].last_joint;
        }
        return false;
    }
    if (island->has_rows) {
        sk_remember_forces(island);
        sk_remember_pose(island);
        sk_remember_pins(island);
    }
    return true;
}

bool sk_seek_balance(const Island* island, int held_rounds) {
    island->work->mode = SEEKING;
    island->work->tolerance = 0;
    island->work->path_before = island->work->path_now;
    sk_blow(island, 0);
    nudge_balanced(island);
    sk_pose(island);
    sk_remember_pose(island);
    for (int32_t i = 0; i < island->count; i++) {
        island->states[i].gain = ZERO;
    }
    double span = FIRST_SPAN;
    bool is_held = false;
    bool was_deep = true;
    for (int round = 0; round < SEEKING_ROUNDS && held_rounds > 0; round++) {
        Balance balance;
        bool is_taken = try_step(island, span, !was_deep && span > SHORTEST_SPAN, &balance);
        is_held |= balance.is_held;
        if (is_taken) {
            was_deep = began_deep(island->work);
            held_rounds -= is_held;
            double left = (is_held ? SETTLED_HELD : SETTLED) * square(lesser(span, 1));
            if (!(balance.largest_change > left)) {
                break;
            }
        }
        // Steps that are too long hop from wall to wall.
        bool hops = has_turned_back(island) && is_held;
        double growth = is_held ? 1.3 : 1.6;
        span = clamp(span * (hops || !is_taken ? 0.5 : growth), SHORTEST_SPAN, LONGEST_SPAN);
    }
    sk_restart(island, NULL);
    return is_held;
}

// Return the same island, set to take long steps of backward Euler.
static Island relaxing(const Island* island) {
    Island slow = *island;
    slow.substeps = 1;
    slow.step = slow.span = RELAXING_STEP;
    slow.history = 0;
    island->work->mode = RELAXING;
    return slow;
}

void sk_follow_lead_in(const Island* island) {
    Island slow = relaxing(island);
    sk_animate(&slow, 1);
    sk_take_substep(&slow, 0);
}

void sk_draw_pins(const Island* island) {
    if (!island->has_pins) {
        return;
    }
    Island slow = relaxing(island);
    island->work->path_before = island->work->path_now;
    island->state->pin_delay = 1;
    sk_restart(&slow, NULL);
    for (int round = 1; round <= DRAWING_ROUNDS; round++) {
        // A chain's sag grows with the root of its slack, so the tip sets out slowly.
        double share = round / (double)DRAWING_ROUNDS;
        island->state->pin_delay = 1 - square(share) * (3 - 2 * share);
        sk_take_substep(&slow, 0);
    }
}

// Return the meters that the fastest tip moved in the last step, or FAR while cloth is escaping.
static double largest_move(const Island* island) {
    double move = 0;
    for (int32_t i = 0; i < island->count; i++) {
        move =
            greater(move, island->contacts[i].escape_time > 0 ? FAR : norm(island->states[i].move));
    }
    return move;
}

void sk_relax(const Island* island) {
    Island slow = relaxing(island);
    island->work->path_before = island->work->path_now;
    for (int round = 0, calm = 0; round < RELAXING_ROUNDS && calm < 3; round++) {
        sk_take_substep(&slow, 0);
        double move = largest_move(island);
        calm = move < RESTING_SPEED * slow.step ? calm + 1 : 0;
        // Cloth that is about to buckle or to slip takes many seconds, so slow motion gets longer
        // steps. Those are rough, and the last rounds are short again.
        bool is_slow = move < SLOW_MOVE && round < RELAXING_ROUNDS - CLOSING_ROUNDS;
        slow.step = slow.span =
            clamp(slow.step * (is_slow ? 1.25 : 0.7), RELAXING_STEP, LONGEST_RELAXING_STEP);
    }
    for (int32_t i = 0; i < island->count; i++) {
        island->contacts[i].shear = scale(island->contacts[i].shear, RELAXING_FRICTION);
    }
}
