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

static inline Segment row_at(const Patch* patch, double down) {
    return (Segment){point_on(patch->a, down), point_on(patch->b, down)};
}

static inline Segment column_at(const Patch* patch, double across) {
    return (Segment){lerp(patch->a.start, patch->b.start, across),
                     lerp(patch->a.end, patch->b.end, across)};
}

static inline Vec3 point_at(const Patch* patch, double across, double down) {
    return point_on(row_at(patch, down), across);
}

static inline Vec3 center_of(const Patch* patch) { return point_at(patch, 0.5, 0.5); }

static inline Patch patch_between(const Patch* from, const Patch* to, double share) {
    return (Patch){{lerp(from->a.start, to->a.start, share), lerp(from->a.end, to->a.end, share)},
                   {lerp(from->b.start, to->b.start, share), lerp(from->b.end, to->b.end, share)}};
}

// Return one of four triangles around the center. They follow a twisted patch better than two.
static inline Triangle quarter_of(const Patch* patch, int side) {
    const Vec3 corners[4] = {patch->a.start, patch->a.end, patch->b.end, patch->b.start};
    return (Triangle){{center_of(patch), corners[side], corners[(side + 1) % 4]}};
}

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
    *across = nearest_share(row_at(patch, *down), point);
    *down = nearest_share(column_at(patch, *across), point);
}
