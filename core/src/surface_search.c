// SPDX-License-Identifier: MIT
// This file searches a deforming mesh for the places that are nearest to a piece of cloth.
//
// Each touch has a plane that separates the piece from the surface there. What stays behind that
// plane cannot touch the piece first, and is not looked at. So a search of a dense mesh visits few
// triangles, and still finds a second limb on the piece's other side.
#include "surface_search.h"

// A bone or a panel can rest on two bumps. So its touches hide only what is this many meters
// behind.
#define BUMP_HEIGHT 2e-3

// The distance of a touch may be too great by this share of its gap.
#define ROUGHNESS 0.2

// Touches that are nearer than this share of a piece count as being at one place on it.
#define SAME_PLACE 0.25

// A surface may turn by about this many radians in a substep, and what was hidden stays so.
#define LARGEST_TURN 0.2

// This holds what is measured of a piece once for a search. Pairs are of the search's two times.
typedef struct Extent {
    Vec3 centers[2], halves[2];
    Vec3 normals[2];                  // Of a panel.
    double levels[2], thicknesses[2]; // m of its middle along that, and from there to its corners.
} Extent;

static Extent extent_of(const SurfaceSearch* search) {
    Extent extent = {0};
    for (int k = 0; k < 2; k++) {
        Segment a = search->patches[k].a;
        Segment b = search->patches[k].b;
        Vec3 low = min_each(min_each(a.start, a.end), min_each(b.start, b.end));
        Vec3 high = max_each(max_each(a.start, a.end), max_each(b.start, b.end));
        extent.centers[k] = lerp(low, high, 0.5);
        extent.halves[k] = sub(high, extent.centers[k]);
        if (search->kind == PANEL) {
            Spot middle = spot_at(&search->patches[k], 0.5, 0.5);
            extent.normals[k] = normal_at(&middle);
            extent.levels[k] = dot(middle.point, extent.normals[k]);
            extent.thicknesses[k] = absolute(dot(a.start, extent.normals[k]) - extent.levels[k]);
        }
    }
    return extent;
}

// Return how far behind a touch's plane something must be, to be left out of the search. The depth
// is negative for a touch that is far off, since it does not matter that another is a little
// nearer.
static double hiding_depth(const SurfaceSearch* search, const SurfaceTouch* touch) {
    double least = least_distance(touch);
    double bump = search->kind == TIP ? 0 : BUMP_HEIGHT;
    double gap = greater(least - search->radius, 0);
    return lesser(bump - ROUGHNESS * gap, greater(search->reach - least, -least / 2));
}

// This is a box at one of a search's times.
typedef struct Box {
    Vec3 center, half;
} Box;

static Box box_at(const SurfaceBox* box, double time) {
    return (Box){at_time(&box->center, time), at_time(&box->half, time)};
}

static bool is_behind(const SurfaceTouch* touch, int time, Box box) {
    double top = dot(box.center, touch->normal) + dot(box.half, absolute_each(touch->normal));
    return top + touch->hiding_depth < touch->levels[time];
}

// Return by how much a box is above a panel, or with a negative sign below it.
static double height_over_panel(const Extent* extent, int time, Box box) {
    Vec3 normal = extent->normals[time];
    double height = dot(box.center, normal) - extent->levels[time];
    double width = dot(box.half, absolute_each(normal)) + extent->thicknesses[time];
    return height - clamp(height, -width, width);
}

// Tell whether a box stays out of reach along the axes, on the same sides at both times.
static bool stays_apart(const Extent* extent, Box start, Box end, double reach) {
    Vec3 first = sub(start.center, extent->centers[0]);
    Vec3 second = sub(end.center, extent->centers[1]);
    Vec3 first_width = add(start.half, extent->halves[0]);
    Vec3 second_width = add(end.half, extent->halves[1]);
    Vec3 above = min_each(sub(first, first_width), sub(second, second_width));
    Vec3 below = max_each(add(first, first_width), add(second, second_width));
    Vec3 apart = max_each(max_each(above, scale(below, -1)), ZERO);
    return !(dot(apart, apart) <= square(reach));
}

// A box is left out only if the same reason holds at both times, and so all the way between them.
static bool may_touch_box(const SurfaceSearch* search, const Extent* extent,
                          const SurfaceBox* box) {
    // Once the piece is known to cross the surface, only further crossings are of use.
    bool is_crossed = search->crossing_count > 0;
    double reach = is_crossed ? 0 : search->reach;
    Box start = box_at(box, search->times[0]);
    Vec3 away = absolute_each(sub(start.center, extent->centers[0]));
    Vec3 apart = max_each(sub(away, add(start.half, extent->halves[0])), ZERO);
    if (!(dot(apart, apart) <= square(reach)) &&
        (is_crossed || stays_apart(extent, start, box_at(box, search->times[1]), reach))) {
        return false;
    }
    for (int i = 0; i < search->touch_count; i++) {
        if (is_behind(&search->touches[i], 0, start) &&
            is_behind(&search->touches[i], 1, box_at(box, search->times[1]))) {
            return false;
        }
    }
    double height = search->kind == PANEL ? height_over_panel(extent, 0, start) : 0;
    if (absolute(height) <= reach) {
        return true;
    }
    double later = height_over_panel(extent, 1, box_at(box, search->times[1]));
    return !is_crossed && (height > 0 ? later : -later) <= reach;
}

// Tell whether some points of a triangle, which is `now` at the first time, stay behind one plane.
static bool are_hidden(const SurfaceSearch* search, const Triangle* now, int32_t index, int first,
                       int stop) {
    for (int i = 0; i < search->touch_count; i++) {
        const SurfaceTouch* touch = &search->touches[i];
        double top = -FAR;
        for (int k = first; k < stop; k++) {
            top = greater(top, dot(now->corners[k], touch->normal));
        }
        if (!(top + touch->hiding_depth < touch->levels[0])) {
            continue;
        }
        top = -FAR;
        for (int k = first; k < stop; k++) {
            Vec3 end = at_time(corner_of(search->surface, index, k), search->times[1]);
            top = greater(top, dot(end, touch->normal));
        }
        if (top + touch->hiding_depth < touch->levels[1]) {
            return true;
        }
    }
    return false;
}

SurfaceTouch sk_surface_touch(const SurfaceSearch* search, double across, double down, Moving spot,
                              Vec3 normal) {
    SurfaceTouch touch = {.across = across, .down = down, .spot = spot, .normal = normal};
    for (int k = 0; k < 2; k++) {
        touch.levels[k] = dot(at_time(&spot, search->times[k]), normal);
        touch.distances[k] =
            dot(point_at(&search->patches[k], across, down), normal) - touch.levels[k];
    }
    touch.hiding_depth = hiding_depth(search, &touch);
    return touch;
}

// Tell whether a touch adds nothing to another, as a neighboring triangle of flat ground does.
static bool is_hidden(const SurfaceSearch* search, const SurfaceTouch* touch,
                      const SurfaceTouch* by) {
    if (absolute(touch->across - by->across) + absolute(touch->down - by->down) > SAME_PLACE &&
        dot(touch->normal, by->normal) > 0.9) {
        return false;
    }
    Vec3 start = at_time(&touch->spot, search->times[0]);
    Vec3 end = at_time(&touch->spot, search->times[1]);
    double height = dot(start, by->normal) - by->levels[0];
    double turned = LARGEST_TURN * distance(start, at_time(&by->spot, search->times[0]));
    return height < 1e-3 * touch->distances[0] &&
           dot(end, by->normal) - by->levels[1] <= turned + 1e-9;
}

// Keep the nearest touches that do not hide each other.
static void offer(SurfaceSearch* search, double across, double down, Moving spot) {
    Vec3 away = sub(point_at(&search->patches[0], across, down), at_time(&spot, search->times[0]));
    if (!(dot(away, away) > 1e-18)) {
        return;
    }
    SurfaceTouch touch = sk_surface_touch(search, across, down, spot, unit(away));
    SurfaceTouch* touches = search->touches;
    for (int i = 0; i < search->touch_count; i++) {
        if (touches[i].distances[0] <= touch.distances[0] &&
            is_hidden(search, &touch, &touches[i])) {
            return;
        }
    }
    int count = 0;
    int farthest = 0;
    for (int i = 0; i < search->touch_count; i++) {
        if (touches[i].distances[0] <= touch.distances[0] ||
            !is_hidden(search, &touches[i], &touch)) {
            touches[count] = touches[i];
            farthest =
                touches[count].distances[0] > touches[farthest].distances[0] ? count : farthest;
            count++;
        }
    }
    if (count < MAX_SURFACE_TOUCHES) {
        touches[count++] = touch;
    } else if (touch.distances[0] < touches[farthest].distances[0]) {
        touches[farthest] = touch;
    }
    search->touch_count = count;
}

// Note a crossing if a segment passes through a triangle, and tell whether it does.
static bool crosses(SurfaceSearch* search, Segment segment, const Triangle* triangle) {
    if (!sk_pierces(segment, triangle)) {
        return false;
    }
    const Vec3* corners = triangle->corners;
    Vec3 normal = cross(sub(corners[1], corners[0]), sub(corners[2], corners[0]));
    double share =
        dot(sub(corners[0], segment.start), normal) / dot(sub(segment.end, segment.start), normal);
    search->crossings = add(search->crossings, point_on(segment, clamp(share, 0, 1)));
    search->crossing_count++;
    search->crossed_cluster = search->cluster;
    return true;
}

// Tell whether a point is over the inside of a triangle, and not beside it.
static bool is_over(const Triangle* triangle, Vec3 point) {
    const Vec3* corners = triangle->corners;
    Vec3 normal = cross(sub(corners[1], corners[0]), sub(corners[2], corners[0]));
    for (int k = 0; k < 3; k++) {
        Vec3 edge = sub(corners[(k + 1) % 3], corners[k]);
        if (!(dot(cross(edge, sub(point, corners[k])), normal) > 0)) {
            return false;
        }
    }
    return true;
}

// A segment that is clear of a triangle is nearest to it at one of its own ends, or at an edge.
static void test_segment(SurfaceSearch* search, const Triangle* triangle, int32_t index) {
    const Patch* patch = &search->patches[0];
    Segment segment = {patch->a.start, patch->b.end};
    if (crosses(search, segment, triangle) || search->crossing_count > 0) {
        return;
    }
    double best = 0;
    double least = FAR;
    Vec3 nearest = ZERO;
    for (int k = 0; k < 5; k++) {
        double share = k - 3;
        Vec3 spot;
        if (k < 3) {
            Segment edge = {triangle->corners[k], triangle->corners[(k + 1) % 3]};
            double on_edge = 0;
            share = sk_nearest_between(segment, edge, &on_edge);
            spot = point_on(edge, on_edge);
        } else if (is_over(triangle, point_on(segment, share))) {
            spot = sk_nearest_on_triangle(triangle, point_on(segment, share));
        } else {
            continue;
        }
        Vec3 away = sub(point_on(segment, share), spot);
        if (dot(away, away) < least) {
            least = dot(away, away);
            best = share;
            nearest = spot;
        }
    }
    Moving spot = sk_path_of_spot(search->surface, index, nearest, search->times[0]);
    offer(search, search->kind == LINK ? best : 0, search->kind == BONE ? best : 1, spot);
}

// A panel's edges are searched as segments, so only a triangle's corners are left to touch it.
static void test_panel(SurfaceSearch* search, const Extent* extent, const Triangle* triangle,
                       int32_t index) {
    const Patch* patch = &search->patches[0];
    const Vec3* corners = triangle->corners;
    double heights[3];
    for (int k = 0; k < 3; k++) {
        heights[k] = dot(corners[k], extent->normals[0]) - extent->levels[0];
    }
    for (int k = 0; k < 3; k++) {
        int next = (k + 1) % 3;
        if (lesser(heights[k], heights[next]) > extent->thicknesses[0] ||
            greater(heights[k], heights[next]) < -extent->thicknesses[0]) {
            continue;
        }
        for (int side = 0; side < 4; side++) {
            Triangle quarter = quarter_of(patch, side);
            crosses(search, (Segment){corners[k], corners[next]}, &quarter);
        }
    }
    for (int k = 0; k < 3 && search->crossing_count == 0; k++) {
        Surface* surface = search->surface;
        SurfacePoint* point = &surface->points[surface->mesh->triangles[index].points[k]];
        bool is_new = point->search != surface->search;
        point->search = surface->search;
        if (is_new && !are_hidden(search, triangle, index, k, k + 1)) {
            double across = 0.5;
            double down = 0.5;
            for (int round = 0; round < 3; round++) {
                approach(patch, corners[k], &across, &down);
            }
            offer(search, across, down, point->path);
        }
    }
}

static void test_triangle(SurfaceSearch* search, const Extent* extent, int32_t index) {
    const Surface* surface = search->surface;
    Triangle triangle = triangle_at(surface, index, search->times[0]);
    if (are_hidden(search, &triangle, index, 0, 3)) {
        return;
    }
    if (search->kind == TIP) {
        Vec3 spot = sk_nearest_on_triangle(&triangle, search->patches[0].a.end);
        offer(search, 0, 1, sk_path_of_spot(surface, index, spot, search->times[0]));
    } else if (search->kind == PANEL) {
        test_panel(search, extent, &triangle, index);
    } else {
        test_segment(search, &triangle, index);
    }
}

void sk_search_surface(SurfaceSearch* search) {
    Surface* surface = search->surface;
    Extent extent = extent_of(search);
    search->touch_count = search->crossing_count = 0;
    search->crossings = ZERO;
    surface->search++;
    Walk walk;
    walk.depth = 1;
    walk.stack[0] = 0;
    while (walk.depth > 0) {
        int32_t node = walk.stack[--walk.depth];
        search->cluster = surface->mesh->nodes[node].is_cluster ? node : search->cluster;
        if (may_touch_box(search, &extent, box_of(surface, node)) &&
            enter_node(surface, &walk, node, extent.centers[0], search->times[0])) {
            const TreeNode* leaf = &surface->mesh->nodes[node];
            for (int32_t i = leaf->first; i < leaf->first + leaf->count; i++) {
                test_triangle(search, &extent, i);
            }
        }
    }
}
