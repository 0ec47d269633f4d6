// SPDX-License-Identifier: MIT
// This file defines a deforming mesh, and the surface that it has during one step.
//
// The mesh's triangles are in a bounding volume hierarchy (BVH) whose layout never changes. Each
// shell is a subtree, and is divided into clusters of a few dozen triangles. A sample holds the
// boxes of the nodes down to the clusters. A step works out the points and the smaller boxes of
// only those clusters that a search comes to, so its cost follows the triangles near the springs.
#pragma once

#include "shapes.h"

// No path from the root of a tree to a leaf is this long.
enum { MAX_TREE_DEPTH = 64 };

// A node's first child follows it in the array.
typedef struct TreeNode {
    int32_t first, count; // Its triangles.
    int32_t second;       // Its second child, or 0 in a leaf.
    int32_t bounds;       // Its place in a sample, or -1 below a cluster.
    int8_t shell;         // The SkShellKind of the shell that it is the root of, or -1.
    bool is_cluster;
} TreeNode;

typedef struct Corners {
    int32_t points[3];
} Corners;

struct SkDeformingMesh {
    uint64_t mark;
    int32_t point_count, node_count, bounds_count;
    TreeNode* nodes;
    Corners* triangles;
};

struct SkMeshSample {
    uint64_t mark;
    uint64_t hash; // Of the points.
    const SkDeformingMesh* mesh;
    const float* points;
    Bounds bounds[];
};

// This moves in a straight line. A time goes from 0 at the start of the step to 1 at its end.
typedef struct Moving {
    Vec3 start, move;
} Moving;

static inline Vec3 at_time(const Moving* point, double time) {
    return add_scaled(point->start, point->move, time);
}

typedef struct SurfacePoint {
    Moving path;
    uint64_t step, search; // When it was last worked out, and last looked at.
} SurfacePoint;

typedef struct SurfaceBox {
    Moving center, half;
    uint64_t step, opened_step; // When it was last worked out, and all that is in its cluster.
} SurfaceBox;

// This is the state of one panel against one deforming mesh.
typedef struct PanelState {
    Vec3 rest_center, inward; // Its plane in the rest pose.
    double limb_travel;       // m that the limb in it moved against its head, in the last substep.
    uint8_t is_pierced;
} PanelState;

// This is a deforming mesh during one step, in the world. All but `rest_centers` is working memory.
typedef struct Surface {
    const SkDeformingMesh* mesh;
    const SkMeshPose *before, *now;
    Vec3* rest_centers; // Of the clusters, by their `bounds`.
    SurfacePoint* points;
    SurfaceBox* boxes;
    uint64_t step, search; // These count up, and tell which points and boxes are current.
    bool is_mirrored;
} Surface;

// This walks through the nodes of a surface's tree.
typedef struct Walk {
    int32_t depth;
    int32_t stack[MAX_TREE_DEPTH];
} Walk;

// This is the place on a surface that is nearest to a point.
typedef struct Foot {
    double distance; // Negative inside.
    Vec3 normal;     // The way out.
    Moving spot;
    bool is_solid; // Its shell has an inside.
} Foot;

// ---- deforming_mesh.c ----

bool sk_is_deforming_mesh(const SkDeformingMesh* mesh);
SkStatus sk_check_mesh_pose(const SkDeformingMesh* mesh, const SkMeshPose* pose);

// ---- surface.c ----

// Mark all the points and boxes of a new surface as not yet worked out.
void sk_clear_surface(const Surface* surface);

// Begin a step from one pose to another. Return whether the mesh may differ between them.
bool sk_move_surface(Surface* surface, const SkMeshPose* before, const SkMeshPose* now);

// Work out the box of a cluster or of a node above one, or all the boxes and points in a cluster.
void sk_update_box(Surface* surface, int32_t node);
void sk_open_cluster(Surface* surface, int32_t node);

static inline const SurfaceBox* box_of(Surface* surface, int32_t node) {
    if (surface->boxes[node].step != surface->step) {
        sk_update_box(surface, node);
    }
    return &surface->boxes[node];
}

// Go into a node. Return true for a leaf, whose points are then ready. Otherwise the walk takes the
// child whose center is nearer to `point` next.
static inline bool enter_node(Surface* surface, Walk* walk, int32_t node, Vec3 point, double time) {
    const TreeNode* own = &surface->mesh->nodes[node];
    if (own->is_cluster && surface->boxes[node].opened_step != surface->step) {
        sk_open_cluster(surface, node);
    }
    if (own->second == 0) {
        return true;
    }
    Vec3 first = sub(at_time(&box_of(surface, node + 1)->center, time), point);
    Vec3 second = sub(at_time(&box_of(surface, own->second)->center, time), point);
    bool is_first_nearer = dot(first, first) <= dot(second, second);
    walk->stack[walk->depth++] = is_first_nearer ? own->second : node + 1;
    walk->stack[walk->depth++] = is_first_nearer ? node + 1 : own->second;
    return false;
}

static inline const Moving* corner_of(const Surface* surface, int32_t triangle, int corner) {
    return &surface->points[surface->mesh->triangles[triangle].points[corner]].path;
}

static inline Triangle triangle_at(const Surface* surface, int32_t triangle, double time) {
    return (Triangle){{at_time(corner_of(surface, triangle, 0), time),
                       at_time(corner_of(surface, triangle, 1), time),
                       at_time(corner_of(surface, triangle, 2), time)}};
}

// Return the path of the place on a triangle that is at `spot` at a time.
Moving sk_path_of_spot(const Surface* surface, int32_t triangle, Vec3 spot, double time);

// ---- surface_distance.c ----

// Measure a point against the shell that it is deepest in, or else nearest to. If none is nearer
// than `reach`, that is the distance. `root` is as for measure_point.
Foot sk_measure_surface(Surface* surface, double time, Vec3 point, Vec3 root, double reach);
