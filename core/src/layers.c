// SPDX-License-Identifier: MIT
// This file makes the rows that keep layers of cloth and hair apart, and that make them rub.
//
// A touch keeps two pieces on the sides that they came from. A limb can still force one through the
// other, since these rows are softer than a collider's. It is then drawn back to the side that it
// has in the rest pose. If it has none, the two let go of each other until their springs part them.
#include "layers.h"

// A touch is kept from this share of each bone's length away. Seeking takes longer steps.
#define LAYER_MARGIN 0.1
#define SEEKING_MARGIN 0.4

// A touch is this share as stiff as a link. Any more would slow the solve, and layers that move
// together would then hold each other back.
#define SOFTNESS 0.5

// On a chain that is well over this many meters in a collider, touches keep this share of their
// strength.
#define SINKING 1e-3
#define SUNK_STRENGTH 0.1

// Layers that are in each other part at this many m/s.
#define PARTING_SPEED 1.0

// Pieces count as crossed for this many seconds after they last were.
#define CROSSED_TIME 0.1

// What has gone around a sheet's edge, and has lain on its wrong side for this many seconds, is
// drawn through it.
#define STRAYING_TIME 0.25

// These are cosines of a touch with the proper side. Within the first of 0, it is on neither side.
// Below minus the second, it can be turned around to draw a layer back.
#define SIDEWAYS 0.3
#define STRAIGHT_BACK 0.7

// Return a place on a piece as a site whose weights add up to `sign`.
static Site site_at(const Island* island, int32_t spring, Place place, double sign) {
    int32_t far = far_spring(island, spring);
    if (far == spring || place.across == 0 || place.across == 1) {
        return (Site){{place.across == 1 ? far : spring, -1}, {sign, 0}, place.down};
    }
    return (Site){{spring, far}, {sign * (1 - place.across), sign * place.across}, place.down};
}

static double mean_setting(const Island* island, int32_t a, int32_t b, SkSetting setting) {
    return (island->states[a].settings[setting] + island->states[b].settings[setting]) / 2;
}

// Roots cannot move, and a touch right beside two of them would have no lever. Return from 0 to 1
// how free a site is.
static double freedom_of(const Island* island, const Site* site) {
    return island->springs[site->springs[0]].parent >= 0 ? 1 : clamp(4 * site->share - 1, 0, 1);
}

// Keep a touch for friction if it is the closest that the nearest tip of a site has.
static void offer_rub(const Island* island, const Site* site, const Site* other, Vec3 normal,
                      double closeness) {
    int k = absolute(site->weights[1]) > absolute(site->weights[0]);
    Piece* piece = &island->work->pieces[site->springs[k]];
    double weight = closeness * absolute(site->weights[k]) * site->share;
    if (weight > piece->rub_weight) {
        piece->rub_weight = weight;
        piece->rubbing = *site;
        piece->rubbed = *other;
        piece->rub_normal = normal;
    }
}

static Piece* root_piece(const Island* island, int32_t spring) {
    return &island->work->pieces[island->springs[spring].root];
}

static void add_touch(const Island* island, const Approach* approach) {
    Workspace* work = island->work;
    const int32_t* springs = approach->springs;
    Site a = site_at(island, springs[0], approach->places[0], 1);
    Site b = site_at(island, springs[1], approach->places[1], -1);
    double part = approach->part * greater(freedom_of(island, &a), freedom_of(island, &b));
    double thickness = sk_thickness(island, springs, approach->places);
    double gap = approach->now - thickness;
    double gap_before = approach->before - thickness;
    // When rows run short, those that are left go to what already touches.
    int32_t spare = work->layer_row_stop - work->row_count;
    if (!(part > 0) || spare <= (gap > 0 ? LAYER_ROWS_PER_SPRING / 2 * island->count : 0)) {
        return;
    }
    // As on a collider, what is already in comes out at a bounded speed and force.
    const Coefficients* of_a = &island->states[springs[0]].coefficients;
    const Coefficients* of_b = &island->states[springs[1]].coefficients;
    double stiffness = SOFTNESS * lesser(of_a->link_firmness, of_b->link_firmness);
    double depth = greater(-gap_before, 0);
    double recovered = lesser(depth, PARTING_SPEED * seconds_of(island));
    Row* row = sk_add_row_between(island, a, b, approach->normal, gap + depth - recovered);
    if (!row) {
        return;
    }
    row->closing = stiffness * part;
    row->last_gap = lesser(gap_before, row->gap);
    row->curvature = 1 / work->bodies[springs[0]].mount.length;
    row->is_contact = true;
    row->recovery = recovered;
    root_piece(island, a.springs[0])->push += row->closing * recovered;
    root_piece(island, b.springs[0])->push += row->closing * recovered;
    // Backward Euler stops a hit dead by itself, so cloth that does not bounce needs no more.
    double bounce = mean_setting(island, springs[0], springs[1], SK_BOUNCE);
    if (work->mode == PLAYING && (bounce > 0 || !island->is_cloth)) {
        sk_note_hit(island, row, 0, gap_before + depth, bounce);
    }
    if (work->mode != SEEKING && gap_before < RUBBING_GAP && approach->before > 0) {
        double closeness = lesser(1 - gap_before / RUBBING_GAP, 1) * part;
        offer_rub(island, &a, &b, approach->normal, closeness);
    }
}

// Tell whether the animation, without its springs, has a touch on the proper side.
static bool is_animated_properly(const Island* island, const Approach* approach) {
    Patch patches[2];
    for (int k = 0; k < 4; k++) {
        int32_t spring = approach->springs[k / 2];
        const Body* body = &island->work->bodies[k % 2 ? far_spring(island, spring) : spring];
        Vec3 head = add_scaled(body->target, y_axis(body->animated), -body->mount.length);
        *(k % 2 ? &patches[k / 2].b : &patches[k / 2].a) = (Segment){head, body->target};
    }
    Vec3 way = way_between(&patches[0], &patches[1], approach->places);
    return dot(way, approach->normal) < 0;
}

static void touch(const Island* island, Approach* approach) {
    int32_t a = approach->springs[0];
    int32_t b = approach->springs[1];
    ContactState* of_a = &island->contacts[a];
    ContactState* of_b = &island->contacts[b];
    Vec3 side = sk_proper_side(island, a, b);
    bool has_side = !same_vector(side, ZERO);
    if (!has_side && of_a->loose_time > 0 && of_b->loose_time > 0) {
        return;
    }
    double cosine = dot(approach->normal, side);
    bool is_returning = has_side && (of_a->returning_time > 0 || of_b->returning_time > 0);
    if (is_returning && cosine > 0) {
        // The edges around the place where it passes through would hold it there.
        approach->part *= clamp(cosine / SIDEWAYS - 1, 0, 1);
    } else if (is_returning) {
        approach->part *= clamp((-cosine - STRAIGHT_BACK) / 0.2, 0, 1);
        approach->normal = scale(approach->normal, -1);
        approach->now = -approach->now;
        approach->before = -approach->before;
    } else if (cosine < -SIDEWAYS &&
               approach->before <
                   sk_thickness(island, approach->springs, approach->places) + RUBBING_GAP &&
               is_animated_properly(island, approach)) {
        of_a->is_astray = of_b->is_astray = true;
    }
    add_touch(island, approach);
}

static void collide_pieces(const Island* island, int32_t a, int32_t b) {
    if (sk_are_crossed(island, a, b)) {
        bool has_side = !same_vector(sk_proper_side(island, a, b), ZERO);
        const int32_t springs[4] = {a, far_spring(island, a), b, far_spring(island, b)};
        for (int k = 0; k < 4; k++) {
            ContactState* contact = &island->contacts[springs[k]];
            *(has_side ? &contact->returning_time : &contact->loose_time) = CROSSED_TIME;
        }
    }
    sk_visit_approaches(island, a, b, touch);
}

// Note how deep each chain was in a collider, from the rows that are there so far.
static void note_sinking(const Island* island) {
    for (int32_t r = 0; r < island->work->row_count; r++) {
        const Row* row = &island->work->rows[r];
        for (int k = 0; k < row->end_count && row->is_contact; k++) {
            Piece* root = root_piece(island, row->ends[k]);
            root->sunk = greater(root->sunk, -row->last_gap);
        }
    }
}

// All of a chain's touches together push as hard as a collider does on a trapped spring. They give
// way once either chain sinks into a collider, so that the body wins.
static void limit_push(const Island* island, Row* row) {
    const int32_t springs[2] = {row->site.springs[0], row->other.springs[0]};
    double share = 0;
    double sunk = 0;
    for (int k = 0; k < 2; k++) {
        const Piece* root = root_piece(island, springs[k]);
        double strength = island->states[springs[k]].coefficients.lasting_strength;
        share = greater(share, strength / (root->push + TINY));
        sunk = greater(sunk, root->sunk);
    }
    share = lesser(share * mix(SUNK_STRENGTH, 1, 1 / (1 + square(sunk / SINKING))), 1);
    Workspace* work = island->work;
    if (share == 1 || row->recovery == 0) {
        return;
    }
    // That share of the row goes on pushing. The rest only keeps the layers from going deeper.
    if (work->row_count < work->layer_row_stop) {
        Row* pushing = &work->rows[work->row_count++];
        *pushing = *row;
        pushing->closing *= share;
        pushing->is_hit = false;
        row->closing -= pushing->closing;
        share = 0;
    }
    row->value = row->gap += row->recovery * (1 - share);
}

// Return how far a piece's touch has slid since the last step.
static Vec3 slip_of(const Island* island, const Piece* piece) {
    return add(sk_site_move(island, &piece->rubbing), sk_site_move(island, &piece->rubbed));
}

// Unlike a collider, the other layer is dragged along, so the rows join the two.
static void add_friction(const Island* island, int32_t spring) {
    const Piece* piece = &island->work->pieces[spring];
    Vec3 gain;
    Vec3 velocity = add(sk_site_velocity(island, &piece->rubbing, &gain),
                        sk_site_velocity(island, &piece->rubbed, &gain));
    double friction = mean_setting(island, spring, piece->rubbed.springs[0], SK_FRICTION);
    double last_slip = norm(reject(velocity, piece->rub_normal)) * island->step;
    Grip grip = sk_grip(island, spring, friction, piece->rub_weight, last_slip);
    Vec3 gap = add_scaled(slip_of(island, piece), island->contacts[spring].layer_shear,
                          grip.sticking_share);
    Vec3 tangent = perpendicular(piece->rub_normal);
    for (int k = 0; k < 2 && friction > 0; k++) {
        Row* row =
            sk_add_row_between(island, piece->rubbing, piece->rubbed, tangent, dot(gap, tangent));
        if (row) {
            row->closing = row->opening = grip.stiffness;
        }
        tangent = cross(piece->rub_normal, tangent);
    }
}

void sk_add_layers(const Island* island) {
    Workspace* work = island->work;
    work->layer_row_stop = work->row_count + (LAYER_ROWS_PER_SPRING - 2) * island->count;
    sk_place_pieces(island, work->mode == SEEKING ? SEEKING_MARGIN : LAYER_MARGIN);
    note_sinking(island);
    int32_t first = work->row_count;
    sk_visit_pairs(island, collide_pieces);
    for (int32_t r = first, stop = work->row_count; r < stop; r++) {
        limit_push(island, &work->rows[r]);
    }
    for (int32_t i = 0; i < island->count; i++) {
        if (work->pieces[i].rub_weight > 0) {
            add_friction(island, i);
        }
    }
}

void sk_update_layer_shear(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        const Piece* piece = &island->work->pieces[i];
        Vec3* shear = &island->contacts[i].layer_shear;
        *shear = piece->rub_weight > 0
                     ? sk_sheared(*shear, slip_of(island, piece), piece->rub_normal)
                     : ZERO;
    }
}

void sk_update_crossings(const Island* island) {
    double seconds = seconds_of(island);
    for (int32_t i = 0; i < island->count; i++) {
        ContactState* contact = &island->contacts[i];
        contact->astray_time =
            greater(contact->astray_time + (contact->is_astray ? seconds : -seconds / 4), 0);
        // Nobody sees the start, so there is nothing to wait for.
        if (contact->is_astray &&
            (contact->astray_time > STRAYING_TIME || island->work->mode != PLAYING)) {
            contact->returning_time = CROSSED_TIME;
            contact->astray_time = 0;
        }
        contact->is_astray = false;
        contact->returning_time = greater(contact->returning_time - seconds, 0);
        contact->loose_time = greater(contact->loose_time - seconds, 0);
        // All that hangs below a crossing is on the wrong side too. It is not let loose, or one
        // crossing would bring down a whole heap of cloth.
        if (island->springs[i].parent >= 0) {
            const ContactState* above = &island->contacts[island->springs[i].parent];
            contact->returning_time = greater(contact->returning_time, above->returning_time);
        }
    }
}
