// SPDX-License-Identifier: MIT
// This file makes the contacts of tips, bones, links and panels with a deforming mesh.
//
// A piece of cloth is measured where the substep begins, when it is still on the right side, and
// each touch is followed with the skin that it is on. So nothing passes through, however fast. A
// piece that is already in the mesh is pushed out at a few places, by their signed distances.
#include "stages.h"
#include "surface_search.h"

// A piece that slides far is measured again further on, up to this many times in all.
enum { ADVANCES = 3 };

// It slides far if that is more than this share of its radius, and this many meters.
#define FAR_SLIDE 0.5
#define LEAST_SLIDE 2e-3

// Meters that are kept from the surface even with no radius, as a sheet has no inside to push with.
#define LEAST_RADIUS 5e-4

typedef struct SurfacePiece {
    PieceKind kind;
    int32_t a, b;      // Its springs. They are the same for a tip or a bone.
    PanelState* panel; // Or null.
} SurfacePiece;

static Patch patch_of(PieceKind kind, Segment a, Segment b) {
    if (kind == TIP || kind == LINK) {
        a.start = a.end;
        b.start = b.end;
    }
    return (Patch){a, b};
}

static double radius_of(const Island* island, int32_t spring) {
    return island->states[spring].settings[SK_COLLISION_RADIUS];
}

// Find how deep a spring's root is, which only the springs that touch need to know.
static void measure_root(const Island* island, const Obstacle* obstacle, int32_t spring) {
    int32_t root = island->springs[spring].root;
    Probe* own = &island->work->probes[spring];
    Probe* top = &island->work->probes[root];
    if (top->use != obstacle->use) {
        top = own;
        root = spring;
    }
    if (!top->is_placed) {
        double radius = radius_of(island, root);
        double reach = radius + island->work->bodies[root].mount.length;
        Foot foot =
            sk_measure_surface(obstacle->surface, obstacle->time_now, top->root, top->root, reach);
        top->root_depth = radius - foot.distance;
        top->is_placed = true;
    }
    if (own != top) {
        own->root_depth = top->root_depth + radius_of(island, spring) - radius_of(island, root);
    }
}

static void add_touch(const Island* island, const Obstacle* obstacle, SurfacePiece piece,
                      const SurfaceTouch* touch) {
    double part = piece.a == piece.b ? 1 : inner_part(touch->across);
    part *= piece.kind == BONE || piece.kind == PANEL ? inner_part(touch->down) : 1;
    if (!(part > 0)) {
        return;
    }
    measure_root(island, obstacle, piece.a);
    measure_root(island, obstacle, piece.b);
    Site site = {{piece.a, piece.b}, {1 - touch->across, touch->across}, touch->down};
    if (piece.a == piece.b) {
        site = (Site){{piece.a, -1}, {1, 0}, touch->down};
    }
    double skin = greater(LEAST_RADIUS - radius_of(island, piece.a), 0);
    Segment path = {at_time(&touch->spot, obstacle->time_before),
                    at_time(&touch->spot, obstacle->time_now)};
    sk_touch_moving_spot(island, obstacle, site, path,
                         (Nearest){0, touch->distances[1] - skin, touch->normal}, part);
}

// Push a place on a piece out of the solid that it is in, or keep it off one that it is near.
static void push_out(const Island* island, const Obstacle* obstacle, SurfacePiece piece,
                     const SurfaceSearch* search, double across, double down) {
    Foot foot = sk_measure_surface(obstacle->surface, search->times[0],
                                   point_at(&search->patches[0], across, down),
                                   island->work->probes[piece.a].root, search->reach);
    if (foot.is_solid) {
        SurfaceTouch touch = sk_surface_touch(search, across, down, foot.spot, foot.normal);
        add_touch(island, obstacle, piece, &touch);
    }
}

// A piece is about deepest in a limb in the middle of the places where it crosses the skin.
static void push_piece_out(const Island* island, const Obstacle* obstacle, SurfacePiece piece,
                           const SurfaceSearch* search) {
    bool has_length = piece.kind == BONE || piece.kind == PANEL;
    double middle = has_length ? 0.5 : 1;
    double across = 0.5;
    double down = middle;
    for (int round = 0; round < 3 && search->crossing_count > 1; round++) {
        approach(&search->patches[0], scale(search->crossings, 1.0 / search->crossing_count),
                 &across, &down);
    }
    across = piece.a == piece.b ? 0.5 : across;
    down = has_length ? down : 1;
    push_out(island, obstacle, piece, search, across, down);
    if (absolute(across - 0.5) + absolute(down - middle) > HANDOVER) {
        push_out(island, obstacle, piece, search, 0.5, middle);
    }
}

// Return the share of a search's time that the piece can safely go on for. Return 0 if it slides so
// little in that time that the touches hold as they are.
static double next_advance(const SurfaceSearch* search) {
    double share = 1;
    double slide = 0;
    for (int i = 0; i < search->touch_count; i++) {
        const SurfaceTouch* touch = &search->touches[i];
        double closing = touch->distances[0] - touch->distances[1];
        double room = touch->distances[0] - lesser(touch->distances[0], search->radius) / 2;
        share = closing * share > room ? room / closing : share;
        if (least_distance(touch) < search->reach) {
            Vec3 move = sub(point_at(&search->patches[1], touch->across, touch->down),
                            point_at(&search->patches[0], touch->across, touch->down));
            move = add_scaled(move, touch->spot.move, search->times[0] - search->times[1]);
            slide = greater(slide, norm(reject(move, touch->normal)));
        }
    }
    return slide * share > greater(FAR_SLIDE * search->radius, LEAST_SLIDE) ? share : 0;
}

// Follow a piece by conservative advancement, so that a near miss is not taken for a hit.
static void advance(SurfaceSearch* search) {
    for (int round = 1; round < ADVANCES; round++) {
        double share = next_advance(search);
        if (!(share > 0)) {
            return;
        }
        SurfaceSearch later = *search;
        later.times[0] = mix(search->times[0], search->times[1], share);
        later.patches[0] = patch_between(&search->patches[0], &search->patches[1], share);
        sk_search_surface(&later);
        if (later.crossing_count > 0) {
            return;
        }
        *search = later;
    }
}

static void collide_piece(const Island* island, const Obstacle* obstacle, SurfacePiece piece) {
    const Probe* a = &island->work->probes[piece.a];
    const Probe* b = &island->work->probes[piece.b];
    if (a->use != obstacle->use || b->use != obstacle->use) {
        return;
    }
    double radius = greater(radius_of(island, piece.a), LEAST_RADIUS);
    SurfaceSearch search = {
        .surface = obstacle->surface,
        .kind = piece.kind,
        .times = {obstacle->time_before, obstacle->time_now},
        .patches = {patch_of(piece.kind, a->before, b->before),
                    patch_of(piece.kind, a->now, b->now)},
        .radius = radius,
        .reach = radius + MARGIN * island->work->bodies[piece.a].mount.length,
    };
    bool is_inside = a->clearance < 0 || b->clearance < 0;
    if (!is_inside || piece.kind != TIP) {
        sk_search_surface(&search);
    }
    if (piece.panel) {
        sk_note_limb(&search, a, piece.panel);
    }
    if (is_inside || search.crossing_count > 0) {
        push_piece_out(island, obstacle, piece, &search);
        return;
    }
    advance(&search);
    for (int i = 0; i < search.touch_count; i++) {
        const SurfaceTouch* touch = &search.touches[i];
        if (least_distance(touch) < search.reach) {
            add_touch(island, obstacle, piece, touch);
        }
    }
}

void sk_collide_surface(const Island* island, const Obstacle* obstacle) {
    for (int32_t k = 0; k < obstacle->spring_count; k++) {
        int32_t spring = obstacle->springs[k];
        Probe* probe = sk_place_probe(island, obstacle, spring);
        probe->use = obstacle->use;
        probe->is_placed = false;
        probe->clearance = sk_measure_surface(obstacle->surface, obstacle->time_before,
                                              probe->before.end, probe->root, 0)
                               .distance;
    }
    for (int32_t k = 0; k < obstacle->spring_count; k++) {
        int32_t spring = obstacle->springs[k];
        const Spring* own = &island->springs[spring];
        collide_piece(island, obstacle, (SurfacePiece){TIP, spring, spring, NULL});
        collide_piece(island, obstacle, (SurfacePiece){BONE, spring, spring, NULL});
        if (own->beside >= 0) {
            collide_piece(island, obstacle,
                          (SurfacePiece){PANEL, spring, own->beside, &obstacle->panels[k]});
        }
        if (own->beside >= 0 && !own->is_linked_beside) {
            collide_piece(island, obstacle, (SurfacePiece){LINK, spring, own->beside, NULL});
        }
    }
    for (int32_t k = 0; k < island->link_count; k++) {
        collide_piece(island, obstacle,
                      (SurfacePiece){LINK, island->links[k].a, island->links[k].b, NULL});
    }
}
