// SPDX-License-Identifier: MIT
// This file finds where the pieces of layers come near each other, however fast they move.
//
// Sweep and prune finds the pairs of pieces. In each pair, corners are measured against faces and
// edges against edges. A bone that is in no sheet is its own face.
#include "layers.h"

// Meters. Springs with no radius still need some room to tell their sides apart.
#define LEAST_RADIUS 1e-3

// Two features that pass each other are looked at this many times in a step, at most.
#define SWEEPS 8

// The line between two features at the guess is trusted if, a step ago, they were apart along it
// by this share of their thickness.
#define TRUSTED 0.7

// Neighbors in a sheet can meet only once the cosine between their normals is below this.
#define FOLDED (-0.3)

static void widen(Piece* piece, Segment bone) {
    piece->low = min_each(piece->low, min_each(bone.start, bone.end));
    piece->high = max_each(piece->high, max_each(bone.start, bone.end));
}

static Vec3 cross_of(const Patch* patch) {
    return cross(sub(patch->b.end, patch->a.start), sub(patch->b.start, patch->a.end));
}

static void place_piece(const Island* island, int32_t spring, double margin, Vec3 shift) {
    const Body* a = &island->work->bodies[spring];
    const ContactState* last = &island->contacts[spring];
    Piece* piece = &island->work->pieces[spring];
    piece->now.a = (Segment){a->head, a->tip};
    piece->before.a = (Segment){add(last->head, shift), add(last->tip, shift)};
    double radius = greater(island->states[spring].settings[SK_COLLISION_RADIUS], LEAST_RADIUS);
    for (int kind = 0; kind < 2; kind++) {
        for (int end = 0; end < 2; end++) {
            piece->radii[kind][end] = lesser(island->layers[spring].radii[kind][end], radius);
        }
    }
    // What is on its way back through a sheet may be a whole bone deep in it.
    piece->reach =
        radius + a->mount.length * (last->returning_time > 0 ? greater(margin, 0.5) : margin);
    piece->is_misplaced = false;
    piece->push = piece->sunk = piece->rub_weight = 0;
}

static void span_panel(const Island* island, int32_t spring) {
    Piece* piece = &island->work->pieces[spring];
    const Piece* far = &island->work->pieces[far_spring(island, spring)];
    piece->now.b = far->now.a;
    piece->before.b = far->before.a;
    piece->low = piece->high = piece->now.a.end;
    widen(piece, piece->now.a);
    widen(piece, piece->now.b);
    widen(piece, piece->before.a);
    widen(piece, piece->before.b);
    double reach = greater(piece->reach, far->reach);
    piece->low = sub(piece->low, (Vec3){reach, reach, reach});
    piece->high = add(piece->high, (Vec3){reach, reach, reach});
    piece->normal = ZERO;
    if (island->layouts[spring].has_panel) {
        piece->normal =
            scale(unit(cross_of(&piece->now)), island->layouts[spring].is_reversed ? -1 : 1);
    }
}

void sk_place_pieces(const Island* island, double margin) {
    // Only the moves against each other matter, and a running character's would widen all bounds.
    Vec3 shift = ZERO;
    for (int32_t i = 0; i < island->count; i++) {
        Vec3 move = sub(island->work->bodies[i].tip, island->contacts[i].tip);
        shift = add_scaled(shift, move, 1.0 / island->count);
    }
    for (int32_t i = 0; i < island->count; i++) {
        place_piece(island, i, margin, shift);
    }
    for (int32_t i = 0; i < island->count; i++) {
        span_panel(island, i);
    }
    for (int32_t i = 0; i < island->count; i++) {
        if (island->layouts[i].panel >= 0) {
            island->work->pieces[i].normal = island->work->pieces[island->layouts[i].panel].normal;
        }
    }
}

static bool are_joined(const Island* island, int32_t a, int32_t b) {
    int32_t above_a = island->springs[a].parent;
    int32_t above_b = island->springs[b].parent;
    return a == b || above_a == b || above_b == a || (above_a == above_b && above_a >= 0);
}

static bool share_a_corner(const Island* island, int32_t a, int32_t b) {
    int32_t far_a = far_spring(island, a);
    int32_t far_b = far_spring(island, b);
    return are_joined(island, a, b) || are_joined(island, far_a, b) ||
           are_joined(island, a, far_b) || are_joined(island, far_a, far_b);
}

double sk_thickness(const Island* island, const int32_t* springs, const Place* places) {
    int kind = radius_kind(island, springs[0], springs[1]);
    double sum = 0;
    for (int k = 0; k < 2; k++) {
        const double* a = island->work->pieces[springs[k]].radii[kind];
        const double* b = island->work->pieces[far_spring(island, springs[k])].radii[kind];
        sum +=
            mix(mix(a[0], a[1], places[k].down), mix(b[0], b[1], places[k].down), places[k].across);
    }
    // Neighbors thicken as they fold. If they were suddenly deep in each other, they would chatter.
    if (kind == AMONG_PEERS && share_a_corner(island, springs[0], springs[1])) {
        const Piece* pieces = island->work->pieces;
        double cosine = dot(pieces[springs[0]].normal, pieces[springs[1]].normal);
        sum *= clamp((FOLDED - cosine) / (1 + FOLDED), TINY, 1);
    }
    return sum;
}

// Tell whether a spring's tip is a corner of a piece.
static bool has_corner(const Island* island, int32_t piece, int32_t spring) {
    int32_t far = far_spring(island, piece);
    return spring == far || spring == island->springs[piece].parent ||
           spring == island->springs[far].parent;
}

static double lowest_along(const Patch* patch, Vec3 axis) {
    return lesser(lesser(dot(patch->a.start, axis), dot(patch->a.end, axis)),
                  lesser(dot(patch->b.start, axis), dot(patch->b.end, axis)));
}

// Return by how much patch a is beyond patch b along an axis.
static double gap_along(const Patch* a, const Patch* b, Vec3 axis) {
    return lowest_along(a, axis) + lowest_along(b, scale(axis, -1));
}

// Return the meters by which two pieces are apart at least, all through the step.
static double least_gap(const Piece* a, const Piece* b, double enough) {
    Vec3 between = sub(center_of(&a->now), center_of(&b->now));
    const Vec3 axes[3] = {unit(between), a->normal, b->normal};
    double gap = 0;
    for (int k = 0; k < 3 && gap < enough; k++) {
        Vec3 axis = scale(axes[k], dot(axes[k], between) < 0 ? -1 : 1);
        double now = gap_along(&a->now, &b->now, axis);
        if (now > gap) {
            gap = greater(gap, lesser(now, gap_along(&a->before, &b->before, axis)));
        }
    }
    return gap;
}

static double reach_between(const Island* island, int32_t a, int32_t b) {
    const Piece* pieces = island->work->pieces;
    return greater(pieces[a].reach, pieces[far_spring(island, a)].reach) +
           greater(pieces[b].reach, pieces[far_spring(island, b)].reach);
}

static bool may_touch(const Island* island, int32_t a, int32_t b) {
    const Piece* of_a = &island->work->pieces[a];
    const Piece* of_b = &island->work->pieces[b];
    if (largest(max_each(sub(of_a->low, of_b->high), sub(of_b->low, of_a->high))) > 0 ||
        island->springs[a].group != island->springs[b].group) {
        return false;
    }
    if (share_a_corner(island, a, b)) {
        return dot(of_a->normal, of_b->normal) < FOLDED;
    }
    double reach = reach_between(island, a, b);
    return least_gap(of_a, of_b, reach) < reach;
}

void sk_visit_pairs(const Island* island, void (*visit)(const Island*, int32_t a, int32_t b)) {
    const Piece* pieces = island->work->pieces;
    Vec3 low = pieces[0].low;
    Vec3 high = low;
    for (int32_t i = 0; i < island->count; i++) {
        low = min_each(low, pieces[i].low);
        high = max_each(high, pieces[i].low);
    }
    Vec3 axis = largest_axis(sub(high, low));
    SortKey* keys = island->work->keys;
    int32_t count = 0;
    for (int32_t i = 0; i < island->count; i++) {
        if (island->layouts[i].collides) {
            keys[count++] = (SortKey){dot(pieces[i].low, axis), i};
        }
    }
    sk_sort_keys(keys, count);
    for (int32_t i = 0; i < count; i++) {
        int32_t a = keys[i].index;
        double end = dot(pieces[a].high, axis);
        for (int32_t j = i + 1; j < count && keys[j].key <= end; j++) {
            int32_t b = keys[j].index;
            if (may_touch(island, a, b)) {
                visit(island, a < b ? a : b, a < b ? b : a);
            }
        }
    }
}

// Return the last of a piece's edges in the order of `Feature`. Its first is the bone.
static Feature last_edge(const Layout* layout) {
    if (!layout->has_panel) {
        return BONE;
    }
    return layout->is_top ? UPPER_EDGE : LOWER_EDGE;
}

static bool passes_through(const Island* island, int32_t a, int32_t b) {
    const Piece* pieces = island->work->pieces;
    for (Feature edge = BONE; edge <= last_edge(&island->layouts[a]); edge++) {
        if (island->layouts[b].has_panel &&
            sk_edge_pierces(&pieces[a].before, edge, &pieces[b].before)) {
            return true;
        }
    }
    return false;
}

bool sk_are_crossed(const Island* island, int32_t a, int32_t b) {
    const Piece* pieces = island->work->pieces;
    return (island->layouts[a].has_panel || island->layouts[b].has_panel) &&
           !share_a_corner(island, a, b) && !(least_gap(&pieces[a], &pieces[b], TINY) > 0) &&
           (passes_through(island, a, b) || passes_through(island, b, a));
}

// Follow two features through the step by conservative advancement. If they run into each other,
// measure them along the line on which they first met, so that what has gone through is sent back.
static bool sweep(const Island* island, const Feature* features, double travel,
                  Approach* approach) {
    const Piece* a = &island->work->pieces[approach->springs[0]];
    const Piece* b = &island->work->pieces[approach->springs[1]];
    double time = 0;
    for (int round = 0; round < SWEEPS && time < 1; round++) {
        Patch of_a = patch_between(&a->before, &a->now, time);
        Patch of_b = patch_between(&b->before, &b->now, time);
        Vec3 way = sk_nearest_places(&of_a, &of_b, features, approach->places);
        double gap = norm(way) - sk_thickness(island, approach->springs, approach->places);
        if (gap < travel / SWEEPS) {
            approach->normal = unit(way);
            approach->now = dot(way_between(&a->now, &b->now, approach->places), approach->normal);
            approach->before =
                dot(way_between(&a->before, &b->before, approach->places), approach->normal);
            return true;
        }
        time += gap / travel;
    }
    return false;
}

// Return how far a place is along an edge, or 1/2 on any other feature.
static double share_along(Feature feature, Place place) {
    if (feature == BONE) {
        return place.down;
    }
    return feature == LOWER_EDGE || feature == UPPER_EDGE ? place.across : 0.5;
}

static void approach_features(const Island* island, const int32_t* springs, const Feature* features,
                              double reach, void (*visit)(const Island*, Approach*)) {
    const Piece* a = &island->work->pieces[springs[0]];
    const Piece* b = &island->work->pieces[springs[1]];
    Approach approach;
    approach.springs[0] = springs[0];
    approach.springs[1] = springs[1];
    Vec3 way = sk_nearest_places(&a->now, &b->now, features, approach.places);
    Vec3 before = way_between(&a->before, &b->before, approach.places);
    approach.now = norm(way);
    approach.normal = scale(way, 1 / (approach.now + TINY));
    approach.before = dot(before, approach.normal);
    if (approach.before > reach && approach.now > reach) {
        return;
    }
    double room = lesser(sk_thickness(island, springs, approach.places), norm(before));
    if (approach.before < TRUSTED * room) {
        if (!sweep(island, features, 1.5 * distance(way, before), &approach)) {
            return;
        }
    } else if (approach.now > reach) {
        return;
    }
    approach.part = inner_part(share_along(features[0], approach.places[0])) *
                    inner_part(share_along(features[1], approach.places[1]));
    if (approach.part > 0 && dot(approach.normal, approach.normal) > 0.5) {
        visit(island, &approach);
    }
}

void sk_visit_approaches(const Island* island, int32_t a, int32_t b,
                         void (*visit)(const Island*, Approach*)) {
    const Layout* layouts = island->layouts;
    double reach = reach_between(island, a, b);
    const int32_t orders[2][2] = {{a, b}, {b, a}};
    for (int k = 0; k < 2; k++) {
        // The last bone in a row of a sheet is covered by the panel before it.
        const Layout* faced = &layouts[orders[k][1]];
        if (has_corner(island, orders[k][1], orders[k][0])) {
            continue;
        }
        Feature last = layouts[orders[k][0]].is_top && !share_a_corner(island, a, b) ? HEAD : TIP;
        for (Feature corner = TIP; corner <= last && (faced->has_panel || faced->panel < 0);
             corner++) {
            approach_features(island, orders[k], (Feature[]){corner, FACE}, reach, visit);
        }
    }
    for (Feature of_a = BONE; of_a <= last_edge(&layouts[a]); of_a++) {
        for (Feature of_b = BONE; of_b <= last_edge(&layouts[b]); of_b++) {
            approach_features(island, orders[0], (Feature[]){of_a, of_b}, reach, visit);
        }
    }
}
