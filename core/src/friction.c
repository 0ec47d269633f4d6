// SPDX-License-Identifier: MIT
// This file makes the rows of friction. Each touch hands its friction to the tips around it, so the
// amount does not depend on how many touches there are.
//
// Sliding dies at a rate that `friction` sets. Where that force is less than static friction, a
// tangential spring makes up the rest (Cundall and Strack, 1979), so what rests does not creep.
#include "stages.h"

// The rate, in 1/s, at which sliding dies at a `friction` of a half.
#define HALF_FRICTION 30.0

// Meters by which static friction gives before it slips.
#define LARGEST_SHEAR 3e-4

// Static friction counts a pressure up to this many times the weight that the spring carries.
// A limb that hits cloth would otherwise drag it along. A trapped spring counts all of its
// pressure, this many times over.
#define LARGEST_PRESSURE 2.0
#define TRAPPED_GRIP 5.0

static void rub_tip(Rub* rub, double weight, Vec3 normal, Vec3 surface_move) {
    rub->weight += weight;
    rub->surface_move = add_scaled(rub->surface_move, surface_move, weight);
    if (weight > rub->greatest) {
        rub->greatest = weight;
        rub->normal = normal;
    }
}

void sk_rub(const Island* island, const Touch* touch, double closeness) {
    const Site* site = &touch->site;
    bool is_bump = site->weights[1] < 0;
    for (int k = 0; k < 2 && site->springs[k] >= 0; k++) {
        int32_t spring = site->springs[k];
        int32_t parent = island->springs[spring].parent;
        double weight = closeness * absolute(site->weights[k]);
        Vec3 move = touch->surface_move;
        if (is_bump) {
            move = scale(island->states[site->springs[1 - k]].velocity, island->step);
        }
        rub_tip(&island->work->rubs[spring], weight * site->share, touch->normal, move);
        if (parent >= 0) {
            rub_tip(&island->work->rubs[parent], weight * (1 - site->share), touch->normal, move);
        }
    }
}

static Vec3 surface_move_of(const Rub* rub) { return scale(rub->surface_move, 1 / rub->weight); }

// Return how far a tip has moved against the surfaces that it rubs on.
static Vec3 slip_of(const Island* island, int32_t spring) {
    Vec3 move = sub(island->work->bodies[spring].tip, island->contacts[spring].tip);
    return sub(move, surface_move_of(&island->work->rubs[spring]));
}

Grip sk_grip(const Island* island, int32_t spring, double friction, double weight,
             double last_slip) {
    const SpringState* state = &island->states[spring];
    const ContactState* contact = &island->contacts[spring];
    double share = island->work->mode == PLAYING ? 1 : RELAXING_FRICTION;
    double rate = HALF_FRICTION * friction / (1.01 - friction) * lesser(weight, 1);
    double sliding = rate * state->settings[SK_MASS] / island->step;
    double pressure =
        lesser(contact->pressure, LARGEST_PRESSURE * absolute(state->settings[SK_GRAVITY]) *
                                      state->coefficients.carried_mass);
    pressure = mix(pressure, TRAPPED_GRIP * contact->pressure, square(square(contact->trapped)));
    double holding = greater(share * friction * pressure - sliding * last_slip, 0);
    double sticking = holding / (LARGEST_SHEAR + last_slip);
    return (Grip){sliding + sticking, sticking / (sticking + sliding + TINY)};
}

void sk_add_friction(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        const Rub* rub = &island->work->rubs[i];
        const SpringState* state = &island->states[i];
        double friction = state->settings[SK_FRICTION];
        if (!(rub->weight > TINY && friction > 0)) {
            continue;
        }
        double last_slip = norm(reject(sub(state->move, surface_move_of(rub)), rub->normal));
        Grip grip = sk_grip(island, i, friction, rub->weight, last_slip);
        Vec3 gap = add_scaled(slip_of(island, i), island->contacts[i].shear, grip.sticking_share);

        Vec3 tangent = perpendicular(rub->normal);
        for (int k = 0; k < 2; k++) {
            Row* row = sk_add_row(island, tip_site(i), tangent, dot(gap, tangent));
            if (row) {
                row->closing = row->opening = grip.stiffness;
            }
            tangent = cross(rub->normal, tangent);
        }
    }
}

Vec3 sk_sheared(Vec3 shear, Vec3 slip, Vec3 normal) {
    shear = reject(add(shear, slip), normal);
    return scale(shear, lesser(LARGEST_SHEAR / (norm(shear) + TINY), 1));
}

void sk_update_shear(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        const Rub* rub = &island->work->rubs[i];
        Vec3* shear = &island->contacts[i].shear;
        *shear = rub->weight > TINY ? sk_sheared(*shear, slip_of(island, i), rub->normal) : ZERO;
    }
    if (island->has_layers) {
        sk_update_layer_shear(island);
    }
}
