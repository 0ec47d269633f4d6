// SPDX-License-Identifier: MIT
// This file finds where a tip, a bone or a link touches a collider. A tip is a segment of no
// length.
#include "stages.h"

// A fast segment is looked at this many times in a step, at most, to find where it first meets.
#define SWEEPS 8

// A segment keeps this many touches on a box or a mesh.
enum { MAX_TOUCHES = 4 };

// Touches that are nearer than this share of a segment count as being at one place on it.
#define SAME_PLACE 0.05

// Follow a segment from `before` to `now` by conservative advancement. If it runs into the shape,
// measure it against the plane on which they first met, so that what has gone through is sent back.
static bool sweep(const Shape* shape, Segment before, Segment now, Vec3 root, double radius,
                  double travel, Nearest* result) {
    double time = 0;
    for (int round = 0; round < SWEEPS && time < 1; round++) {
        Segment then = {lerp(before.start, now.start, time), lerp(before.end, now.end, time)};
        Nearest nearest = measure_segment(shape, then, root);
        double gap = nearest.distance - radius;
        Vec3 to_go = sub(point_on(now, nearest.share), point_on(then, nearest.share));
        double closing = dot(to_go, nearest.normal);
        // It is about to meet, and by more than a slide along a curved surface would explain.
        if (gap < travel / SWEEPS && gap + closing < lesser(gap, 0) - travel / 50) {
            nearest.distance += closing;
            *result = nearest;
            return true;
        }
        time += greater(gap / travel, 1.0 / SWEEPS);
    }
    return false;
}

typedef struct Manifold {
    Segment segment;
    Nearest touches[MAX_TOUCHES];
    int count;
} Manifold;

// Tell whether a touch adds nothing to another, as a neighboring triangle of flat ground does.
static bool is_hidden(Segment segment, Nearest touch, Nearest by) {
    Vec3 spot = add_scaled(point_on(segment, touch.share), touch.normal, -touch.distance);
    Vec3 other = add_scaled(point_on(segment, by.share), by.normal, -by.distance);
    bool is_behind = dot(sub(spot, other), by.normal) < 1e-3 * touch.distance;
    return is_behind &&
           (absolute(touch.share - by.share) < SAME_PLACE || dot(touch.normal, by.normal) < 0.9);
}

// Keep the nearest touches that do not hide each other. The first is the nearest of all.
static void offer(Manifold* manifold, double share, Vec3 spot, double reach) {
    Vec3 away = sub(point_on(manifold->segment, share), spot);
    double apart = norm(away);
    if (!(apart < reach && apart > 1e-9)) {
        return;
    }
    Nearest touch = {share, apart, scale(away, 1 / apart)};
    int place = manifold->count;
    for (int k = 0; k < manifold->count; k++) {
        const Nearest* kept = &manifold->touches[k];
        if (k == 0 || kept->distance <= apart) {
            if (is_hidden(manifold->segment, touch, *kept)) {
                return;
            }
        } else if (is_hidden(manifold->segment, *kept, touch)) {
            manifold->touches[k] = touch;
            return;
        } else if (manifold->count == MAX_TOUCHES &&
                   (place == MAX_TOUCHES || kept->distance > manifold->touches[place].distance)) {
            place = k;
        }
    }
    if (place < MAX_TOUCHES) {
        manifold->touches[place] = touch;
        manifold->count += place == manifold->count;
    }
}

// A tip can rest on several faces, and a bone on several edges. With only the nearest, it would
// rock from one to the other.
static void add_further_touches(const Shape* shape, Manifold* manifold, double reach) {
    Segment segment = manifold->segment;
    bool is_tip = same_vector(segment.start, segment.end);
    TriangleQuery query;
    Triangle triangle;
    sk_begin_query(&query, shape, min_each(segment.start, segment.end),
                   max_each(segment.start, segment.end));
    while (sk_next_triangle(&query, reach, &triangle)) {
        if (is_tip) {
            offer(manifold, 1, sk_nearest_on_triangle(&triangle, segment.end), reach);
        }
        for (int k = 0; k < 3 && !is_tip; k++) {
            Segment edge = {triangle.corners[k], triangle.corners[(k + 1) % 3]};
            double on_edge = 0;
            double share = sk_nearest_between(segment, edge, &on_edge);
            if (share > 0 && share < 1) {
                offer(manifold, share, point_on(edge, on_edge), reach);
            }
        }
    }
}

void sk_collide_segment(const Island* island, const Obstacle* obstacle, int32_t a, int32_t b,
                        bool is_bone) {
    const Probe* first = sk_probe(island, obstacle, a);
    const Probe* second = b < 0 ? first : sk_probe(island, obstacle, b);
    Segment now = is_bone ? first->now : (Segment){first->now.end, second->now.end};
    Segment before = is_bone ? first->before : (Segment){first->before.end, second->before.end};
    const Shape* shape = &obstacle->shape;
    Vec3 start_move = sub(now.start, before.start);
    Vec3 end_move = sub(now.end, before.end);
    double travel = square_root(greater(dot(start_move, start_move), dot(end_move, end_move)));
    double radius = island->states[a].settings[SK_COLLISION_RADIUS];
    double reach = radius + MARGIN * island->work->bodies[a].mount.length + travel / 2;

    Manifold manifold;
    manifold.segment = now;
    manifold.count = 1;
    Nearest* nearest = &manifold.touches[0];
    *nearest = measure_segment(shape, now, first->root);
    bool is_swept = travel > radius / 2 && nearest->distance - radius < travel &&
                    sweep(shape, before, now, first->root, radius, travel, nearest);
    if (!(nearest->distance < reach)) {
        return;
    }
    if (!is_swept && nearest->distance > 0 && (shape->kind == SK_BOX || shape->kind == SK_MESH)) {
        add_further_touches(shape, &manifold, reach);
    }
    for (int k = 0; k < manifold.count; k++) {
        Nearest touch = manifold.touches[k];
        Site site = tip_site(a);
        double part = is_bone || b >= 0 ? inner_part(touch.share) : 1;
        if (is_bone) {
            site.share = touch.share;
        } else if (b >= 0) {
            site = (Site){{a, b}, {1 - touch.share, touch.share}, 1};
        }
        if (part > 0) {
            sk_touch_obstacle(island, obstacle, site, point_on(now, touch.share), touch, part);
        }
    }
}
