// SPDX-License-Identifier: MIT
// This file interpolates the points and the boxes of a deforming mesh, as a step asks for them.
#include "deforming.h"

static Vec3 transformed(const SkTransform* transform, Vec3 point) {
    Axes axes = {transform->x, transform->y, transform->z};
    return add(out_of_axes(&axes, point), transform->origin);
}

// Return the half sides of the box around a transformed box.
static Vec3 transformed_half(const SkTransform* transform, Vec3 half) {
    Axes axes = {absolute_each(transform->x), absolute_each(transform->y),
                 absolute_each(transform->z)};
    return out_of_axes(&axes, half);
}

static bool is_same_sample(const SkMeshPose* a, int in_a, const SkMeshPose* b, int in_b) {
    const SkTransform* first = &a->transforms[in_a];
    const SkTransform* second = &b->transforms[in_b];
    return a->samples[in_a]->hash == b->samples[in_b]->hash && same_vector(first->x, second->x) &&
           same_vector(first->y, second->y) && same_vector(first->z, second->z) &&
           same_vector(first->origin, second->origin);
}

// Tell whether a pose is exactly its second sample.
static bool is_at_sample(const SkMeshPose* pose) {
    bool is_even =
        pose->is_straight || is_same_sample(pose, 0, pose, 1) || is_same_sample(pose, 2, pose, 3);
    return pose->share == 0 || (is_even && is_same_sample(pose, 1, pose, 2));
}

void sk_clear_surface(const Surface* surface) {
    for (int32_t i = 0; surface->mesh && i < surface->mesh->point_count; i++) {
        surface->points[i].step = 0;
    }
    for (int32_t i = 0; surface->mesh && i < surface->mesh->node_count; i++) {
        surface->boxes[i].step = surface->boxes[i].opened_step = 0;
    }
}

bool sk_move_surface(Surface* surface, const SkMeshPose* before, const SkMeshPose* now) {
    const SkTransform* transform = &now->transforms[1];
    surface->before = before;
    surface->now = now;
    surface->step++;
    surface->is_mirrored = dot(cross(transform->x, transform->y), transform->z) < 0;
    return !(is_at_sample(before) && is_at_sample(now) && is_same_sample(before, 1, now, 1));
}

static Vec3 sampled_point(const SkMeshPose* pose, int sample, int32_t point) {
    return transformed(&pose->transforms[sample],
                       vector_of(pose->samples[sample]->points + 3 * (size_t)point));
}

// A point follows a parabola. Its curvature is a blend of those at the span's two ends that favors
// the smaller, just as for bones, so that skin keeps up with the cloth that hangs on it.
static Vec3 posed_point(const SkMeshPose* pose, int32_t point) {
    Vec3 start = sampled_point(pose, 1, point);
    if (pose->share == 0) {
        return start;
    }
    Vec3 end = sampled_point(pose, 2, point);
    Vec3 change = sub(end, start);
    if (!pose->is_straight) {
        Vec3 early = sub(change, sub(start, sampled_point(pose, 0, point)));
        Vec3 late = sub(sub(sampled_point(pose, 3, point), end), change);
        double share = dot(early, early) / (dot(early, early) + dot(late, late) + TINY);
        change = add_scaled(change, lerp(early, late, share), (pose->share - 1) / 2);
    }
    return add_scaled(start, change, pose->share);
}

typedef struct Box {
    Vec3 low, high;
} Box;

static Box joined(Box a, Box b) { return (Box){min_each(a.low, b.low), max_each(a.high, b.high)}; }

// Return the box around every weighted sum of one point from each of three boxes.
static Box weighted_box(const Vec3* centers, const Vec3* halves, Vec3 weights) {
    Vec3 center = out_of_axes(&(Axes){centers[0], centers[1], centers[2]}, weights);
    Vec3 half = out_of_axes(&(Axes){halves[0], halves[1], halves[2]}, absolute_each(weights));
    return (Box){sub(center, half), add(center, half)};
}

// Each point lies between the parabolas through its first three and its last three samples.
static Box posed_box(const SkMeshPose* pose, int32_t index) {
    Vec3 centers[4];
    Vec3 halves[4];
    for (int k = 0; k < 4; k++) {
        const Bounds* bounds = &pose->samples[k]->bounds[index];
        Vec3 half = scale(sub(vector_of(bounds->high), vector_of(bounds->low)), 0.5);
        centers[k] = transformed(&pose->transforms[k], add(vector_of(bounds->low), half));
        halves[k] = transformed_half(&pose->transforms[k], half);
    }
    double t = pose->share;
    double bend = pose->is_straight ? 0 : t * (t - 1) / 2;
    return joined(weighted_box(centers, halves, (Vec3){bend, 1 - t - 2 * bend, t + bend}),
                  weighted_box(centers + 1, halves + 1, (Vec3){1 - t + bend, t - 2 * bend, bend}));
}

static void set_box(Surface* surface, int32_t node, Box before, Box now) {
    SurfaceBox* box = &surface->boxes[node];
    Vec3 center = lerp(before.low, before.high, 0.5);
    Vec3 half = sub(before.high, center);
    box->center = (Moving){center, sub(lerp(now.low, now.high, 0.5), center)};
    box->half = (Moving){half, sub(scale(sub(now.high, now.low), 0.5), half)};
    box->step = surface->step;
}

void sk_update_box(Surface* surface, int32_t node) {
    int32_t index = surface->mesh->nodes[node].bounds;
    set_box(surface, node, posed_box(surface->before, index), posed_box(surface->now, index));
}

static Box box_at(const SurfaceBox* box, double time) {
    Vec3 center = at_time(&box->center, time);
    Vec3 half = at_time(&box->half, time);
    return (Box){sub(center, half), add(center, half)};
}

// Work out the points of a leaf, and set the boxes around them at the start and the end of the
// step.
static void pose_leaf(Surface* surface, const TreeNode* leaf, Box* boxes) {
    boxes[0] = boxes[1] = (Box){{FAR, FAR, FAR}, {-FAR, -FAR, -FAR}};
    for (int32_t i = leaf->first; i < leaf->first + leaf->count; i++) {
        for (int k = 0; k < 3; k++) {
            int32_t index = surface->mesh->triangles[i].points[k];
            SurfacePoint* point = &surface->points[index];
            if (point->step != surface->step) {
                Vec3 start = posed_point(surface->before, index);
                Vec3 move = sub(posed_point(surface->now, index), start);
                *point = (SurfacePoint){{start, move}, surface->step, 0};
            }
            Vec3 end = add(point->path.start, point->path.move);
            boxes[0] = joined(boxes[0], (Box){point->path.start, point->path.start});
            boxes[1] = joined(boxes[1], (Box){end, end});
        }
    }
}

// The cluster keeps its own looser box, so that no search depends on which came before it.
void sk_open_cluster(Surface* surface, int32_t node) {
    const TreeNode* nodes = surface->mesh->nodes;
    int32_t last = node;
    while (nodes[last].second > 0) {
        last = nodes[last].second;
    }
    for (int32_t i = last; i >= node; i--) {
        Box boxes[2];
        if (nodes[i].second == 0) {
            pose_leaf(surface, &nodes[i], boxes);
        }
        for (int time = 0; time < 2 && nodes[i].second > 0; time++) {
            boxes[time] = joined(box_at(&surface->boxes[i + 1], time),
                                 box_at(&surface->boxes[nodes[i].second], time));
        }
        if (i > node) {
            set_box(surface, i, boxes[0], boxes[1]);
        }
    }
    surface->boxes[node].opened_step = surface->step;
}

Moving sk_path_of_spot(const Surface* surface, int32_t triangle, Vec3 spot, double time) {
    Triangle now = triangle_at(surface, triangle, time);
    Vec3 move = ZERO;
    double total = 0;
    for (int k = 0; k < 3; k++) {
        // A corner's weight is the area across from it. In a triangle with no area all are equal.
        Vec3 a = sub(now.corners[(k + 1) % 3], spot);
        Vec3 b = sub(now.corners[(k + 2) % 3], spot);
        double weight = norm(cross(a, b)) + TINY;
        move = add_scaled(move, corner_of(surface, triangle, k)->move, weight);
        total += weight;
    }
    move = scale(move, 1 / total);
    return (Moving){add_scaled(spot, move, -time), move};
}
