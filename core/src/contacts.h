// SPDX-License-Identifier: MIT
// These are the stages that make rows: links, contacts and friction.
#pragma once

#include "capsules.h"
#include "solver.h"

// Within this share of its ends, a bone, a link or a panel hands a touch over to its neighbor.
#define HANDOVER 0.1

static inline double inner_part(double share) {
    return clamp(lesser(share, 1 - share) / HANDOVER, 0, 1);
}

// A touch is kept from this share of a bone's length away, as the solve may yet move it that far.
#define MARGIN 0.25

// ---- rows.c ----

// Add a row with no stiffness, or return null if the island has no room for it.
Row* sk_add_row(const Island* island, Site site, Vec3 direction, double gap);

// Do the same for the gap between two sites. The weights of `other` are negative.
Row* sk_add_row_between(const Island* island, Site site, Site other, Vec3 direction, double gap);

static inline bool has_other_site(const Row* row) {
    return row->end_count > 1 + (row->site.springs[1] >= 0);
}

// Return how far a site has moved since the last step.
Vec3 sk_site_move(const Island* island, const Site* site);

// Return how fast a site moves, and set `gain` to how much faster than a step before.
Vec3 sk_site_velocity(const Island* island, const Site* site, Vec3* gain);

// The same for a row, of its site against its other site if it has one.
Vec3 sk_row_velocity(const Island* island, const Row* row, Vec3* gain);

// Keep what the next step needs of the rows' forces, and of where the bodies are.
void sk_remember_forces(const Island* island);
void sk_remember_pose(const Island* island);

// ---- links.c, bumps.c and collisions.c ----

void sk_add_links(const Island* island);
void sk_add_bumps(const Island* island);
void sk_add_collisions(const Island* island);
void sk_sort_keys(SortKey* keys, int32_t count);

// This is one collider during one solve.
typedef struct Obstacle {
    Shape shape;
    Frame now, before;
    Surface* surface;             // For a deforming mesh, or else null.
    double time_now, time_before; // The shares of the step at this substep's end and start.
    const int32_t* springs;       // Those that it stops.
    int8_t* sides;
    PanelState* panels; // For a deforming mesh.
    int32_t spring_count, use;
    bool yields; // Cloth on its way back through a limb may pass through this collider.
} Obstacle;

void sk_place_obstacle(const Island* island, int32_t use, Obstacle* obstacle);

// Fill in where a spring's probe is, and with sk_probe also how deep its root is.
Probe* sk_place_probe(const Island* island, const Obstacle* obstacle, int32_t spring);
const Probe* sk_probe(const Island* island, const Obstacle* obstacle, int32_t spring);

// Add a contact that was found in an obstacle's frame. `point` is where the site is in that frame.
void sk_touch_obstacle(const Island* island, const Obstacle* obstacle, Site site, Vec3 point,
                       Nearest nearest, double part);

// The same for a spot that moves within that frame, along `path` in this substep.
void sk_touch_moving_spot(const Island* island, const Obstacle* obstacle, Site site, Segment path,
                          Nearest nearest, double part);

// ---- surface_contacts.c and surface_limbs.c ----

void sk_collide_surface(const Island* island, const Obstacle* obstacle);
void sk_learn_surface_sides(const Island* island, const Obstacle* obstacle);

// ---- segments.c and panels.c ----

// Collide spring a's bone, or the line from its tip to b's, or with b at -1 its tip alone.
void sk_collide_segment(const Island* island, const Obstacle* obstacle, int32_t a, int32_t b,
                        bool is_bone);
void sk_collide_panel(const Island* island, const Obstacle* obstacle, int32_t spring);

// ---- untangle.c ----

// Note which side of each panel the colliders are on, as the side on which they belong.
void sk_learn_sides(const Island* island);
void sk_find_tangles(const Island* island);
bool sk_yields(const Island* island, const Obstacle* obstacle);
void sk_add_escapes(const Island* island);

// ---- layers.c and layer_order.c, for islands with `has_layers` ----

// Note the order of the layers, and the room that they have, in the pose that the bodies are in.
void sk_learn_layers(const Island* island);

// Count down how long the springs that have crossed a layer are still treated as such.
void sk_update_crossings(const Island* island);
void sk_add_layers(const Island* island);
void sk_update_layer_shear(const Island* island);

// ---- contacts.c and friction.c ----

// Friction acts within this many meters of a surface.
#define RUBBING_GAP 2e-3

// This is a place where springs touch something, or may within this step.
typedef struct Touch {
    Site site;
    Vec3 normal;
    double gap;        // m
    Vec3 surface_move; // m in this step.
    double part;       // From 0 to 1: how much of the contact this touch carries.
} Touch;

void sk_add_contact(const Island* island, const Touch* touch);

// Mark a contact's row if it is a hit. The surface moves along it at `surface_speed` m/s.
void sk_note_hit(const Island* island, Row* row, double surface_speed, double gap_before,
                 double bounce);
void sk_rub(const Island* island, const Touch* touch, double closeness);

// Relaxing counts on this share of static friction, so that what it leaves creeping is then held.
#define RELAXING_FRICTION 0.5

// This is how firmly friction holds a spring in one step.
typedef struct Grip {
    double stiffness;      // N/m against sliding.
    double sticking_share; // How much of that is static friction, which also undoes the shear.
} Grip;

// `weight` is how fully the spring touches, and `last_slip` the meters that it slid a step ago.
Grip sk_grip(const Island* island, int32_t spring, double friction, double weight,
             double last_slip);

// Return the strain of static friction after a slip.
Vec3 sk_sheared(Vec3 shear, Vec3 slip, Vec3 normal);

void sk_add_friction(const Island* island);
void sk_update_shear(const Island* island);

// ---- trapped.c ----

// `is_calm` says that the island's input is as in the last step.
void sk_update_calm_time(const Island* island, bool is_calm);
void sk_update_trapped(const Island* island);
double sk_trapped_at(const Island* island, const Site* site);
double sk_stuck_share(const Island* island, int32_t spring);
