// SPDX-License-Identifier: MIT
// This is the search for the places where a piece of cloth may touch a deforming mesh.
#pragma once

#include "patches.h"
#include "solver.h"

enum { MAX_SURFACE_TOUCHES = 4 };

// A piece is a tip, a bone, a link or a panel. Each is a patch, which may have no width or length.
typedef enum PieceKind { TIP, BONE, LINK, PANEL } PieceKind;

typedef struct SurfaceTouch {
    double across, down; // On the piece.
    Moving spot;         // On the surface.
    Vec3 normal;
    double distances[2]; // m along the normal, at the two times of the search.
    double levels[2];    // m of the spot along the normal, at those times.
    double hiding_depth; // m. What stays this far behind its plane is not looked at.
} SurfaceTouch;

// A search measures at its first time, and follows what it finds to its second.
typedef struct SurfaceSearch {
    Surface* surface;
    PieceKind kind;
    double times[2];
    Patch patches[2];
    double radius; // m
    double reach;  // m. Touches that stay farther away may be missed.

    SurfaceTouch touches[MAX_SURFACE_TOUCHES];
    int touch_count;
    int crossing_count; // How often the piece and the surface cross. The touches are then void.
    Vec3 crossings;     // The sum of those places.
    int32_t cluster, crossed_cluster; // The node that is being searched, and one with a crossing.
} SurfaceSearch;

// Fill in a search's touches and crossings.
void sk_search_surface(SurfaceSearch* search);

// Return the touch between a place on the piece and a spot, along a normal.
SurfaceTouch sk_surface_touch(const SurfaceSearch* search, double across, double down, Moving spot,
                              Vec3 normal);

// Note whether a limb passes through the panel that has been searched. `probe` is of its first
// bone.
void sk_note_limb(const SurfaceSearch* search, const Probe* probe, PanelState* panel);

static inline double least_distance(const SurfaceTouch* touch) {
    return lesser(touch->distances[0], touch->distances[1]);
}
