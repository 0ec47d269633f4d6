// SPDX-License-Identifier: MIT
// These functions find places on a patch: the bilinear surface between two segments.
#pragma once

#include "shapes.h"

typedef struct Patch {
    Segment a, b;
} Patch;

// This is a place on a patch.
typedef struct Spot {
    double across, down; // Each from 0 to 1: from bone a to b, and from the heads to the tips.
    Vec3 point, along_across, along_down;
} Spot;

static inline Spot spot_at(const Patch* patch, double across, double down) {
    Vec3 on_a = point_on(patch->a, down);
    Vec3 on_b = point_on(patch->b, down);
    Vec3 along_down =
        lerp(sub(patch->a.end, patch->a.start), sub(patch->b.end, patch->b.start), across);
    return (Spot){across, down, lerp(on_a, on_b, across), sub(on_b, on_a), along_down};
}

static inline Vec3 normal_at(const Spot* spot) {
    return unit(cross(spot->along_down, spot->along_across));
}

// Move a place on a patch nearer to a point: first across, and then down.
static inline void approach(const Patch* patch, Vec3 point, double* across, double* down) {
    Segment row = {point_on(patch->a, *down), point_on(patch->b, *down)};
    *across = nearest_share(row, point);
    Segment column = {lerp(patch->a.start, patch->b.start, *across),
                      lerp(patch->a.end, patch->b.end, *across)};
    *down = nearest_share(column, point);
}
