// SPDX-License-Identifier: MIT
// This file finds the nearest points of segments and triangles.
#include "shapes.h"

Vec3 sk_nearest_on_triangle(const Triangle* triangle, Vec3 point) {
    const Vec3* corners = triangle->corners;
    Vec3 normal = cross(sub(corners[1], corners[0]), sub(corners[2], corners[0]));
    Vec3 nearest = corners[0];
    double least = FAR;
    for (int k = 0; k < 3; k++) {
        Vec3 edge = sub(corners[(k + 1) % 3], corners[k]);
        if (dot(cross(edge, sub(point, corners[k])), normal) > 0) {
            continue;
        }
        Vec3 on_edge = add_scaled(
            corners[k], edge, nearest_share((Segment){corners[k], corners[(k + 1) % 3]}, point));
        Vec3 apart = sub(point, on_edge);
        if (dot(apart, apart) < least) {
            least = dot(apart, apart);
            nearest = on_edge;
        }
    }
    if (least < FAR) {
        return nearest;
    }
    return add_scaled(point, normal, -dot(sub(point, corners[0]), normal) / dot(normal, normal));
}

// Return a triangle's normal, weighted by about its angle at a corner if `point` is that corner.
static Vec3 weighted_normal(const Triangle* triangle, Vec3 point) {
    const Vec3* corners = triangle->corners;
    Vec3 normal = unit(cross(sub(corners[1], corners[0]), sub(corners[2], corners[0])));
    for (int k = 0; k < 3; k++) {
        Vec3 to_next = sub(corners[(k + 1) % 3], corners[k]);
        if (distance(point, corners[k]) < 1e-9 * norm(to_next)) {
            double chord = distance(unit(to_next), unit(sub(corners[(k + 2) % 3], corners[k])));
            return scale(normal, chord * (1 + square(chord) / 10));
        }
    }
    return scale(normal, PI);
}

// Where faces share the nearest edge or corner, no one of them tells whether the point is inside.
// Their angle-weighted mean normal does (Baerentzen and Aanaes, 2005).
bool sk_offer_face(NearestFace* face, const Triangle* triangle, Vec3 point) {
    Vec3 nearest = sk_nearest_on_triangle(triangle, point);
    double apart = distance(nearest, point);
    if (apart < face->distance * (1 - 1e-9)) {
        *face = (NearestFace){apart, nearest, weighted_normal(triangle, nearest)};
        return true;
    }
    if (apart <= face->distance * (1 + 1e-9)) {
        face->normals = add(face->normals, weighted_normal(triangle, nearest));
    }
    return false;
}

double sk_nearest_between(Segment a, Segment b, double* share_of_b) {
    Vec3 along_a = sub(a.end, a.start);
    Vec3 along_b = sub(b.end, b.start);
    Vec3 normal = cross(along_a, along_b);
    double of_lines = dot(cross(sub(b.start, a.start), along_b), normal);
    double share = clamp(of_lines / (dot(normal, normal) + TINY), 0, 1);
    *share_of_b = nearest_share(b, point_on(a, share));
    return nearest_share(a, point_on(b, *share_of_b));
}

bool sk_pierces(Segment segment, const Triangle* triangle) {
    const Vec3* corners = triangle->corners;
    Vec3 normal = cross(sub(corners[1], corners[0]), sub(corners[2], corners[0]));
    double start = dot(sub(segment.start, corners[0]), normal);
    double end = dot(sub(segment.end, corners[0]), normal);
    if ((start > 0) == (end > 0)) {
        return false;
    }
    Vec3 point = point_on(segment, start / (start - end));
    for (int k = 0; k < 3; k++) {
        Vec3 edge = sub(corners[(k + 1) % 3], corners[k]);
        if (dot(cross(edge, sub(point, corners[k])), normal) < 0) {
            return false;
        }
    }
    return true;
}
