// SPDX-License-Identifier: MIT
// These are the stages of a step, in about the order in which they run. Each has its own file.
#pragma once

#include "capsules.h"
#include "solver.h"

// ---- islands.c, which runs once ----

// These are the arrays of all islands, and a few that only `sk_create_solver` needs.
typedef struct Arrays {
    Spring* springs;
    Link* links;
    Use* uses;
    SpringState* states;
    ContactState* contacts;
    AirState* air;
    IslandState* island_states;
    int32_t* island_of; // By the caller's index of a spring, as is
    int32_t* local_of;  // its index in that island.
    int32_t* counts;
    int32_t* order;
} Arrays;

void sk_build_islands(SkSolver* solver, const SkSolverDef* def, const Arrays* arrays);

// ---- run.c ----

// Copy a state, or with `from` null clear it.
void sk_copy_state(unsigned char* to, const unsigned char* from, size_t size);

// ---- input.c ----

SkStatus sk_check_animation(const SkSolver* solver, const SkAnimation* animation);
double sk_clamp_setting(int32_t setting, double value);

// Read the colliders at a step. With `is_first`, they have been there all along.
void sk_read_colliders(SkSolver* solver, const SkAnimation* animation, int32_t step, bool is_first);

typedef struct InputChanges {
    bool any;          // A pose, a breeze or a setting.
    bool coefficients; // A setting that they follow from.
    bool resets;
} InputChanges;

// Read an island's springs at a step, and tell what differs from the step before.
InputChanges sk_read_springs(const Island* island, const SkAnimation* animation, int32_t step);

// Put the bodies' mounts and targets at the end of a substep, counted from 1.
void sk_animate(const Island* island, int32_t substep);

// ---- coefficients.c ----

void sk_measure_proportions(const Island* island);
void sk_update_coefficients(const Island* island);

// Turn each body's `sum` from an acceleration into a force on its tip, by the rule for `pulls`.
void sk_share_accelerations(const Island* island);

// ---- air.c ----

void sk_seed_air(const Island* island);
bool sk_is_windy(const Island* island);

// Set the bodies' `air`. Flutter is left out while the island settles.
void sk_blow(const Island* island, double seconds);

// ---- step.c and settle.c ----

void sk_step_island(const Island* island);

// Advance by `island->step`, to the pose that sk_animate has set and a time in seconds.
void sk_take_substep(const Island* island, double seconds);

// Give the springs no motion but the animation's. `velocities` are the caller's, or null.
void sk_restart(const Island* island, const Vec3* velocities);
void sk_straighten(const Island* island);

// Take one step to the next pose of the lead-in, which sk_read_springs has read.
void sk_follow_lead_in(const Island* island);

// Go from the bodies' joints to where they rest. An island that rows hold gets only near to that,
// and sk_relax finishes. Return whether it is held.
bool sk_seek_balance(const Island* island, int held_rounds);
void sk_relax(const Island* island);

// ---- balance.c ----

// Find where the bodies' joints put them.
void sk_pose(const Island* island);

typedef struct Balance {
    double largest_change; // Radians or extent.
    bool is_bound;         // Some limit or row acted.
    bool is_held;          // Some row acted.
} Balance;

// Improve the bodies' joints by one linearized solve of their loads.
Balance sk_balance(const Island* island);

// Do that again for as long as rows push the joints a long way.
Balance sk_refine(const Island* island);

// ---- joints.c ----

Quat sk_untwisted(Quat rotation);
Quat sk_within_cone(Quat rotation, CosSin half_limit);
Vec3 sk_twists_of_turns(Quat rotation);
Joint sk_changed_joint(Joint joint, const double* change, double share, bool with_twists);
Joint sk_within_limits(Joint joint, const Coefficients* coefficients);

// This is what a joint's springs and limits do after some change.
typedef struct JointResponse {
    double torques[3];
    double matrix[4]; // As Node.joint_matrix.
    int extent_range;
    bool is_at_limit;
} JointResponse;

JointResponse sk_joint_response(const Island* island, int32_t spring, const double* change);

// ---- rows.c, links.c, bumps.c, collisions.c, panels.c, untangle.c, contacts.c, friction.c ----

// Add a row with no stiffness, or return null if the island has no room for it.
Row* sk_add_row(const Island* island, Site site, Vec3 direction, double gap);

// Return how far a site has moved since the last step.
Vec3 sk_site_move(const Island* island, const Site* site);

// Return how fast a site moves, and set `gain` to how much faster than a step before.
Vec3 sk_site_velocity(const Island* island, const Site* site, Vec3* gain);

// Keep what the next step needs of the rows' forces, and of where the bodies are.
void sk_remember_forces(const Island* island);
void sk_remember_pose(const Island* island);

void sk_add_links(const Island* island);
void sk_add_bumps(const Island* island);
void sk_add_collisions(const Island* island);

// This is one collider during one solve.
typedef struct Obstacle {
    Shape shape;
    Frame now, before;
    const int32_t* springs; // Those that it stops.
    int8_t* sides;
    int32_t spring_count, use;
    bool yields; // Cloth on its way back through a limb may pass through this collider.
} Obstacle;

void sk_place_obstacle(const Island* island, int32_t use, Obstacle* obstacle);
const Probe* sk_probe(const Island* island, const Obstacle* obstacle, int32_t spring);

// Add a contact that was found in an obstacle's frame. `point` is where the site is in that frame.
void sk_touch_obstacle(const Island* island, const Obstacle* obstacle, Site site, Vec3 point,
                       Nearest nearest, double part);
void sk_collide_segment(const Island* island, const Obstacle* obstacle, int32_t a, int32_t b,
                        bool is_bone);
void sk_collide_panel(const Island* island, const Obstacle* obstacle, int32_t spring);

// Note which side of each panel the colliders are on, as the side on which they belong.
void sk_learn_sides(const Island* island);
void sk_find_tangles(const Island* island);
bool sk_yields(const Island* island, const Obstacle* obstacle);
void sk_add_escapes(const Island* island);

// This is a place where springs touch something, or may within this step.
typedef struct Touch {
    Site site;
    Vec3 normal;
    double gap;        // m
    Vec3 surface_move; // m in this step.
    double part;       // From 0 to 1: how much of the contact this touch carries.
} Touch;

void sk_add_contact(const Island* island, const Touch* touch);
void sk_rub(const Island* island, const Touch* touch, double closeness);

// Relaxing counts on this share of static friction, so that what it leaves creeping is then held.
#define RELAXING_FRICTION 0.5

void sk_add_friction(const Island* island);
void sk_update_shear(const Island* island);

// ---- trapped.c ----

void sk_update_trapped(const Island* island);
double sk_trapped_at(const Island* island, const Site* site);
double sk_stuck_share(const Island* island, int32_t spring);

// ---- newton.c, linear.c and tree.c ----

// Find the change that minimizes the energy, and leave it in the vector CHANGE.
Balance sk_minimize(const Island* island);

typedef struct Solve {
    bool has_converged;
    double gain; // Twice the joules by which the energy fell.
} Solve;

// Solve for the motion NEWTON_STEP under the load RESIDUAL, with the rows and limits that acted at
// the last sk_factor.
Solve sk_solve_linear(const Island* island);

void sk_factor(const Island* island);

// Solve each chain for its motion under a load, as if all the other chains were held still. Return
// the work that the load does on that motion.
double sk_solve_trees(const Island* island, const Element* load, Element* motion);

// ---- bounce.c ----

// Give the sites of this step's hits their leaving speeds. Return false if there was no hit.
bool sk_bounce(const Island* island);

// ---- output.c ----

void sk_write_swings(const Island* island, SkSwing* swings);

// Within this share of its ends, a bone, a link or a panel hands a touch over to its neighbor.
#define HANDOVER 0.1

static inline double inner_part(double share) {
    return clamp(lesser(share, 1 - share) / HANDOVER, 0, 1);
}

// A touch is kept from this share of a bone's length away, as the solve may yet move it that far.
#define MARGIN 0.25
