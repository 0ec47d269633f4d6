// SPDX-License-Identifier: MIT
// This file makes the rows of pins, which hold a tip at a moving point.
//
// A pin is a critically damped spring whose rate grows without bound as its grip nears 1. So the
// tip arrives with the target's own speed, however the weight is keyed.
#include "stages.h"

// The rate, in 1/s, at which a grip of a half draws a limp chain in.
#define HALF_GRIP_RATE 10.0

// Seconds that a grip takes from 0 to 1, and back, at the least.
#define GRIP_TIME 0.25

// The rate, in 1/s, of a whole grip. Under 1 g the tip is then about 0.01 mm off.
#define FIRMEST_RATE 900.0

// The acceleration, in m/s^2, that a pin can keep up on its whole chain. Besides that, it can hold
// the chain this many times its length aside against its stiffness, which is enough to curl it.
#define STRENGTH 150.0
#define BENDING_STRENGTH 10.0

// A chain is taut if its pin is this share of its span away.
#define TAUT 0.999

// Return the meters that a chain can span to a spring's tip, from the tip of a spring above it, or
// with -1 from its root's head.
static double span_of(const Island* island, int32_t spring, int32_t above) {
    double span = 0;
    Vec3 gap = ZERO;
    for (int32_t i = spring; i != above; i = island->springs[i].parent) {
        const SkMount* mount = &island->work->bodies[i].mount;
        gap.y += mount->length * island->states[i].coefficients.longest;
        span += norm(gap);
        gap = mount->head;
    }
    return above < 0 ? span : span + norm(gap);
}

static bool is_gripped(const Island* island, int32_t spring) {
    return island->springs[spring].pin >= 0 && island->controls[spring].grip > 0;
}

static Vec3 within(Vec3 point, Vec3 center, double radius) {
    return lerp(center, point, lesser(radius / (distance(center, point) + TINY), 1));
}

static Vec3 root_of(const Island* island, int32_t spring) {
    return island->work->bodies[island->springs[spring].root].head;
}

// Return the nearest spring above one that a pin grips, or -1.
static int32_t pin_above(const Island* island, int32_t spring) {
    int32_t above = island->springs[spring].parent;
    while (above >= 0 && !is_gripped(island, above)) {
        above = island->springs[above].parent;
    }
    return above;
}

// Return the nearest point to a target that a tip can reach, from its root and from the next pin.
static Vec3 within_reach(const Island* island, int32_t spring, Vec3 target) {
    Vec3 loose = within(target, root_of(island, spring), span_of(island, spring, -1));
    int32_t above = pin_above(island, spring);
    if (above < 0) {
        return loose;
    }
    Vec3 held = within(target, island->controls[above].goal, span_of(island, spring, above));
    return lerp(loose, held, island->controls[above].grip);
}

static int32_t carrier_of(const Island* island, int32_t spring) {
    return island->solver->colliders[island->springs[spring].pin].carrier;
}

// Return where a pin would have its tip: at its target, or as near to that as the chain reaches. A
// target that swings is never out of reach for good, since the pin draws it in.
static Vec3 goal_of(const Island* island, int32_t spring) {
    const Workspace* work = island->work;
    Frame frame = work->paths[island->springs[spring].pin].frames[work->path_now];
    Vec3 to_go = scale(sub(frame.position, work->bodies[spring].target), island->state->pin_delay);
    if (carrier_of(island, spring) >= 0) {
        return sub(sk_carried_frame(island, carrier_of(island, spring), frame).position, to_go);
    }
    return within_reach(island, spring, sub(frame.position, to_go));
}

// A straight chain that is pushed along itself holds out, and then buckles with a snap. Return a
// small gap across it, which makes it buckle early.
static Vec3 buckling_gap(const Body* body, Vec3 miss) {
    double push = greater(dot(unit(miss), body->direction), 0);
    Vec3 aside = add(x_axis(body->rotation), z_axis(body->rotation));
    return scale(aside, 0.2 * norm(miss) * greater(20 * push - 19, 0));
}

static void add_pin(const Island* island, int32_t spring) {
    const Workspace* work = island->work;
    ControlState* control = &island->controls[spring];
    const Coefficients* own = &island->states[spring].coefficients;
    double mass = island->states[island->springs[spring].root].coefficients.carried_mass;
    double rate = square_root(square(HALF_GRIP_RATE) + own->stiffness) * control->grip /
                  (1 - control->grip + TINY);
    // A pin that a limit or a collider keeps from its goal pulls with a bounded force.
    double strength = STRENGTH + BENDING_STRENGTH * own->stiffness * span_of(island, spring, -1);
    rate = lesser(lesser(rate, FIRMEST_RATE), square_root(strength / (norm(control->miss) + TINY)));
    double damping = work->mode == SEEKING ? 0 : 2 * rate / island->step;
    double stiffness = square(rate) + damping;

    const Body* body = &work->bodies[spring];
    Vec3 goal = control->goal = goal_of(island, spring);
    Vec3 gap = add_scaled(sub(body->tip, goal), control->miss, -damping / (stiffness + TINY));
    if (island->springs[spring].parent >= 0) {
        gap = add(gap, buckling_gap(body, control->miss));
    }

    int32_t carrier = carrier_of(island, spring);
    const Vec3 axes[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (int k = 0; k < 3; k++) {
        Site site = tip_site(spring);
        if (carrier >= 0) {
            site = (Site){{spring, carrier}, {1, -island->states[carrier].settings[SK_WEIGHT]}, 1};
        }
        Row* row = sk_add_row(island, site, axes[k], dot(gap, axes[k]));
        if (!row) {
            return;
        }
        row->closing = row->opening = mass * stiffness;
        if (carrier >= 0) {
            // The pin pulls back on the spring that carries it, at the goal and not at that tip.
            Vec3 arm = add(work->nodes[carrier].arm, sub(goal, work->bodies[carrier].tip));
            Vec3 force = scale(axes[k], site.weights[1]);
            row->jacobian[1] = spatial_of(cross(arm, force), force);
        }
    }
}

void sk_add_pins(const Island* island) {
    for (int32_t i = 0; i < island->count && island->has_pins; i++) {
        if (is_gripped(island, i)) {
            add_pin(island, i);
        }
    }
}

// Note in a chain's root if a pin draws the chain straight, up to the next pin or to the root.
static void note_tautness(const Island* island, int32_t spring) {
    const ControlState* own = &island->controls[spring];
    int32_t above = pin_above(island, spring);
    Vec3 start = above < 0 ? root_of(island, spring) : island->controls[above].goal;
    if (distance(start, own->goal) > TAUT * span_of(island, spring, above)) {
        double* tautness = &island->controls[island->springs[spring].root].tautness;
        *tautness = greater(*tautness, own->grip);
    }
}

void sk_remember_pins(const Island* island) {
    for (int32_t i = 0; i < island->count && island->has_pins; i++) {
        ControlState* control = &island->controls[i];
        control->tautness = 0;
        if (island->springs[i].pin >= 0) {
            control->goal = goal_of(island, i);
            control->miss = sub(island->work->bodies[i].tip, control->goal);
            note_tautness(island, i);
        }
    }
}

bool sk_update_grips(const Island* island) {
    bool changes = false;
    double most = island->solver->step / GRIP_TIME;
    for (int32_t i = 0; i < island->count && island->has_pins; i++) {
        if (island->springs[i].pin >= 0) {
            const ColliderPath* path = &island->work->paths[island->springs[i].pin];
            double* grip = &island->controls[i].grip;
            double last = path->has_jumped ? 0 : *grip;
            double next =
                clamp(island->states[i].settings[SK_PIN_WEIGHT], last - most, last + most);
            changes |= next != *grip || (next > 0 && path->has_moved);
            *grip = next;
        }
    }
    return changes;
}

bool sk_grip_at_once(const Island* island) {
    bool holds = false;
    for (int32_t i = 0; i < island->count && island->has_pins; i++) {
        if (island->springs[i].pin >= 0) {
            island->controls[i].grip = island->states[i].settings[SK_PIN_WEIGHT];
            holds |= island->controls[i].grip > 0;
        }
    }
    return holds;
}
