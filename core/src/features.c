// SPDX-License-Identifier: MIT
// This file finds where the corners, edges and faces of two patches are nearest, and if they cross.
#include "layers.h"

static Segment edge_of(const Patch* patch, Feature edge) {
    if (edge == BONE) {
        return patch->a;
    }
    return edge == LOWER_EDGE ? (Segment){patch->a.end, patch->b.end}
                              : (Segment){patch->a.start, patch->b.start};
}

static Place place_on(Feature edge, double share) {
    return edge == BONE ? (Place){0, share} : (Place){share, edge == LOWER_EDGE};
}

// Two rounds of Gauss-Newton find the row, however skewed the patch is. Turns along each way
// finish.
static Place nearest_on_face(const Patch* patch, Vec3 point) {
    if (same_vector(patch->a.end, patch->b.end) && same_vector(patch->a.start, patch->b.start)) {
        return (Place){0, nearest_share(patch->a, point)};
    }
    Place place = {0.5, 0.5};
    for (int round = 0; round < 2; round++) {
        Segment row = row_at(patch, place.down);
        Segment column = column_at(patch, place.across);
        Vec3 down = sub(column.end, column.start);
        Vec3 across = sub(row.end, row.start);
        Vec3 up = reject(down, scale(across, 1 / square_root(dot(across, across) + TINY)));
        double shift = dot(sub(point, point_on(row, place.across)), up) / (dot(up, up) + TINY);
        place.down = clamp(place.down + shift, 0, 1);
        place.across = nearest_share(row_at(patch, place.down), point);
    }
    place.down = nearest_share(column_at(patch, place.across), point);
    return place;
}

Vec3 sk_nearest_places(const Patch* a, const Patch* b, const Feature* features, Place* places) {
    if (features[1] == FACE) {
        Vec3 corner = features[0] == TIP ? a->a.end : a->a.start;
        places[0] = (Place){0, features[0] == TIP};
        places[1] = nearest_on_face(b, corner);
        return sub(corner, point_at(b, places[1].across, places[1].down));
    }
    Segment of_a = edge_of(a, features[0]);
    Segment of_b = edge_of(b, features[1]);
    double on_b = 0;
    double on_a = sk_nearest_between(of_a, of_b, &on_b);
    places[0] = place_on(features[0], on_a);
    places[1] = place_on(features[1], on_b);
    return sub(point_on(of_a, on_a), point_on(of_b, on_b));
}

bool sk_edge_pierces(const Patch* a, Feature edge, const Patch* b) {
    for (int side = 0; side < 4; side++) {
        Triangle quarter = quarter_of(b, side);
        if (sk_pierces(edge_of(a, edge), &quarter)) {
            return true;
        }
    }
    return false;
}
