// SPDX-License-Identifier: MIT
// This file tells when a limb of a deforming mesh passes through a panel, for untangle.c.
//
// In the rest pose, the side of each panel that the mesh is nearest on is its inner side. A limb is
// any part of the mesh that was on that side. A hand that pushes in from outside is none.
#include "stages.h"
#include "surface_search.h"

// Tell whether the mesh is solid a little way from a point on a panel, on both of its sides.
static bool passes_through(const SurfaceSearch* search, Vec3 point, Vec3 root) {
    Spot middle = spot_at(&search->patches[0], 0.5, 0.5);
    for (int side = -1; side <= 1; side += 2) {
        Vec3 beside = add_scaled(point, normal_at(&middle), side * search->reach / 2);
        if (!(sk_measure_surface(search->surface, search->times[0], beside, root, 0).distance <
              0)) {
            return false;
        }
    }
    return true;
}

void sk_learn_surface_sides(const Island* island, const Obstacle* obstacle) {
    Surface* surface = obstacle->surface;
    for (int32_t node = 0; node < surface->mesh->node_count && island->is_cloth; node++) {
        const TreeNode* own = &surface->mesh->nodes[node];
        if (own->is_cluster) {
            surface->rest_centers[own->bounds] = at_time(&box_of(surface, node)->center, 1);
        }
    }
    for (int32_t k = 0; k < obstacle->spring_count; k++) {
        int32_t spring = obstacle->springs[k];
        int32_t beside = island->springs[spring].beside;
        obstacle->sides[k] = 0;
        obstacle->panels[k] = (PanelState){0};
        if (beside < 0 || !island->is_cloth) {
            continue;
        }
        const Probe* probe = sk_place_probe(island, obstacle, spring);
        Patch patch = {probe->now, sk_place_probe(island, obstacle, beside)->now};
        Spot middle = spot_at(&patch, 0.5, 0.5);
        Foot foot = sk_measure_surface(surface, 1, middle.point, probe->root, FAR);
        // A panel that is in the mesh even at rest has no inner side.
        if (foot.distance > 0) {
            obstacle->sides[k] = dot(foot.normal, normal_at(&middle)) < 0 ? 1 : -1;
            obstacle->panels[k].rest_center = middle.point;
            obstacle->panels[k].inward = scale(normal_at(&middle), obstacle->sides[k]);
        }
    }
}

void sk_note_limb(const SurfaceSearch* search, const Probe* probe, PanelState* panel) {
    panel->is_pierced = false;
    if (search->crossing_count == 0) {
        return;
    }
    const Surface* surface = search->surface;
    Vec3 at_rest = surface->rest_centers[surface->mesh->nodes[search->crossed_cluster].bounds];
    Vec3 middle = scale(search->crossings, 1.0 / search->crossing_count);
    panel->is_pierced = dot(sub(at_rest, panel->rest_center), panel->inward) > 0 &&
                        passes_through(search, middle, probe->root);
    Vec3 limb_move = scale(surface->boxes[search->crossed_cluster].center.move,
                           search->times[1] - search->times[0]);
    panel->limb_travel = distance(limb_move, sub(probe->now.start, probe->before.start));
}
