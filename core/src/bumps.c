// SPDX-License-Identifier: MIT
// This file keeps the weights of bumping springs apart. It finds near pairs by sweep and prune.
#include "stages.h"

// The acceleration, in m/s^2, with which `spacing` eases apart two weights that touch.
#define EASE 4.0

static void sift_down(SortKey* keys, int32_t parent, int32_t count) {
    for (int32_t child = 2 * parent + 1; child < count; child = 2 * parent + 1) {
        child += child + 1 < count && keys[child].key < keys[child + 1].key;
        if (!(keys[parent].key < keys[child].key)) {
            return;
        }
        SortKey swapped = keys[parent];
        keys[parent] = keys[child];
        keys[child] = swapped;
        parent = child;
    }
}

// This is heapsort.
void sk_sort_keys(SortKey* keys, int32_t count) {
    for (int32_t i = count / 2 - 1; i >= 0; i--) {
        sift_down(keys, i, count);
    }
    for (int32_t i = count - 1; i > 0; i--) {
        SortKey swapped = keys[0];
        keys[0] = keys[i];
        keys[i] = swapped;
        sift_down(keys, 0, i);
    }
}

// Return the line along which two weights are parted: the one on which they meet during the step,
// or else the one between them. `arm` is from one to the other, after `move`.
static Vec3 parting_line(Vec3 arm, Vec3 move, double radii) {
    Vec3 before = sub(arm, move);
    double squared = dot(move, move) + TINY;
    double closing = -dot(before, move);
    double room = square(closing) - squared * (dot(before, before) - square(radii));
    if (room > 0 && closing > 0 && squared > square(radii) / 16) {
        double when = (closing - square_root(room)) / squared;
        return when < 1 ? add_scaled(before, move, greater(when, 0)) : arm;
    }
    return arm;
}

static void bump(const Island* island, int32_t a, int32_t b) {
    const double* of_a = island->states[a].settings;
    const double* of_b = island->states[b].settings;
    double radii = of_a[SK_COLLISION_RADIUS] + of_b[SK_COLLISION_RADIUS];
    double spacing = greater(of_a[SK_SPACING], of_b[SK_SPACING]);
    Site site = {{a, b}, {1, -1}, 1};
    Vec3 arm = sub(island->work->bodies[a].tip, island->work->bodies[b].tip);
    Vec3 move = sk_site_move(island, &site);
    if (island->springs[b].parent == a || island->springs[a].group != island->springs[b].group ||
        !(norm(arm) < 2 * radii + spacing + norm(move))) {
        return;
    }
    // Weights that start in one place leave it each in a direction of its own.
    CosSin turn = sk_cos_sin(2.4 * a + 1.1 * b);
    Vec3 own_way = {turn.cos, turn.sin, turn.cos * (square(turn.cos) - 0.75)};
    Vec3 normal = unit(add_scaled(parting_line(arm, move, radii), own_way, 1e-9));
    double gap = dot(arm, normal) - radii;
    sk_add_contact(island, &(Touch){site, normal, gap, ZERO, 1});
    Row* easing = spacing > 0 ? sk_add_row(island, site, normal, gap - spacing) : NULL;
    if (easing) {
        easing->closing = EASE * lesser(of_a[SK_MASS], of_b[SK_MASS]) / spacing;
    }
}

// Return the meters around a weight within which it may meet another in this step.
static double reach_of(const Island* island, int32_t spring) {
    const double* settings = island->states[spring].settings;
    double travel = distance(island->work->bodies[spring].tip, island->contacts[spring].tip);
    return 2 * settings[SK_COLLISION_RADIUS] + settings[SK_SPACING] + travel;
}

void sk_add_bumps(const Island* island) {
    if (!island->has_bumps) {
        return;
    }
    const Body* bodies = island->work->bodies;
    Vec3 low = bodies[0].tip;
    Vec3 high = low;
    for (int32_t i = 0; i < island->count; i++) {
        low = min_each(low, bodies[i].tip);
        high = max_each(high, bodies[i].tip);
    }
    Vec3 axis = largest_axis(sub(high, low));
    SortKey* keys = island->work->keys;
    int32_t count = 0;
    for (int32_t i = 0; i < island->count; i++) {
        if (island->springs[i].bumps) {
            keys[count++] = (SortKey){dot(bodies[i].tip, axis) - reach_of(island, i), i};
        }
    }
    sk_sort_keys(keys, count);
    for (int32_t i = 0; i < count && island->work->row_count < island->row_capacity; i++) {
        int32_t a = keys[i].index;
        double end = keys[i].key + 2 * reach_of(island, a);
        for (int32_t j = i + 1; j < count && keys[j].key <= end; j++) {
            int32_t b = keys[j].index;
            bump(island, a < b ? a : b, a < b ? b : a);
        }
    }
}
