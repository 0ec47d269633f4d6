// SPDX-License-Identifier: MIT
// This file finds springs that are trapped: between two colliders, or a collider and a limit.
//
// There is no pose that satisfies both, and stiff contacts would chatter among the near misses. So
// while the animation is still, a trapped spring is pushed gently, grips, and is damped heavily.
#include "stages.h"

// A spring is trapped once it is pressed by this many m/s^2 of its whole chain, besides its weight,
// for about this many seconds.
#define TRAPPING_LOAD 12.0
#define TRAPPING_TIME 0.2

// Nothing is trapped once the animation moves at this many m/s, since the hold would then show.
#define CALM_SPEED 0.05

// Cloth gets stuck once no tip has strayed by this many meters for this many seconds.
#define STRAYING 3e-3
#define STICKING_TIME 0.75

// Cloth that chatters is in touch only now and then. It counts as lying for this many seconds more.
#define CONTACT_MEMORY 0.5

// Return how hard a spring is pressed, from 0 for what it has to bear anyway up to 1.
static double overload(const Island* island, int32_t spring) {
    const SpringState* state = &island->states[spring];
    const Coefficients* root = &island->states[island->springs[spring].root].coefficients;
    double ordinary = absolute(state->settings[SK_GRAVITY]);
    if (!island->is_cloth) {
        // A collider may hold a stiff chain far aside.
        ordinary += state->coefficients.lasting_strength / root->carried_mass / 2;
    }
    double load = island->contacts[spring].pressure / root->carried_mass - ordinary;
    return clamp(2 * load / TRAPPING_LOAD - 1, 0, 1);
}

void sk_update_trapped(const Island* island) {
    double seconds = seconds_of(island);
    double move = island->work->surface_move;
    for (int32_t i = 0; i < island->count; i++) {
        move = greater(
            move, island->contacts[i].escape_time > 0 ? FAR : norm(island->states[i].target_move));
    }
    IslandState* state = island->state;
    state->contact_time =
        state->is_pressed ? CONTACT_MEMORY : greater(state->contact_time - seconds, 0);
    double calm = greater(1 - move / (CALM_SPEED * seconds), 0);
    for (int32_t i = 0; i < island->count; i++) {
        double* trapped = &island->contacts[i].trapped;
        double goal = overload(island, i) * calm;
        *trapped = lesser(mix(*trapped, goal, seconds / (seconds + TRAPPING_TIME)), calm);
    }
}

// Return how trapped a site is, from 0 to 1. The fourth power leaves out what a brief hit adds.
double sk_trapped_at(const Island* island, const Site* site) {
    double trapped = 0;
    for (int k = 0; k < 2 && site->springs[k] >= 0; k++) {
        int32_t parent = island->springs[site->springs[k]].parent;
        trapped = greater(trapped, island->contacts[site->springs[k]].trapped);
        if (parent >= 0 && site->share < 1) {
            trapped = greater(trapped, island->contacts[parent].trapped);
        }
    }
    return square(square(trapped));
}

// Return how stuck a spring is, from 0 to 1. One that is trapped is stuck. So is cloth that has
// come to rest on something still, which would otherwise slip now and then.
double sk_stuck_share(const Island* island, int32_t spring) {
    double share = sk_trapped_at(island, &(Site){{spring, -1}, {1, 0}, 0.5});
    if (island->is_cloth && island->state->contact_time > 0 && island->work->mode == PLAYING &&
        island->states[spring].settings[SK_FRICTION] > 0) {
        share = greater(share,
                        square(square(clamp(island->state->calm_time / STICKING_TIME - 1, 0, 1))));
    }
    return share;
}

void sk_update_calm_time(const Island* island, bool is_calm) {
    for (int32_t i = 0; i < island->count && is_calm && island->is_cloth; i++) {
        is_calm = distance(island->contacts[i].tip, island->contacts[i].resting_place) < STRAYING;
    }
    island->state->calm_time = is_calm ? island->state->calm_time + island->solver->step : 0;
    for (int32_t i = 0; i < island->count && !is_calm && island->is_cloth; i++) {
        island->contacts[i].resting_place = island->contacts[i].tip;
    }
}
