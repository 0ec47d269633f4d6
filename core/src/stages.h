// SPDX-License-Identifier: MIT
// These are the stages of a step, in about the order in which they run. Each has its own file.
// Those that make the rows of links and contacts are in contacts.h.
#pragma once

#include "contacts.h"
#include "solver.h"

// ---- create.c ----

SkStatus sk_check_solver_def(const SkSolverDef* def);

// ---- islands.c, which runs once ----

// These are the arrays of all islands, and a few that only `sk_create_solver` needs.
typedef struct Arrays {
    Spring* springs;
    Layout* layouts;
    LayerState* layers;
    Link* links;
    Use* uses;
    SpringState* states;
    ContactState* contacts;
    ControlState* controls;
    AirState* air;
    IslandState* island_states;
    int32_t* island_of; // By the caller's index of a spring, as is
    int32_t* local_of;  // its index in that island.
    int32_t* counts;
    int32_t* order;
} Arrays;

void sk_build_islands(SkSolver* solver, const SkSolverDef* def, const Arrays* arrays);

// ---- sheets.c, which runs once ----

void sk_find_layers(const Island* island);

// ---- state.c ----

// Copy a state, or with `from` null clear it.
void sk_copy_state(unsigned char* to, const unsigned char* from, size_t size);

// ---- input.c ----

bool sk_is_solver(const SkSolver* solver);
SkStatus sk_check_call(const SkSolver* solver, const SkAnimation* animation, const SkSwing* swings);
double sk_clamp_setting(int32_t setting, double value);

// Check an array of `count` items of `size` bytes, which consist of doubles.
SkStatus sk_check_numbers(const void* items, size_t count, size_t size, bool is_optional);

// Read the colliders at a step. With `is_first`, they have been there all along.
void sk_read_colliders(SkSolver* solver, const SkAnimation* animation, int32_t step, bool is_first);

bool sk_colliders_have_moved(const Island* island);
const Vec3* sk_velocities_at(const SkAnimation* animation, int32_t step);

typedef struct InputChanges {
    bool any;          // A pose, a breeze or a setting.
    bool coefficients; // A setting that they follow from.
    bool resets;
} InputChanges;

// Read an island's springs at a step, and tell what differs from the step before.
InputChanges sk_read_springs(const Island* island, const SkAnimation* animation, int32_t step);

// Put the bodies' mounts and targets at the end of a substep, counted from 1.
void sk_animate(const Island* island, int32_t substep);

// ---- start.c, which resume.c shares ----

// Put an island's bodies in a pose of the animation, with no substep on the way.
void sk_read_pose(const Island* island, const SkAnimation* animation, int32_t step);

// Measure an island in the animation's last pose, and straighten it. Cloth learns which side of
// its colliders it belongs on in the first pose, for which the colliders must have been read.
void sk_prepare_island(const Island* island, const SkAnimation* animation);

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

// ---- loads.c ----

void sk_load_bodies(const Island* island);

// ---- step.c ----

void sk_step_island(const Island* island);

// Advance by `island->step`, to the pose that sk_animate has set and a time in seconds.
void sk_take_substep(const Island* island, double seconds);

// Give the springs no motion but the animation's. `velocities` are the caller's, or null.
void sk_restart(const Island* island, const Vec3* velocities);
void sk_set_velocities(const Island* island, const Vec3* velocities);
void sk_straighten(const Island* island);
void sk_recover_from_overflow(const Island* island);

// ---- settle.c ----

// Take one step to the next pose of the lead-in, which sk_read_springs has read.
void sk_follow_lead_in(const Island* island);

// Lead pinned tips slowly from their animated places to their targets, so that chains sag.
void sk_draw_pins(const Island* island);

// Go from the bodies' joints to where they rest. An island that rows hold gets only near to that,
// and sk_relax finishes. Return whether it is held.
bool sk_seek_balance(const Island* island, int held_rounds);
void sk_relax(const Island* island);

// ---- balance.c ----

// Find where the bodies' joints put them.
void sk_pose(const Island* island);

// Return where a collider or a pin is drawn, once the spring that carries it has swung.
Frame sk_carried_frame(const Island* island, int32_t carrier, Frame frame);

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

// Return the change of a rotation per radian about its own X.
static inline Quat rate_about_x(Quat q) { return (Quat){-q.x / 2, q.w / 2, q.z / 2, -q.y / 2}; }
static inline Quat rate_about_z(Quat q) { return (Quat){-q.z / 2, q.y / 2, -q.x / 2, q.w / 2}; }

// Return a rotation after a change, to first order and so not of length 1.
static inline Quat turned(Quat q, double about_x, double about_z) {
    return quat_add_scaled(quat_add_scaled(q, rate_about_x(q), about_x), rate_about_z(q), about_z);
}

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

// ---- limits.c ----

void sk_set_axis_limits(const double* settings, Coefficients* coefficients);

// Return the nearest rotation that passes neither of two limits by more than `give` radians.
Quat sk_within_axis_limits(Quat rotation, const AxisLimit* limits, double give);

// Add to a joint's response what its two limits do after a change from `start`.
void sk_add_axis_limits(Quat start, const double* change, const AxisLimit* limits, double firmness,
                        JointResponse* response);

// ---- jiggle.c ----

// Find the heads' offsets in the pose that sk_read_springs has read, or take them from `given`
// swings. Return whether any has changed.
bool sk_jiggle(const Island* island, const SkSwing* given);

// Move the bodies' mounts by their offsets, as those are at a share of the step.
void sk_offset_mounts(const Island* island, double share);
void sk_steer_jiggle(const Island* island, const SkSwing* swings, double share, double braking);

// ---- pins.c ----

void sk_add_pins(const Island* island);

// Keep by how much each tip, as the bodies are posed, misses its pin.
void sk_remember_pins(const Island* island);

// Take the grips a step toward the pins' weights. Return whether that or a target wakes the island.
bool sk_update_grips(const Island* island);

// Set the grips to the weights, and return whether any pin holds.
bool sk_grip_at_once(const Island* island);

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
