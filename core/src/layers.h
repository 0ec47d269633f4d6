// SPDX-License-Identifier: MIT
// These are the types and functions with which cloth and hair collide with each other.
//
// A sheet is a set of panels that join each other. A strand is a run of bones that are in no sheet.
// Either is a layer. Each spring adds one piece to its layer: its bone, and its panel if it has
// one.
#pragma once

#include "patches.h"
#include "stages.h"

// This is a place on a patch. Both go from 0 to 1: from bone a to b, and from the heads to the
// tips.
typedef struct Place {
    double across, down;
} Place;

typedef enum Feature { TIP, HEAD, BONE, LOWER_EDGE, UPPER_EDGE, FACE } Feature;

// This is the nearest approach of a feature of one piece and a feature of another.
typedef struct Approach {
    int32_t springs[2];
    Place places[2];
    Vec3 normal;        // From the second piece to the first.
    double now, before; // m between the two places along the normal, at the guess and a step ago.
    double part;        // As in Touch.
} Approach;

static inline Vec3 way_between(const Patch* a, const Patch* b, const Place* places) {
    return sub(point_at(a, places[0].across, places[0].down),
               point_at(b, places[1].across, places[1].down));
}

// Return the spring on the other side of a piece, which is its own if it has no panel.
static inline int32_t far_spring(const Island* island, int32_t spring) {
    return island->layouts[spring].has_panel ? island->springs[spring].beside : spring;
}

// Return which of LayerState.radii two pieces meet with.
static inline int radius_kind(const Island* island, int32_t a, int32_t b) {
    const Layout* of_a = &island->layouts[a];
    const Layout* of_b = &island->layouts[b];
    bool are_strands = of_a->panel < 0 && of_b->panel < 0;
    return are_strands || of_a->layer == of_b->layer ? AMONG_PEERS : BETWEEN_LAYERS;
}

// This is a spring's piece during one solve. With no panel, its patch has the same bone twice.
struct Piece {
    Patch now, before;  // `before` is shifted by the move that all pieces share.
    Vec3 normal;        // Toward the front of its sheet, or zero in a strand.
    Vec3 low, high;     // The bounds of both patches, widened by `reach`.
    double reach;       // m around it within which a touch is kept.
    double radii[2][2]; // As in LayerState, but no more than the setting.
    bool is_misplaced;  // While the rest pose is measured: it is on the wrong side of a layer.
    double push;        // In a root: N with which all the touches of its chain undo their depths,
    double sunk;        // and m that the chain was in a collider.

    // This is the closest touch that the tip has with another piece, which gets its friction.
    Site rubbing, rubbed;
    Vec3 rub_normal;
    double rub_weight;
};

// Return the meters that two pieces keep between their middles, at a place on each.
double sk_thickness(const Island* island, const int32_t* springs, const Place* places);

// ---- features.c ----

// Set the nearest places of two features, and return the way from the second to the first. They
// are two edges, or a corner and then a face.
Vec3 sk_nearest_places(const Patch* a, const Patch* b, const Feature* features, Place* places);
bool sk_edge_pierces(const Patch* a, Feature edge, const Patch* b);

// ---- pieces.c ----

// Put the pieces where the bodies are. Touches are kept from `margin` times a bone's length away.
void sk_place_pieces(const Island* island, double margin);

// Call a function for each two pieces that are near each other and are no neighbors in a layer.
void sk_visit_pairs(const Island* island, void (*visit)(const Island*, int32_t a, int32_t b));

// Call a function for each approach of two pieces that may be a touch within this step.
void sk_visit_approaches(const Island* island, int32_t a, int32_t b,
                         void (*visit)(const Island*, Approach*));

// Tell whether one of two pieces passed through the other at the last step.
bool sk_are_crossed(const Island* island, int32_t a, int32_t b);

// ---- layer_order.c ----

// Return the way from piece b on which piece a belongs, of length up to 1, or zero if it has none.
Vec3 sk_proper_side(const Island* island, int32_t a, int32_t b);
