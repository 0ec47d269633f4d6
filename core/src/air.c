// SPDX-License-Identifier: MIT
// This file computes wind and flutter, as smooth functions of time and of where a spring starts.
#include "stages.h"

// Hertz, as X, Y and Z of each wave. No two rates share a short period.
static const double RATES[WAVE_COUNT] = {0.083, 0.097, 0.113, 0.211, 0.187, 0.239, 0.467, 0.523,
                                         0.431, 1.9,   2.3,   2.1,   3.3,   2.9,   3.7,   0.05};
static const double SIZES[WAVE_COUNT] = {0.72, 0.72, 0.216, 0.48, 0.48, 0.144, 0.3,  0.3,
                                         0.09, 0.7,  0.7,   0.7,  0.45, 0.45,  0.45, 1};

// A ripple's phase lags by this many radians per meter down a chain.
#define RIPPLE_LAG 9.0

// A wave's phase changes across the world by these radians per meter. Neighbors in a sheet then
// move nearly together, and flags a few meters apart do not.
static Vec3 phase_gradient(int wave) {
    return (Vec3){sk_cos_sin(square(3 * wave + 1)).sin, sk_cos_sin(square(3 * wave + 2)).sin,
                  sk_cos_sin(square(3 * wave + 3)).sin};
}

void sk_seed_air(const Island* island) {
    for (int wave = 0; wave < WANDER_WAVES; wave++) {
        Vec3 gradient = phase_gradient(wave);
        for (int32_t i = 0; i < island->count; i++) {
            CosSin* phases = island->air[i].phases;
            double shift = dot(gradient, island->work->bodies[i].target);
            phases[wave] = sk_cos_sin(square(wave) + 1.2 * shift);
            if (wave < RIPPLE_WAVES) {
                double lag = RIPPLE_LAG * island->states[i].proportions.from_root;
                phases[WANDER_WAVES + wave] = sk_cos_sin(square(wave) + 3 * shift - lag);
            }
            if (wave == 0) {
                phases[GUST_WAVE] = sk_cos_sin(2.5 + 0.1 * shift + PI / 2);
            }
        }
    }
}

// In a loop, a rate is rounded to whole cycles. A wave much slower than the loop then stands still.
// A wave above 0.4 Hz gets at least one cycle, so that the wind moves even in a short loop.
static double rate_in_loop(double rate, double period) {
    return period > 0 ? greater(sk_round(rate * period), rate > 0.4 ? 1 : 0) / period : rate;
}

static double wave_value(const CosSin* angles, const CosSin* phases, int wave) {
    return SIZES[wave] *
           (angles[wave].sin * phases[wave].cos + angles[wave].cos * phases[wave].sin);
}

static Vec3 sum_waves(const CosSin* angles, const CosSin* phases, int first, int count) {
    Vec3 sum = ZERO;
    for (int wave = first; wave < first + count; wave += 3) {
        sum =
            add(sum, (Vec3){wave_value(angles, phases, wave), wave_value(angles, phases, wave + 1),
                            wave_value(angles, phases, wave + 2)});
    }
    return sum;
}

// Return a gusting wind of strength 1 that wanders around a direction, which may be zero.
static Vec3 gusting_wind(const CosSin* angles, const CosSin* phases, Vec3 direction) {
    Vec3 steady = unit(direction);
    Vec3 wander = sum_waves(angles, phases, 0, WANDER_WAVES);
    double swell = square((1 + wave_value(angles, phases, GUST_WAVE)) / 2);
    return scale(add_scaled(steady, wander, 1 - 0.55 * norm(steady)), 1 + swell * swell * swell);
}

// Flutter acts at right angles to the air that passes the spring, and grows with its speed.
static Vec3 flutter(const CosSin* angles, const CosSin* phases, Vec3 airflow) {
    Vec3 ripple = sum_waves(angles, phases, WANDER_WAVES, RIPPLE_WAVES);
    return scale(reject(ripple, unit(airflow)), 4 * norm(airflow));
}

bool sk_is_windy(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        const SpringState* state = &island->states[i];
        if (state->settings[SK_WIND] > 0 ||
            (state->settings[SK_FLUTTER] > 0 && !same_vector(state->breeze, ZERO))) {
            return true;
        }
    }
    return false;
}

void sk_blow(const Island* island, double seconds) {
    CosSin angles[WAVE_COUNT];
    bool has_angles = false;
    for (int32_t i = 0; i < island->count; i++) {
        const double* settings = island->states[i].settings;
        Body* body = &island->work->bodies[i];
        body->air = island->states[i].breeze;
        if (settings[SK_WIND] == 0 && settings[SK_FLUTTER] == 0) {
            continue;
        }
        for (int wave = 0; wave < WAVE_COUNT && !has_angles; wave++) {
            double cycles = seconds * rate_in_loop(RATES[wave], island->solver->period);
            angles[wave] = sk_cos_sin(2 * PI * (cycles - sk_round(cycles)));
        }
        has_angles = true;
        const CosSin* phases = island->air[i].phases;
        if (settings[SK_WIND] > 0) {
            Vec3 direction = {settings[SK_WIND_DIRECTION_X], settings[SK_WIND_DIRECTION_Y],
                              settings[SK_WIND_DIRECTION_Z]};
            body->air =
                add_scaled(body->air, gusting_wind(angles, phases, direction), settings[SK_WIND]);
        }
        if (settings[SK_FLUTTER] > 0 && island->work->mode == PLAYING) {
            // A push of 1 m/s^2 counts as air that passes at 1 m/s.
            Vec3 airflow = sub(body->air, body->target_velocity);
            body->air =
                add_scaled(body->air, flutter(angles, phases, airflow), settings[SK_FLUTTER]);
        }
    }
}
