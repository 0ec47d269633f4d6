// SPDX-License-Identifier: MIT
// This file finds which tips, bones, links and panels are near each collider: the broad phase.
#include "stages.h"

// Meters by which a chain leaves a collider that its root is in, for each meter of its length.
#define CLIMB 0.6

// A root bone may go deeper than its root by this share of its length. A touch right beside the
// root would have no lever, and so an enormous force.
#define ROOT_SLACK 0.1

void sk_place_obstacle(const Island* island, int32_t use, Obstacle* obstacle) {
    const SkSolver* solver = island->solver;
    const Use* own = &island->uses[use];
    const Collider* collider = &solver->colliders[own->collider];
    const ColliderPath* path = &island->work->paths[own->collider];
    obstacle->now = path->frames[island->work->path_now];
    obstacle->before = path->frames[island->work->path_before];
    if (collider->carrier >= 0) {
        obstacle->now = sk_carried_frame(island, collider->carrier, obstacle->now);
        obstacle->before =
            path->has_jumped ? obstacle->now : solver->collider_states[own->collider].carried;
    }
    obstacle->shape =
        (Shape){collider->shape, collider->mesh, obstacle->now.size, obstacle->now.half_length};
    obstacle->surface =
        collider->shape == SK_DEFORMING_MESH ? &island->work->surfaces[own->collider] : NULL;
    obstacle->time_now = island->work->path_now / (double)CLOTH_SUBSTEPS;
    obstacle->time_before = island->work->path_before / (double)CLOTH_SUBSTEPS;
    obstacle->springs = solver->stopped + own->first;
    obstacle->sides = solver->sides + own->first;
    obstacle->panels = obstacle->surface ? solver->panels + own->first : NULL;
    obstacle->spring_count = own->count;
    obstacle->use = use;
    obstacle->yields = false;
}

static Vec3 root_in(const Island* island, const Obstacle* obstacle, int32_t spring) {
    return into_frame(&obstacle->now, island->work->bodies[island->springs[spring].root].head);
}

Probe* sk_place_probe(const Island* island, const Obstacle* obstacle, int32_t spring) {
    Probe* probe = &island->work->probes[spring];
    const Body* body = &island->work->bodies[spring];
    const ContactState* last = &island->contacts[spring];
    probe->now =
        (Segment){into_frame(&obstacle->now, body->head), into_frame(&obstacle->now, body->tip)};
    probe->before = (Segment){into_frame(&obstacle->before, last->head),
                              into_frame(&obstacle->before, last->tip)};
    probe->root = root_in(island, obstacle, spring);
    return probe;
}

const Probe* sk_probe(const Island* island, const Obstacle* obstacle, int32_t spring) {
    Probe* probe = &island->work->probes[spring];
    if (probe->is_placed) {
        return probe;
    }
    sk_place_probe(island, obstacle, spring);
    probe->is_placed = true;
    probe->root_depth = island->states[spring].settings[SK_COLLISION_RADIUS] -
                        measure_point(&obstacle->shape, probe->root, probe->root).distance;
    return probe;
}

// Return the meters by which a spring must be less deep than its root. `share` is along its bone.
static double climb_at(const Proportions* proportions, double share) {
    double from_root = proportions->from_root - (share < 1) * proportions->length;
    return from_root > 0 ? CLIMB * from_root : -ROOT_SLACK * proportions->length;
}

// Return the distance of the line between two roots, which need not be exact beyond `reach`.
static double measure_roots(const Obstacle* obstacle, Segment roots, double reach) {
    if (!obstacle->surface) {
        return measure_segment(&obstacle->shape, roots, roots.start).distance;
    }
    Vec3 middle = point_on(roots, 0.5);
    return sk_measure_surface(obstacle->surface, obstacle->time_now, middle, roots.start, reach)
        .distance;
}

// Return the gap at a site, given how far its middle line is from the surface. Cloth cannot move
// its roots, nor the line between two of them. If those are in the collider, it climbs out along
// its length. Between two chains it may go as deep as either, so as to agree with both their tips.
static double gap_at(const Island* island, const Obstacle* obstacle, const Site* site,
                     double distance_to_surface) {
    int32_t a = site->springs[0];
    int32_t b = site->springs[site->springs[1] >= 0];
    const Probe* probes = island->work->probes;
    const SpringState* states = island->states;
    double radius =
        lesser(states[a].settings[SK_COLLISION_RADIUS], states[b].settings[SK_COLLISION_RADIUS]);
    double climb = lesser(climb_at(&states[a].proportions, site->share),
                          climb_at(&states[b].proportions, site->share));
    double depth = greater(probes[a].root_depth, probes[b].root_depth);
    Segment roots = {probes[a].root, probes[b].root};
    if (a != b && depth + distance(roots.start, roots.end) / 2 > climb) {
        depth = greater(depth, radius - measure_roots(obstacle, roots, radius - climb));
    }
    return distance_to_surface - radius + greater(depth - climb, 0);
}

// Cloth on its way back through a limb is not stopped by the limb's far side.
static bool blocks_escape(const Island* island, const Site* site, Vec3 normal) {
    for (int k = 0; k < 2 && site->springs[k] >= 0; k++) {
        const ContactState* contact = &island->contacts[site->springs[k]];
        if (contact->escape_time > 0 && dot(normal, contact->escape) < 0.3) {
            return true;
        }
    }
    return false;
}

void sk_touch_moving_spot(const Island* island, const Obstacle* obstacle, Site site, Segment path,
                          Nearest nearest, double part) {
    Vec3 normal = out_of_axes(&obstacle->now.axes, nearest.normal);
    if (obstacle->yields && blocks_escape(island, &site, normal)) {
        return;
    }
    // A bone that meets a surface end on has to fall one way or another.
    const Body* body = &island->work->bodies[site.springs[0]];
    if (absolute(dot(normal, body->direction)) > 0.999999) {
        normal = unit(add_scaled(normal, x_axis(body->rotation), 0.01));
    }
    Vec3 move =
        sub(out_of_frame(&obstacle->now, path.end), out_of_frame(&obstacle->before, path.start));
    sk_add_contact(island, &(Touch){site, normal, gap_at(island, obstacle, &site, nearest.distance),
                                    move, part});
}

void sk_touch_obstacle(const Island* island, const Obstacle* obstacle, Site site, Vec3 point,
                       Nearest nearest, double part) {
    Vec3 spot = add_scaled(point, nearest.normal, -nearest.distance);
    sk_touch_moving_spot(island, obstacle, site, (Segment){spot, spot}, nearest, part);
}

// Return how far a point has moved in the obstacle's frame, and set `now` to where it is.
static double travel_of(const Obstacle* obstacle, Vec3 point, Vec3 before, Vec3* now) {
    *now = into_frame(&obstacle->now, point);
    return distance(*now, into_frame(&obstacle->before, before));
}

// Find by how much each bone, with all that it may reach in this step, is clear of the obstacle.
static void measure_clearances(const Island* island, const Obstacle* obstacle) {
    for (int32_t k = 0; k < obstacle->spring_count; k++) {
        int32_t spring = obstacle->springs[k];
        const Body* body = &island->work->bodies[spring];
        const ContactState* last = &island->contacts[spring];
        Vec3 middle;
        double travel = travel_of(obstacle, lerp(body->head, body->tip, 0.5),
                                  lerp(last->head, last->tip, 0.5), &middle);
        Vec3 root = obstacle->shape.kind == SK_MESH ? root_in(island, obstacle, spring) : ZERO;
        double reach = body->mount.length * (body->joint.extent / 2 + MARGIN) + 2 * travel +
                       island->states[spring].settings[SK_COLLISION_RADIUS];
        Probe* probe = &island->work->probes[spring];
        probe->use = obstacle->use;
        probe->is_placed = false;
        probe->clearance = measure_point(&obstacle->shape, middle, root).distance - reach;
    }
}

// Tell whether the obstacle stops both of two springs, and may touch what lies between them.
static bool may_touch_between(const Island* island, const Obstacle* obstacle, int32_t a,
                              int32_t b) {
    const Probe* probes = island->work->probes;
    if (probes[a].use != obstacle->use || probes[b].use != obstacle->use) {
        return false;
    }
    const Body* bodies = island->work->bodies;
    Vec3 tips = sub(bodies[a].tip, bodies[b].tip);
    Vec3 heads = sub(bodies[a].head, bodies[b].head);
    double clearance = probes[a].clearance + probes[b].clearance;
    return clearance < 0 || square(clearance) < greater(dot(tips, tips), dot(heads, heads));
}

static void collide(const Island* island, const Obstacle* obstacle) {
    measure_clearances(island, obstacle);
    // If both ends of a segment are clear of a plane, or inside a capsule, then all of it is.
    SkShape kind = obstacle->shape.kind;
    bool stops_segments = kind != SK_PLANE && kind != SK_INSIDE_CAPSULE;
    for (int32_t k = 0; k < obstacle->spring_count; k++) {
        int32_t spring = obstacle->springs[k];
        const Spring* own = &island->springs[spring];
        if (island->work->probes[spring].clearance < 0) {
            sk_collide_segment(island, obstacle, spring, -1, false);
            if (stops_segments) {
                sk_collide_segment(island, obstacle, spring, -1, true);
            }
        }
        if (stops_segments && own->beside >= 0 &&
            may_touch_between(island, obstacle, spring, own->beside)) {
            sk_collide_panel(island, obstacle, spring);
            if (!own->is_linked_beside) {
                sk_collide_segment(island, obstacle, spring, own->beside, false);
            }
        }
    }
    for (int32_t k = 0; k < island->link_count && stops_segments; k++) {
        Link link = island->links[k];
        if (may_touch_between(island, obstacle, link.a, link.b)) {
            sk_collide_segment(island, obstacle, link.a, link.b, false);
        }
    }
}

// Return a sphere's radius, and set its center, around all that the island may reach in this step.
static double bound_island(const Island* island, Vec3* center) {
    Vec3 low = island->work->bodies[0].head;
    Vec3 high = low;
    double margin = 0;
    for (int32_t i = 0; i < island->count; i++) {
        const Body* body = &island->work->bodies[i];
        Vec3 before = island->contacts[i].tip;
        low = min_each(min_each(low, before), min_each(body->head, body->tip));
        high = max_each(max_each(high, before), max_each(body->head, body->tip));
        margin = greater(margin, island->states[i].settings[SK_COLLISION_RADIUS] +
                                     MARGIN * body->mount.length);
        island->work->probes[i].use = -1;
    }
    *center = lerp(low, high, 0.5);
    return distance(low, high) / 2 + margin;
}

void sk_add_collisions(const Island* island) {
    if (island->use_count == 0) {
        return;
    }
    Vec3 center;
    double radius = bound_island(island, &center);
    for (int32_t use = 0; use < island->use_count; use++) {
        Obstacle obstacle;
        sk_place_obstacle(island, use, &obstacle);
        if (obstacle.surface) {
            obstacle.yields = sk_yields(island, &obstacle);
            sk_collide_surface(island, &obstacle);
            continue;
        }
        Vec3 local;
        double reach = radius + 1.5 * travel_of(&obstacle, center, center, &local);
        // An open mesh is solid behind its faces, so its distance from the center says too little.
        double apart = obstacle.shape.kind == SK_MESH
                           ? norm(local) - sk_shape_reach(&obstacle.shape)
                           : measure_point(&obstacle.shape, local, ZERO).distance;
        if (apart < reach) {
            obstacle.yields = sk_yields(island, &obstacle);
            collide(island, &obstacle);
        }
    }
}
