// SPDX-License-Identifier: MIT
// This file measures the signed distance from a point or a segment to each shape of collider.
#include "capsules.h"

static Nearest measure_box(const Shape* shape, Vec3 point) {
    Vec3 signs = {point.x < 0 ? -1 : 1, point.y < 0 ? -1 : 1, point.z < 0 ? -1 : 1};
    Vec3 beyond = sub(mul_each(point, signs), shape->size);
    if (largest(beyond) <= 0) {
        return (Nearest){0, largest(beyond), mul_each(largest_axis(beyond), signs)};
    }
    Vec3 outside = max_each(beyond, ZERO);
    return (Nearest){0, norm(outside), mul_each(unit(outside), signs)};
}

// The distance to a box is convex, so bisect for the place where it stops falling.
static double deepest_in_box(const Shape* shape, Segment segment) {
    Vec3 along = sub(segment.end, segment.start);
    if (dot(measure_box(shape, segment.end).normal, along) <= 0) {
        return 1;
    }
    if (dot(measure_box(shape, segment.start).normal, along) >= 0) {
        return 0;
    }
    double share = 0.5;
    double stride = 0.25;
    for (int round = 0; round < 20; round++) {
        bool falls = dot(measure_box(shape, point_on(segment, share)).normal, along) < 0;
        share += falls ? stride : -stride;
        stride /= 2;
    }
    return share;
}

static Nearest measure_mesh(const Shape* shape, Vec3 point, Vec3 root) {
    TriangleQuery query;
    Triangle triangle;
    NearestFace nearest = {FAR, point, ZERO};
    sk_begin_query(&query, shape, point, point);
    while (sk_next_triangle(&query, nearest.distance * (1 + 1e-9), &triangle)) {
        sk_offer_face(&nearest, &triangle, point);
    }
    double least = nearest.distance;
    Vec3 on_mesh = nearest.spot;
    Vec3 away = sub(point, on_mesh);
    Vec3 face = unit(nearest.normals);
    // What is beside the rim of an open mesh is not behind it.
    bool is_inside = sk_is_closed(shape->mesh)
                         ? dot(away, face) < -1e-9 * least
                         : dot(away, face) < -0.5 * least && dot(sub(root, on_mesh), face) > 0;
    double sign = is_inside ? -1 : 1;
    return (Nearest){0, least * sign, least < 1e-9 ? face : scale(away, sign / least)};
}

// Search a segment that is partly in a mesh: nine places, and then twice around the best.
static double search_mesh(const Shape* shape, Segment segment, Vec3 root) {
    double best = 1;
    double least = FAR;
    double center = 0.5;
    double stride = 1.0 / 8;
    for (int round = 0; round < 3; round++) {
        int count = round == 0 ? 4 : 1;
        for (int k = count; k >= -count; k--) {
            double share = clamp(center + k * stride, 0, 1);
            double depth = measure_mesh(shape, point_on(segment, share), root).distance;
            // A tie goes to the segment's end, which is tested anyway.
            if (depth < least - 1e-7) {
                least = depth;
                best = share;
            }
        }
        center = best;
        stride /= 2;
    }
    return best;
}

// A segment that is clear of a mesh is nearest to it at an end or at an edge of a triangle.
static double deepest_in_mesh(const Shape* shape, Segment segment, Vec3 root) {
    double at_start = measure_mesh(shape, segment.start, root).distance;
    double at_end = measure_mesh(shape, segment.end, root).distance;
    double best = at_start < at_end ? 0 : 1;
    double least = lesser(at_start, at_end);
    if (least <= 0) {
        return search_mesh(shape, segment, root);
    }
    TriangleQuery query;
    Triangle triangle;
    sk_begin_query(&query, shape, min_each(segment.start, segment.end),
                   max_each(segment.start, segment.end));
    while (sk_next_triangle(&query, least, &triangle)) {
        if (sk_pierces(segment, &triangle)) {
            return search_mesh(shape, segment, root);
        }
        for (int k = 0; k < 3; k++) {
            Segment edge = {triangle.corners[k], triangle.corners[(k + 1) % 3]};
            double on_edge = 0;
            double share = sk_nearest_between(segment, edge, &on_edge);
            double apart = distance(point_on(segment, share), point_on(edge, on_edge));
            if (apart < least - 1e-9) {
                least = apart;
                best = share;
            }
        }
    }
    return best;
}

Nearest sk_measure_other_point(const Shape* shape, Vec3 point, Vec3 root) {
    switch (shape->kind) {
    case SK_CAPSULE:
    case SK_INSIDE_CAPSULE:
        return measure_capsule(shape, point);
    case SK_BOX:
        return measure_box(shape, point);
    case SK_MESH:
        return measure_mesh(shape, point, root);
    case SK_PLANE:
    case SK_PIN:
    case SK_DEFORMING_MESH:
        break;
    }
    return (Nearest){0, point.z, {0, 0, 1}};
}

Nearest sk_measure_other_segment(const Shape* shape, Segment segment, Vec3 root) {
    double share = 1;
    if (!same_vector(segment.start, segment.end)) {
        if (shape->kind == SK_BOX) {
            share = deepest_in_box(shape, segment);
        } else if (shape->kind == SK_MESH) {
            share = deepest_in_mesh(shape, segment, root);
        }
    }
    Nearest nearest = sk_measure_other_point(shape, point_on(segment, share), root);
    nearest.share = share;
    return nearest;
}

double sk_shape_reach(const Shape* shape) {
    switch (shape->kind) {
    case SK_CAPSULE:
        return largest(shape->size) + shape->half_length;
    case SK_BOX:
        return norm(shape->size);
    case SK_MESH:
        return sk_mesh_radius(shape->mesh) * largest(shape->size);
    case SK_INSIDE_CAPSULE:
    case SK_PLANE:
    case SK_PIN:
    case SK_DEFORMING_MESH:
        break;
    }
    return FAR;
}
