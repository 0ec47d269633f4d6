// SPDX-License-Identifier: MIT
// These functions measure distances to colliders. Points are in meters, in the collider's frame
// without its scale.
#pragma once

#include "vector.h"

// This is where a collider is in the world, and its size as in SkPlacement.
typedef struct Frame {
    Quat rotation;
    Axes axes;
    Vec3 position, size;
    double half_length;
} Frame;

typedef struct Shape {
    SkShape kind;
    const SkMesh* mesh;
    Vec3 size;
    double half_length;
} Shape;

typedef struct Segment {
    Vec3 start, end;
} Segment;

typedef struct Triangle {
    Vec3 corners[3];
} Triangle;

// This is the place on a segment that is nearest to a surface, or deepest in it.
typedef struct Nearest {
    double share;    // From 0 at the segment's start to 1 at its end.
    double distance; // Negative inside.
    Vec3 normal;     // The way out.
} Nearest;

// This is the nearest place among some triangles, and the sum of their normals there.
typedef struct NearestFace {
    double distance;
    Vec3 spot, normals;
} NearestFace;

typedef struct StoredTriangle {
    float corners[3][3];
    int32_t index; // In the caller's array.
} StoredTriangle;

typedef struct Bounds {
    float low[3], high[3];
} Bounds;

// This walks through the triangles of a box or a mesh that are near some bounds.
typedef struct TriangleQuery {
    const Shape* shape;
    Vec3 low, high;
    int32_t next, stop; // The triangles of the present leaf.
    int32_t depth;
    struct {
        int32_t node, first, count;
    } stack[32];
} TriangleQuery;

static inline Vec3 vector_of(const float* numbers) {
    return (Vec3){(double)numbers[0], (double)numbers[1], (double)numbers[2]};
}

static inline Vec3 point_on(Segment segment, double share) {
    return lerp(segment.start, segment.end, share);
}

static inline double nearest_share(Segment segment, Vec3 point) {
    Vec3 along = sub(segment.end, segment.start);
    return clamp(dot(sub(point, segment.start), along) / (dot(along, along) + TINY), 0, 1);
}

static inline Vec3 into_frame(const Frame* frame, Vec3 point) {
    return into_axes(&frame->axes, sub(point, frame->position));
}

static inline Vec3 out_of_frame(const Frame* frame, Vec3 point) {
    return add(out_of_axes(&frame->axes, point), frame->position);
}

// ---- shapes.c ----

// Call these through measure_point and measure_segment, in capsules.h.
Nearest sk_measure_other_point(const Shape* shape, Vec3 point, Vec3 root);
Nearest sk_measure_other_segment(const Shape* shape, Segment segment, Vec3 root);

// Return the distance from the shape's origin beyond which it touches nothing.
double sk_shape_reach(const Shape* shape);

// ---- triangles.c ----

Vec3 sk_nearest_on_triangle(const Triangle* triangle, Vec3 point);

// Take a triangle into account for the face that is nearest to a point. Return whether it is nearer
// than all before it.
bool sk_offer_face(NearestFace* face, const Triangle* triangle, Vec3 point);

// Return the share of `a` that is nearest to `b`, and set `share_of_b` likewise.
double sk_nearest_between(Segment a, Segment b, double* share_of_b);

bool sk_pierces(Segment segment, const Triangle* triangle);

// ---- mesh.c ----

Bounds sk_bounds_of(const StoredTriangle* triangles, int32_t count);

// Move the half of the triangles that is lower along the longest side of their bounds to the front.
void sk_split_in_half(StoredTriangle* triangles, int32_t count, Bounds bounds);

bool sk_is_mesh(const SkMesh* mesh);
bool sk_is_closed(const SkMesh* mesh);
double sk_mesh_radius(const SkMesh* mesh);
void sk_begin_query(TriangleQuery* query, const Shape* shape, Vec3 low, Vec3 high);

// Find the next triangle that may be within `reach` of the bounds, which may shrink between calls.
bool sk_next_triangle(TriangleQuery* query, double reach, Triangle* triangle);
