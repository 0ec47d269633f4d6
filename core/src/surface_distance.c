// SPDX-License-Identifier: MIT
// This file measures the signed distance from a point to a deforming mesh.
//
// The shells of a body overlap, so the nearest face may be buried in another shell, and say nothing
// of what is inside. Each shell is therefore measured alone, and the least distance counts.
#include "deforming.h"

// A point is in an open shell if its way from the surface is within this cosine of straight in.
// That closes each hole with a cone.
#define OPEN_COSINE 0.7

typedef struct PointQuery {
    Surface* surface;
    double time;
    Vec3 point, root;
} PointQuery;

static double squared_distance_to_box(const PointQuery* query, int32_t node) {
    const SurfaceBox* box = box_of(query->surface, node);
    Vec3 away = absolute_each(sub(query->point, at_time(&box->center, query->time)));
    Vec3 apart = max_each(sub(away, at_time(&box->half, query->time)), ZERO);
    return dot(apart, apart);
}

// Find the nearest place on a shell within `reach`. Return its triangle, or -1 if there is none.
static int32_t search_shell(const PointQuery* query, int32_t shell, NearestFace* face) {
    Surface* surface = query->surface;
    int32_t nearest = -1;
    Walk walk;
    walk.depth = 1;
    walk.stack[0] = shell;
    while (walk.depth > 0) {
        int32_t node = walk.stack[--walk.depth];
        double squared_reach = square(lesser(face->distance, 1e150)) * (1 + 1e-6);
        if (!(squared_distance_to_box(query, node) <= squared_reach) ||
            !enter_node(surface, &walk, node, query->point, query->time)) {
            continue;
        }
        const TreeNode* leaf = &surface->mesh->nodes[node];
        for (int32_t i = leaf->first; i < leaf->first + leaf->count; i++) {
            Triangle triangle = triangle_at(surface, i, query->time);
            const Vec3* corners = triangle.corners;
            Vec3 low = min_each(corners[0], min_each(corners[1], corners[2]));
            Vec3 high = max_each(corners[0], max_each(corners[1], corners[2]));
            Vec3 apart = max_each(max_each(sub(low, query->point), sub(query->point, high)), ZERO);
            if (dot(apart, apart) <= squared_reach &&
                sk_offer_face(face, &triangle, query->point)) {
                nearest = i;
            }
        }
    }
    return nearest;
}

// Replace `foot` if this shell is nearer, or the point is deeper in it.
static void measure_shell(const PointQuery* query, int32_t shell, bool may_be_inside, Foot* foot) {
    NearestFace nearest = {may_be_inside ? FAR : foot->distance, query->point, ZERO};
    int32_t triangle = search_shell(query, shell, &nearest);
    if (triangle < 0) {
        return;
    }
    SkShellKind kind = (SkShellKind)query->surface->mesh->nodes[shell].shell;
    Vec3 away = sub(query->point, nearest.spot);
    Vec3 face = scale(unit(nearest.normals), query->surface->is_mirrored ? -1 : 1);
    bool is_solid =
        kind == SK_GROUND ? dot(sub(query->root, nearest.spot), face) > 0 : kind != SK_SHEET;
    double apart = nearest.distance;
    double cosine = kind == SK_CLOSED_SHELL ? 1e-9 : OPEN_COSINE;
    double sign = may_be_inside && is_solid && dot(away, face) < -cosine * apart ? -1 : 1;
    if (apart * sign < foot->distance) {
        *foot =
            (Foot){apart * sign, apart < 1e-9 ? face : scale(away, sign / apart),
                   sk_path_of_spot(query->surface, triangle, nearest.spot, query->time), is_solid};
    }
}

Foot sk_measure_surface(Surface* surface, double time, Vec3 point, Vec3 root, double reach) {
    PointQuery query = {surface, time, point, root};
    Foot foot = {.distance = reach};
    Walk walk;
    walk.depth = 1;
    walk.stack[0] = 0;
    while (walk.depth > 0) {
        int32_t node = walk.stack[--walk.depth];
        int8_t kind = surface->mesh->nodes[node].shell;
        double squared = squared_distance_to_box(&query, node);
        bool may_be_inside = kind == SK_GROUND || (squared == 0 && kind != SK_SHEET);
        if (!may_be_inside && !(square_root(squared) < foot.distance)) {
            continue;
        }
        if (kind < 0) {
            enter_node(surface, &walk, node, point, time);
        } else {
            measure_shell(&query, node, may_be_inside, &foot);
        }
    }
    return foot;
}
