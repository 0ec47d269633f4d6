// SPDX-License-Identifier: MIT
// This file finds the nearest places of two quads' corners, edges and faces, and where they cross.
#include "layers.h"

static Segment edge_of(const Quad* quad, Feature edge) {
    if (edge == BONE) {
        return quad->a;
    }
    return edge == LOWER_EDGE ? (Segment){quad->a.end, quad->b.end}
                              : (Segment){quad->a.start, quad->b.start};
}

static Place place_on(Feature edge, double share) {
    return edge == BONE ? (Place){0, share} : (Place){share, edge == LOWER_EDGE};
}

static Segment row_at(const Quad* quad, double down) {
    return (Segment){point_on(quad->a, down), point_on(quad->b, down)};
}

static Segment column_at(const Quad* quad, double across) {
    return (Segment){lerp(quad->a.start, quad->b.start, across),
                     lerp(quad->a.end, quad->b.end, across)};
}

// Two rounds of Gauss-Newton find the row, however skewed the quad is. Turns along each way finish.
static Place nearest_on_face(const Quad* quad, Vec3 point) {
    if (same_vector(quad->a.end, quad->b.end) && same_vector(quad->a.start, quad->b.start)) {
        return (Place){0, nearest_share(quad->a, point)};
    }
    Place place = {0.5, 0.5};
    for (int round = 0; round < 2; round++) {
        Segment row = row_at(quad, place.down);
        Segment column = column_at(quad, place.across);
        Vec3 down = sub(column.end, column.start);
        Vec3 across = sub(row.end, row.start);
        Vec3 up = reject(down, scale(across, 1 / square_root(dot(across, across) + TINY)));
        double shift = dot(sub(point, point_on(row, place.across)), up) / (dot(up, up) + TINY);
        place.down = clamp(place.down + shift, 0, 1);
        place.across = nearest_share(row_at(quad, place.down), point);
    }
    place.down = nearest_share(column_at(quad, place.across), point);
    return place;
}

Vec3 sk_nearest_places(const Quad* a, const Quad* b, const Feature* features, Place* places) {
    if (features[1] == FACE) {
        Vec3 corner = features[0] == TIP ? a->a.end : a->a.start;
        places[0] = (Place){0, features[0] == TIP};
        places[1] = nearest_on_face(b, corner);
        return sub(corner, point_at(b, places[1]));
    }
    Segment of_a = edge_of(a, features[0]);
    Segment of_b = edge_of(b, features[1]);
    double on_b = 0;
    double on_a = sk_nearest_between(of_a, of_b, &on_b);
    places[0] = place_on(features[0], on_a);
    places[1] = place_on(features[1], on_b);
    return sub(point_on(of_a, on_a), point_on(of_b, on_b));
}

// Four triangles around the center follow a twisted quad much more closely than two do.
bool sk_edge_pierces(const Quad* a, Feature edge, const Quad* b) {
    const Vec3 corners[4] = {b->a.start, b->a.end, b->b.end, b->b.start};
    Segment segment = edge_of(a, edge);
    Vec3 center = center_of(b);
    for (int k = 0; k < 4; k++) {
        if (sk_pierces(segment, &(Triangle){{center, corners[k], corners[(k + 1) % 4]}})) {
            return true;
        }
    }
    return false;
}
