// SPDX-License-Identifier: MIT
// This file lets a spring's head lag its animated place, by up to its `maxOffset`.
//
// The lag is a damped oscillator that the acceleration of that place drives. It moves the spring's
// mount, and feels nothing back from the swing. So it needs no solve, and cannot become unstable.
#include "stages.h"

// Meters. A smaller lag is none, which lets the island sleep.
#define LEAST_LAG 1e-10

// Radians a step. An oscillator that is faster still would seem slow to the steps.
#define FASTEST 2.0

// A step's lag is `of_last` times the last, less `of_earlier` times the one before, less `of_bend`
// times the second difference of the place. That has the true frequency and decay at any step.
typedef struct Recurrence {
    double of_last, of_earlier, of_bend;
} Recurrence;

// Return e to the power of minus `decay`, which is 0 or more.
static double left_after(double decay) {
    double left = sk_exp(-lesser(decay / 64, 1));
    for (int round = 0; round < 6; round++) {
        left *= left;
    }
    return left;
}

static Recurrence recurrence_of(const SpringState* state, double step) {
    const double* settings = state->settings;
    double damping = settings[SK_DAMPING] / settings[SK_MASS] + 2 * square_root(settings[SK_BEND]);
    double squared = greater(state->coefficients.stiffness * square(step), 1e-8);
    double decay = damping * step / 2;
    double spread = square_root(absolute(squared - square(decay)));
    double of_last = squared > square(decay)
                         ? 2 * sk_cos_sin(lesser(spread, FASTEST)).cos * left_after(decay)
                         : left_after(squared / (decay + spread)) + left_after(decay + spread);
    double of_earlier = left_after(2 * decay);
    return (Recurrence){of_last, of_earlier, (1 - of_last + of_earlier) / squared};
}

static Vec3 next_lag(const Island* island, int32_t spring, Vec3 place) {
    const Jiggle* jiggle = &island->controls[spring].jiggle;
    Recurrence factors = recurrence_of(&island->states[spring], island->solver->step);
    Vec3 lag = scale(rotate(jiggle->axes[0], jiggle->offsets[0]), factors.of_last);
    lag = add_scaled(lag, rotate(jiggle->axes[1], jiggle->offsets[1]), -factors.of_earlier);
    Vec3 bend = sub(sub(place, jiggle->places[0]), sub(jiggle->places[0], jiggle->places[1]));
    return add_scaled(lag, bend, -factors.of_bend);
}

static Vec3 within_max_offset(const Island* island, int32_t spring, Vec3 lag) {
    double size = norm(lag);
    double most = island->states[spring].settings[SK_MAX_OFFSET];
    return size > LEAST_LAG && is_finite(size) ? scale(lag, lesser(most / size, 1)) : ZERO;
}

static bool may_jiggle(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        if (island->states[i].settings[SK_MAX_OFFSET] > 0) {
            return true;
        }
    }
    return false;
}

bool sk_jiggle(const Island* island, const SkSwing* given) {
    if (island->state->jiggle_steps == 0 && !may_jiggle(island)) {
        return false;
    }
    Body* bodies = island->work->bodies;
    bool moves = false;
    for (int32_t i = 0; i < island->count; i++) {
        const SkMount* mount = &bodies[i].next_mount;
        int32_t parent = island->springs[i].parent;
        Quat axes = mount->rotation;
        Vec3 place = mount->head;
        if (parent >= 0) {
            Quat above = island->controls[parent].jiggle.axes[0];
            place = add(bodies[parent].sum, rotate(above, place));
            axes = quat_mul(above, axes);
        }
        // The first two places only tell the speed.
        Vec3 offset = given ? given[island->springs[i].index].offset : ZERO;
        if (!given && island->state->jiggle_steps == 2) {
            offset = rotate(conjugate(axes), next_lag(island, i, place));
        }
        offset = within_max_offset(island, i, offset);
        Jiggle* jiggle = &island->controls[i].jiggle;
        *jiggle = (Jiggle){
            {offset, jiggle->offsets[0]}, {axes, jiggle->axes[0]}, {place, jiggle->places[0]}};
        moves |= !same_vector(offset, jiggle->offsets[1]);
        bodies[i].sum = add(place, rotate(axes, add(offset, (Vec3){0, mount->length, 0})));
    }
    island->state->jiggle_steps += island->state->jiggle_steps < 2;
    return moves;
}

void sk_offset_mounts(const Island* island, double share) {
    for (int32_t i = 0; i < island->count && island->state->jiggle_steps > 0; i++) {
        const Vec3* offsets = island->controls[i].jiggle.offsets;
        SkMount* mount = &island->work->bodies[i].mount;
        mount->head =
            add(mount->head, rotate(mount->rotation, lerp(offsets[1], offsets[0], share)));
    }
}

void sk_steer_jiggle(const Island* island, const SkSwing* swings, double share, double braking) {
    for (int32_t i = 0; i < island->count && island->state->jiggle_steps > 0; i++) {
        Vec3* offsets = island->controls[i].jiggle.offsets;
        Vec3 goal = within_max_offset(island, i, swings[island->springs[i].index].offset);
        Vec3 move = scale(sub(offsets[0], offsets[1]), 1 - braking);
        offsets[0] = lerp(offsets[0], goal, share);
        offsets[1] = sub(offsets[0], move);
    }
}
