// SPDX-License-Identifier: MIT
// This file finds where a collider touches the inside of a panel, the cloth between two bones.
//
// A panel is the bilinear patch between the bones. Its edges are tested as segments, so what is
// left to touch it is a collider's corners: the ends of a capsule, or the points of a box or a
// mesh.
#include "patches.h"
#include "stages.h"

// A panel keeps this many touches on a box or a mesh.
enum { MAX_CORNERS = 4 };

// Find the spot that is nearest to a point, by turns along each way. Return false if it is on an
// edge.
static bool project(const Patch* patch, Vec3 point, Spot* spot) {
    double across = 0.5;
    double down = 0.5;
    for (int round = 0; round < 3; round++) {
        approach(patch, point, &across, &down);
        if ((across == 0 || across == 1) && (down == 0 || down == 1)) {
            return false;
        }
    }
    *spot = spot_at(patch, across, down);
    return inner_part(across) * inner_part(down) > 0;
}

typedef struct PanelTest {
    Patch now, before;
    Vec3 radii;   // Of the ellipsoid around each corner, or zero.
    double reach; // m from the panel within which a touch is kept.
    Vec3 center;
    double bound; // m from the center, beyond which a corner cannot touch.
} PanelTest;

typedef struct CornerTouch {
    Vec3 corner;
    Spot spot;
    Nearest nearest;
} CornerTouch;

// A corner stays on the side of the panel where it began the step, however fast it moves.
static bool measure_corner(const PanelTest* test, Vec3 corner, CornerTouch* touch) {
    // Most corners are far from the sphere around the panel.
    if (distance(corner, test->center) > test->bound) {
        return false;
    }
    Spot* spot = &touch->spot;
    if (!project(&test->now, corner, spot)) {
        return false;
    }
    Spot before = spot_at(&test->before, spot->across, spot->down);
    Vec3 normal = normal_at(spot);
    Vec3 normal_before = normal_at(&before);
    bool was_behind = dot(sub(before.point, corner), normal_before) > 0;
    bool is_behind = dot(sub(spot->point, corner), normal) > 0;
    // A crumpled panel can turn over without passing through anything.
    bool is_steady = dot(normal, normal_before) > 0.5;
    normal = (is_steady ? was_behind : is_behind) ? normal : scale(normal, -1);
    Vec3 away = sub(spot->point, corner);
    double radius = norm(mul_each(test->radii, normal));
    touch->corner = corner;
    touch->nearest = (Nearest){0, dot(away, normal) - radius, normal};
    // On a twisted or skewed panel the spot is not exact, and its normal misses the corner.
    double height = dot(away, normal);
    if (height > 0 && radius > 0) {
        touch->nearest = measure_point(&(Shape){SK_CAPSULE, NULL, test->radii, 0}, away, ZERO);
    } else if (height > 1e-3 * test->reach) {
        touch->nearest = (Nearest){0, norm(away), unit(away)};
    } else if (norm(reject(away, normal)) > absolute(height) + 0.1 * test->reach) {
        return false;
    }
    return touch->nearest.distance < test->reach && dot(normal, normal) > 0.5;
}

static int touch_capsule(const PanelTest* test, const Shape* shape, CornerTouch* touches) {
    int count = measure_corner(test, (Vec3){0, 0, shape->half_length}, &touches[0]);
    if (shape->half_length > 0) {
        count += measure_corner(test, (Vec3){0, 0, -shape->half_length}, &touches[count]);
    }
    return count;
}

// Keep the nearest corners, each once. Return their new number.
static int keep_nearest(CornerTouch* touches, int count, const CornerTouch* touch) {
    int farthest = 0;
    for (int k = 0; k < count; k++) {
        if (same_vector(touches[k].corner, touch->corner)) {
            return count;
        }
        farthest = touches[k].nearest.distance > touches[farthest].nearest.distance ? k : farthest;
    }
    if (count < MAX_CORNERS) {
        touches[count] = *touch;
        return count + 1;
    }
    if (touch->nearest.distance < touches[farthest].nearest.distance) {
        touches[farthest] = *touch;
    }
    return count;
}

static int touch_corners(const PanelTest* test, const Shape* shape, CornerTouch* touches) {
    const Patch* now = &test->now;
    Vec3 low = min_each(min_each(now->a.start, now->a.end), min_each(now->b.start, now->b.end));
    Vec3 high = max_each(max_each(now->a.start, now->a.end), max_each(now->b.start, now->b.end));
    TriangleQuery query;
    Triangle triangle;
    int count = 0;
    sk_begin_query(&query, shape, low, high);
    while (sk_next_triangle(&query, test->reach, &triangle)) {
        for (int k = 0; k < 3; k++) {
            CornerTouch touch;
            if (measure_corner(test, triangle.corners[k], &touch)) {
                count = keep_nearest(touches, count, &touch);
            }
        }
    }
    return count;
}

// The corners of a solid would only trap a panel that is inside it.
static bool began_inside(const Shape* shape, const Probe* probe) {
    return measure_point(shape, probe->before.end, probe->root).distance < 0;
}

void sk_collide_panel(const Island* island, const Obstacle* obstacle, int32_t spring) {
    int32_t beside = island->springs[spring].beside;
    const Probe* a = sk_probe(island, obstacle, spring);
    const Probe* b = sk_probe(island, obstacle, beside);
    const Shape* shape = &obstacle->shape;
    double reach =
        island->states[spring].settings[SK_COLLISION_RADIUS] +
        MARGIN * island->work->bodies[spring].mount.length +
        greater(distance(a->now.end, a->before.end), distance(b->now.end, b->before.end));
    PanelTest test = {{a->now, b->now}, {a->before, b->before}, ZERO, reach, ZERO, 0};
    test.center = spot_at(&test.now, 0.5, 0.5).point;
    const Vec3 ends[] = {a->now.start, a->now.end, b->now.start, b->now.end};
    for (int k = 0; k < 4; k++) {
        test.bound = greater(test.bound, dot(sub(ends[k], test.center), sub(ends[k], test.center)));
    }
    test.bound = square_root(test.bound) + reach;
    CornerTouch touches[MAX_CORNERS];
    int count = 0;
    if (shape->kind == SK_CAPSULE) {
        test.radii = shape->size;
        test.bound += largest(shape->size);
        count = touch_capsule(&test, shape, touches);
    } else if (!began_inside(shape, a) && !began_inside(shape, b)) {
        count = touch_corners(&test, shape, touches);
    }
    for (int k = 0; k < count; k++) {
        const Spot* spot = &touches[k].spot;
        Site site = {{spring, beside}, {1 - spot->across, spot->across}, spot->down};
        double part = inner_part(spot->across) * inner_part(spot->down);
        sk_touch_obstacle(island, obstacle, site, spot->point, touches[k].nearest, part);
    }
}
