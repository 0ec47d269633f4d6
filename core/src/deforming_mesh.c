// SPDX-License-Identifier: MIT
// This file builds the tree of a deforming mesh, and finds its boxes in each sample.
#include "stages.h"

enum { LEAF_SIZE = 4, CLUSTER_SIZE = 32, MAX_TRIANGLES = 1 << 23 };

#define DEFORMING_MARK 0x537761794d736832U
#define SAMPLE_MARK 0x53776179536d7031U

// A leaf has two triangles or more, unless it is a whole shell.
static size_t most_nodes(int32_t triangle_count, int32_t shell_count) {
    return (size_t)triangle_count + 2 * (size_t)shell_count;
}

// The nodes and the triangles follow the header. After them is room to sort triangles and shells.
size_t sk_deforming_mesh_size(int32_t triangle_count, int32_t shell_count) {
    if (triangle_count > MAX_TRIANGLES || shell_count < 1 || shell_count > triangle_count) {
        return 0;
    }
    return sizeof(SkDeformingMesh) + most_nodes(triangle_count, shell_count) * sizeof(TreeNode) +
           (size_t)triangle_count * (sizeof(Corners) + sizeof(StoredTriangle)) +
           (size_t)shell_count * (sizeof(StoredTriangle) + sizeof(int32_t));
}

// This is some shells, or some triangles of one shell, that are still to be made a node.
typedef struct Branch {
    int32_t first, count;
    int32_t parent; // The node that it is the second child of, or -1.
    bool is_of_shells, is_in_cluster;
} Branch;

typedef struct Builder {
    SkDeformingMesh* mesh;
    const SkDeformingMeshDef* def;
    StoredTriangle* triangles;
    StoredTriangle* shells; // Each is a triangle that spans the shell's box.
    int32_t* shell_starts;
    int32_t triangle_count; // How many are in leaves so far.
} Builder;

static void fill_builder(const Builder* builder) {
    const SkDeformingMeshDef* def = builder->def;
    for (int32_t i = 0; i < 3 * def->triangle_count; i++) {
        builder->triangles[i / 3].index = i / 3;
        for (size_t axis = 0; axis < 3; axis++) {
            builder->triangles[i / 3].corners[i % 3][axis] =
                def->points[3 * (size_t)def->corners[i] + axis];
        }
    }
    for (int32_t i = 0, first = 0; i < def->shell_count; i++) {
        Bounds box = sk_bounds_of(builder->triangles + first, def->shells[i].triangle_count);
        StoredTriangle* shell = &builder->shells[i];
        for (int axis = 0; axis < 3; axis++) {
            shell->corners[0][axis] = box.low[axis];
            shell->corners[1][axis] = shell->corners[2][axis] = box.high[axis];
        }
        shell->index = i;
        builder->shell_starts[i] = first;
        first += def->shells[i].triangle_count;
    }
}

// Add the node of a branch. A branch of one shell becomes that of the shell's triangles.
static const TreeNode* add_node(Builder* builder, Branch* branch) {
    SkDeformingMesh* mesh = builder->mesh;
    if (branch->parent >= 0) {
        mesh->nodes[branch->parent].second = mesh->node_count;
    }
    TreeNode* node = &mesh->nodes[mesh->node_count++];
    *node = (TreeNode){.first = builder->triangle_count, .bounds = -1, .shell = -1};
    if (branch->is_of_shells && branch->count == 1) {
        int32_t index = builder->shells[branch->first].index;
        const SkShell* shell = &builder->def->shells[index];
        *branch = (Branch){builder->shell_starts[index], shell->triangle_count, -1, false, false};
        node->shell = (int8_t)shell->kind;
    }
    node->count = branch->is_of_shells ? 0 : branch->count;
    if (!branch->is_in_cluster) {
        node->bounds = mesh->bounds_count++;
        node->is_cluster = !branch->is_of_shells && branch->count <= CLUSTER_SIZE;
    }
    return node;
}

static void build_tree(Builder* builder) {
    Branch stack[MAX_TREE_DEPTH] = {{0, builder->def->shell_count, -1, true, false}};
    for (int depth = 1; depth > 0;) {
        Branch branch = stack[--depth];
        branch.is_in_cluster |= add_node(builder, &branch)->is_cluster;
        StoredTriangle* items =
            (branch.is_of_shells ? builder->shells : builder->triangles) + branch.first;
        if (branch.is_of_shells || branch.count > LEAF_SIZE) {
            sk_split_in_half(items, branch.count, sk_bounds_of(items, branch.count));
            int32_t half = branch.count / 2;
            stack[depth++] =
                (Branch){branch.first + half, branch.count - half, builder->mesh->node_count - 1,
                         branch.is_of_shells, branch.is_in_cluster};
            stack[depth++] =
                (Branch){branch.first, half, -1, branch.is_of_shells, branch.is_in_cluster};
            continue;
        }
        for (int32_t i = 0; i < branch.count; i++) {
            const int32_t* corners = builder->def->corners + 3 * (size_t)items[i].index;
            builder->mesh->triangles[builder->triangle_count++] =
                (Corners){{corners[0], corners[1], corners[2]}};
        }
    }
}

static uint32_t bits_of(float number) {
    union {
        float number;
        uint32_t bits;
    } both = {number};
    return both.bits;
}

// Tell whether points are all finite, and set their hash (FNV-1a, a point at a time).
static bool check_points(const float* points, int32_t count, uint64_t* hash) {
    const uint32_t exponent = 0x7f800000U;
    bool are_finite = true;
    *hash = 0;
    for (const float* point = points; point < points + 3 * (size_t)count; point += 3) {
        uint64_t x = bits_of(point[0]);
        uint64_t y = bits_of(point[1]);
        uint64_t z = bits_of(point[2]);
        are_finite &= (x & exponent) != exponent;
        are_finite &= (y & exponent) != exponent;
        are_finite &= (z & exponent) != exponent;
        *hash = (*hash ^ (*hash >> 32) ^ x ^ (y << 32) ^ (z * SAMPLE_MARK)) * 0x100000001b3U;
    }
    return are_finite;
}

static SkStatus check_definition(const SkDeformingMeshDef* def, size_t size) {
    if (!is_aligned(def, sizeof(void*)) || !is_aligned(def->points, 4) ||
        !is_aligned(def->corners, 4) || !is_aligned(def->shells, 4)) {
        return SK_BAD_POINTER;
    }
    size_t needed = sk_deforming_mesh_size(def->triangle_count, def->shell_count);
    if (needed == 0 || size < needed || def->point_count > 3 * MAX_TRIANGLES) {
        return SK_BAD_SIZE;
    }
    int32_t left = def->triangle_count;
    for (int32_t i = 0; i < def->shell_count; i++) {
        SkShell shell = def->shells[i];
        if (shell.kind < 0 || shell.kind > SK_GROUND) {
            return SK_BAD_INDEX;
        }
        if (shell.triangle_count < 1 || shell.triangle_count > left) {
            return SK_BAD_SIZE;
        }
        left -= shell.triangle_count;
    }
    if (left > 0) {
        return SK_BAD_SIZE;
    }
    for (int32_t i = 0; i < 3 * def->triangle_count; i++) {
        if (def->corners[i] < 0 || def->corners[i] >= def->point_count) {
            return SK_BAD_INDEX;
        }
    }
    uint64_t hash = 0;
    return check_points(def->points, def->point_count, &hash) ? SK_OK : SK_BAD_NUMBER;
}

SkStatus sk_create_deforming_mesh(SkDeformingMesh* memory, size_t size,
                                  const SkDeformingMeshDef* def) {
    SkStatus status = is_aligned(memory, 8) ? check_definition(def, size) : SK_BAD_POINTER;
    if (status != SK_OK) {
        return status;
    }
    TreeNode* nodes = (TreeNode*)(memory + 1);
    Corners* corners = (Corners*)(nodes + most_nodes(def->triangle_count, def->shell_count));
    StoredTriangle* triangles = (StoredTriangle*)(corners + def->triangle_count);
    StoredTriangle* shells = triangles + def->triangle_count;
    *memory = (SkDeformingMesh){DEFORMING_MARK, def->point_count, 0, 0, nodes, corners};
    Builder builder = {memory, def, triangles, shells, (int32_t*)(shells + def->shell_count), 0};
    fill_builder(&builder);
    build_tree(&builder);
    return SK_OK;
}

bool sk_is_deforming_mesh(const SkDeformingMesh* mesh) {
    return is_aligned(mesh, 8) && mesh->mark == DEFORMING_MARK;
}

size_t sk_mesh_sample_size(const SkDeformingMesh* mesh) {
    return sk_is_deforming_mesh(mesh)
               ? sizeof(SkMeshSample) + (size_t)mesh->bounds_count * sizeof(Bounds)
               : 0;
}

static void enclose(Bounds* bounds, const float* low, const float* high) {
    for (int axis = 0; axis < 3; axis++) {
        bounds->low[axis] = bounds->low[axis] < low[axis] ? bounds->low[axis] : low[axis];
        bounds->high[axis] = bounds->high[axis] > high[axis] ? bounds->high[axis] : high[axis];
    }
}

static Bounds bounds_of_cluster(const SkMeshSample* sample, const TreeNode* node) {
    const float far = __builtin_inff();
    Bounds bounds = {{far, far, far}, {-far, -far, -far}};
    for (int32_t i = node->first; i < node->first + node->count; i++) {
        for (int k = 0; k < 3; k++) {
            const float* point = sample->points + 3 * (size_t)sample->mesh->triangles[i].points[k];
            enclose(&bounds, point, point);
        }
    }
    return bounds;
}

SkStatus sk_create_mesh_sample(SkMeshSample* memory, size_t size, const SkDeformingMesh* mesh,
                               const float* points, int32_t point_count) {
    if (!is_aligned(memory, 8) || !sk_is_deforming_mesh(mesh) || !is_aligned(points, 4)) {
        return SK_BAD_POINTER;
    }
    if (size < sk_mesh_sample_size(mesh) || point_count != mesh->point_count) {
        return SK_BAD_SIZE;
    }
    uint64_t hash = 0;
    if (!check_points(points, point_count, &hash)) {
        return SK_BAD_NUMBER;
    }
    *memory = (SkMeshSample){SAMPLE_MARK, hash, mesh, points};
    for (int32_t i = mesh->node_count - 1; i >= 0; i--) {
        const TreeNode* node = &mesh->nodes[i];
        if (node->is_cluster) {
            memory->bounds[node->bounds] = bounds_of_cluster(memory, node);
        } else if (node->bounds >= 0) {
            Bounds second = memory->bounds[mesh->nodes[node->second].bounds];
            memory->bounds[node->bounds] = memory->bounds[node->bounds + 1];
            enclose(&memory->bounds[node->bounds], second.low, second.high);
        }
    }
    return SK_OK;
}

SkStatus sk_check_mesh_pose(const SkDeformingMesh* mesh, const SkMeshPose* pose) {
    for (int k = 0; k < 4; k++) {
        const SkMeshSample* sample = pose->samples[k];
        if (!is_aligned(sample, 8) || sample->mark != SAMPLE_MARK || sample->mesh != mesh) {
            return SK_BAD_POINTER;
        }
    }
    if (!(pose->share >= 0 && pose->share <= 2)) {
        return SK_BAD_NUMBER;
    }
    return sk_check_numbers(pose->transforms, 4, sizeof(SkTransform), false);
}
