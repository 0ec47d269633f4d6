// SPDX-License-Identifier: MIT
// This file keeps a mesh's triangles in a bounding volume hierarchy (BVH), and searches them.
//
// Each node splits its triangles in half along their longest side. The tree is balanced, so node n
// has the children 2n + 1 and 2n + 2, and its triangles follow from the way down to it.
#include "solver.h"

enum { LEAF_SIZE = 4, MAX_TRIANGLES = 1 << 25, BOX_TRIANGLES = 12 };

#define MESH_MARK 0x537761794d736831U

// The triangles follow this header, and the nodes' bounds follow those.
struct SkMesh {
    uint64_t mark;
    double radius;
    int32_t triangle_count;
    bool is_closed;
};

static const StoredTriangle* triangles_of(const SkMesh* mesh) {
    return (const StoredTriangle*)(mesh + 1);
}

static const Bounds* nodes_of(const SkMesh* mesh) {
    return (const Bounds*)(triangles_of(mesh) + mesh->triangle_count);
}

static size_t node_count(int32_t triangle_count) {
    size_t leaves = 1;
    while (leaves * LEAF_SIZE < (size_t)triangle_count) {
        leaves *= 2;
    }
    return 2 * leaves - 1;
}

size_t sk_mesh_size(int32_t triangle_count) {
    if (triangle_count < 1 || triangle_count > MAX_TRIANGLES) {
        return 0;
    }
    return sizeof(SkMesh) + (size_t)triangle_count * sizeof(StoredTriangle) +
           node_count(triangle_count) * sizeof(Bounds);
}

Bounds sk_bounds_of(const StoredTriangle* triangles, int32_t count) {
    Bounds bounds;
    for (int axis = 0; axis < 3; axis++) {
        float low = triangles[0].corners[0][axis];
        float high = low;
        for (int32_t i = 0; i < count; i++) {
            for (int k = 0; k < 3; k++) {
                float value = triangles[i].corners[k][axis];
                low = value < low ? value : low;
                high = value > high ? value : high;
            }
        }
        bounds.low[axis] = low;
        bounds.high[axis] = high;
    }
    return bounds;
}

static double center_along(const StoredTriangle* triangle, int axis) {
    const float (*corners)[3] = triangle->corners;
    return (double)corners[0][axis] + (double)corners[1][axis] + (double)corners[2][axis];
}

// This is Hoare's selection. The number of rounds is bounded, since an uneven split only makes the
// search slower.
void sk_split_in_half(StoredTriangle* triangles, int32_t count, Bounds bounds) {
    Vec3 longest = largest_axis(sub(vector_of(bounds.high), vector_of(bounds.low)));
    int axis = (longest.y > 0) + 2 * (longest.z > 0);
    int32_t middle = count / 2;
    int32_t low = 0;
    int32_t high = count - 1;
    for (int round = 0; round < 64 && low < high; round++) {
        double pivot = center_along(&triangles[low + (high - low) / 2], axis);
        int32_t i = low;
        int32_t j = high;
        while (i <= j) {
            if (center_along(&triangles[i], axis) < pivot) {
                i++;
            } else if (center_along(&triangles[j], axis) > pivot) {
                j--;
            } else {
                StoredTriangle swapped = triangles[i];
                triangles[i++] = triangles[j];
                triangles[j--] = swapped;
            }
        }
        low = j < middle ? i : low;
        high = middle < i ? j : high;
    }
}

static void push(TriangleQuery* query, int32_t node, int32_t first, int32_t count) {
    query->stack[query->depth].node = node;
    query->stack[query->depth].first = first;
    query->stack[query->depth++].count = count;
}

static void build_tree(StoredTriangle* triangles, int32_t triangle_count) {
    Bounds* nodes = (Bounds*)(triangles + triangle_count);
    TriangleQuery walk = {0};
    push(&walk, 0, 0, triangle_count);
    while (walk.depth > 0) {
        int32_t node = walk.stack[--walk.depth].node;
        int32_t first = walk.stack[walk.depth].first;
        int32_t count = walk.stack[walk.depth].count;
        nodes[node] = sk_bounds_of(triangles + first, count);
        if (count > LEAF_SIZE) {
            sk_split_in_half(triangles + first, count, nodes[node]);
            push(&walk, 2 * node + 1, first, count / 2);
            push(&walk, 2 * node + 2, first + count / 2, count - count / 2);
        }
    }
}

SkStatus sk_create_mesh(SkMesh* memory, size_t size, const float* points, int32_t point_count,
                        const int32_t* corners, int32_t triangle_count, int32_t is_closed) {
    if (!is_aligned(memory, 8) || !is_aligned(points, 4) || !is_aligned(corners, 4)) {
        return SK_BAD_POINTER;
    }
    size_t needed = sk_mesh_size(triangle_count);
    if (needed == 0 || size < needed || point_count > 3 * MAX_TRIANGLES) {
        return SK_BAD_SIZE;
    }
    double radius = 0;
    for (int32_t i = 0; i < 3 * triangle_count; i++) {
        if (corners[i] < 0 || corners[i] >= point_count) {
            return SK_BAD_INDEX;
        }
        double from_origin = norm(vector_of(points + 3 * (size_t)corners[i]));
        if (!is_finite(from_origin)) {
            return SK_BAD_NUMBER;
        }
        radius = greater(radius, from_origin);
    }

    StoredTriangle* triangles = (StoredTriangle*)(memory + 1);
    for (int32_t i = 0; i < 3 * triangle_count; i++) {
        triangles[i / 3].index = i / 3;
        for (size_t axis = 0; axis < 3; axis++) {
            triangles[i / 3].corners[i % 3][axis] = points[3 * (size_t)corners[i] + axis];
        }
    }
    build_tree(triangles, triangle_count);
    *memory = (SkMesh){MESH_MARK, radius, triangle_count, is_closed != 0};
    return SK_OK;
}

bool sk_is_mesh(const SkMesh* mesh) { return is_aligned(mesh, 8) && mesh->mark == MESH_MARK; }
bool sk_is_closed(const SkMesh* mesh) { return mesh->is_closed; }
double sk_mesh_radius(const SkMesh* mesh) { return mesh->radius; }

void sk_begin_query(TriangleQuery* query, const Shape* shape, Vec3 low, Vec3 high) {
    query->shape = shape;
    query->low = low;
    query->high = high;
    query->next = 0;
    query->stop = shape->kind == SK_BOX ? BOX_TRIANGLES : 0;
    query->depth = 0;
    if (shape->kind == SK_MESH) {
        push(query, 0, 0, shape->mesh->triangle_count);
    }
}

static double squared_distance(const TriangleQuery* query, Vec3 low, Vec3 high) {
    Vec3 apart = max_each(max_each(sub(low, query->high), sub(query->low, high)), ZERO);
    return dot(apart, apart);
}

static double squared_distance_to_node(const TriangleQuery* query, int32_t node) {
    const Bounds* bounds = &nodes_of(query->shape->mesh)[node];
    Vec3 size = query->shape->size;
    return squared_distance(query, mul_each(vector_of(bounds->low), size),
                            mul_each(vector_of(bounds->high), size));
}

// Go on to the next leaf within reach, by the nearer child first. Return false if there is none.
static bool find_leaf(TriangleQuery* query, double squared_reach) {
    while (query->depth > 0) {
        int32_t node = query->stack[--query->depth].node;
        int32_t first = query->stack[query->depth].first;
        int32_t count = query->stack[query->depth].count;
        if (!(squared_distance_to_node(query, node) <= squared_reach)) {
            continue;
        }
        if (count <= LEAF_SIZE) {
            query->next = first;
            query->stop = first + count;
            return true;
        }
        int32_t left = 2 * node + 1;
        if (squared_distance_to_node(query, left) <= squared_distance_to_node(query, left + 1)) {
            push(query, left + 1, first + count / 2, count - count / 2);
            push(query, left, first, count / 2);
        } else {
            push(query, left, first, count / 2);
            push(query, left + 1, first + count / 2, count - count / 2);
        }
    }
    return false;
}

// Return a corner, at a size of 1, of one of the twelve triangles of a box.
static Vec3 box_corner(int32_t triangle, int corner) {
    int axis = triangle / 4;
    float half = triangle % 2 ? 1.0F : -1.0F;
    float numbers[3];
    numbers[axis] = triangle % 4 < 2 ? 1.0F : -1.0F;
    numbers[(axis + 1) % 3] = corner == 0 ? -half : half;
    numbers[(axis + 2) % 3] = corner == 2 ? half : -half;
    return vector_of(numbers);
}

bool sk_next_triangle(TriangleQuery* query, double reach, Triangle* triangle) {
    const Shape* shape = query->shape;
    double squared_reach = square(lesser(reach, 1e150));
    while (query->next < query->stop || find_leaf(query, squared_reach)) {
        int32_t index = query->next++;
        Vec3* corners = triangle->corners;
        for (int k = 0; k < 3; k++) {
            Vec3 corner = shape->kind == SK_BOX
                              ? box_corner(index, k)
                              : vector_of(triangles_of(shape->mesh)[index].corners[k]);
            corners[k] = mul_each(corner, shape->size);
        }
        Vec3 low = min_each(corners[0], min_each(corners[1], corners[2]));
        Vec3 high = max_each(corners[0], max_each(corners[1], corners[2]));
        if (squared_distance(query, low, high) <= squared_reach) {
            return true;
        }
    }
    return false;
}
