// SPDX-License-Identifier: MIT
// This file defines a rig's data, and lists the stages that a pose goes through.
//
// A pose becomes a sample, which is the solver's input in the level, with Z up. Each step takes a
// sample, or a point on a curve through four, and moves it into the spaces in which the springs are
// solved. Space 0 is the world, with its teleports taken out. In each other space a center stands
// still. addon/scene/springs does the same in Blender.
#pragma once

#include "../src/stages.h"
#include "transforms.h"

enum { KEPT_SAMPLES = 4, KEPT_SWINGS = 3, LEAD_IN_POSES = 31 };

// Times that are closer than this many steps or poses count as one time.
#define SAME_TIME 1e-4

// This counts the leaps of the animation up to a sample.
typedef struct Leaps {
    int64_t teleports; // The springs restart at these, as in Blender.
    int64_t cuts;      // They are carried over these, as if nothing had happened.
} Leaps;

// The arrays of doubles lie in `numbers`, so one offset finds a value in each sample.
typedef struct Sample {
    double* numbers;
    SkMount* mounts;
    Vec3 *tips, *breezes;
    double* scales; // Of each spring's object. It is negative where the spring is mirrored.
    SkPlacement* placements;
    Rigid* centers; // One for each space.
    SkTransform* joints;
    double* size; // The level's scale in the world.
    int64_t* collider_leaps;
    Leaps* leaps;
} Sample;

// This is a deforming mesh in one pose of the solver's input.
typedef struct PosedSkin {
    float* points;
    SkMeshSample* sample;
} PosedSkin;

// A state holds no pointer, so that another rig can take it over.
typedef struct RigState {
    double seconds, last_seconds; // Of this frame and the one before.
    double origin;                // The seconds of the first sample and of step 0.
    double first_pose;            // The same, counted in poses, if those have a rate.
    double carry_until;           // Steps up to these seconds belong to a teleport.
    double bends[2];              // Of the two samples up to the last step, the later one last.
    int64_t sample_count, step, restart_step;
    Rigid world, last_world; // The frames' transforms, without `stretch`.
    SkTransform stretch;     // From the level, with Y up, to the samples' coordinates.
    SkTransform placement;   // Of the last pose.
    Vec3 wind;
    double size, start_size,
        measured_size;           // The level's scale now, at the start, and as the solver has it.
    Rigid anchor;                // The solved frame of the first spring that is in space 0,
    Vec3 anchor_move;            // and its move in the last step.
    Leaps leaps;                 // Of the last step.
    int32_t cuts, followed_cuts; // Of the last pose that was added, and that was followed.
    bool has_frame, has_followed, has_swings, has_lost_world, has_lost_pose, needs_velocities;
    bool keeps_gusts, has_gusts; // The next start takes `gusts`, and there are some.
    bool has_no_start;           // The first pose could not be used, so the next frame restarts.
} RigState;

// This is a collider that the game places.
typedef struct LooseCollider {
    SkPlacement now, last; // At this frame and the one before, in the world.
    bool is_placed, has_jumped;
} LooseCollider;

// This is a spring's animated frame, in the samples' coordinates.
typedef struct SpringFrame {
    Axes axes;
    Vec3 tip;
    double length;
} SpringFrame;

// This is the same in its node's own coordinates.
typedef struct OwnFrame {
    Vec3 tip;
    Quat rotation;
    double reach; // The distance to the tip.
    double size;  // The node's scale in the level.
} OwnFrame;

// This is what a swing does to a spring.
typedef struct Swung {
    Quat turn;                // In the samples' coordinates, away from the animation.
    Vec3 move, children_move; // Of its own head, and of those that hang from a slack rope.
    double along, across;     // Factors on its length and its width.
} Swung;

struct SkRig {
    uint64_t mark;
    SkRigDef def;
    int32_t own_collider_count, space_count, joint_count, skin_count, sample_width;
    int32_t anchor_spring; // Or -1 if all springs have centers.
    int32_t keyed_count, keyed_settings[6];
    bool has_contacts, has_limits, has_wind_direction, has_plain_chains, needs_resume;
    uint8_t* needs_world; // The nodes that even plain chains need placed in the level.
    SkSolver* solver;
    SkSpringDef* spring_defs; // In the rig's unit.
    int32_t *spring_spaces, *collider_spaces, *center_nodes;
    uint8_t* bodies; // [floor][collider] tells which colliders a floor gives way to.
    LooseCollider* loose;

    unsigned char* state_bytes;
    size_t state_size;
    RigState* state;
    Sample samples[KEPT_SAMPLES];
    Sample current; // Of the last step.
    SkLocal *followed, *added;
    Rigid *spaces, *center_starts; // The first take the world into each space.
    Rigid* motions;                // From the samples' coordinates into each space.
    Vec3* last_tips;               // Solved places of the animated tips, at the last restart.
    Vec3* tips_ahead; // Where their speed would take them in a step, in the samples' coordinates.
    SkMount* last_mounts;    // The solver's, of the step before the last.
    int64_t* collider_leaps; // Of the last step.
    AirState* gusts;         // The phases of each spring's wind, from its place at a start.
    SkSwing* swings;         // [KEPT_SWINGS][spring], by the step's number.

    // These are the solver's input, as [LEAD_IN_POSES][...]. A step uses the first of them.
    SkMount* mounts;
    SkPlacement* placements;
    Vec3* breezes;
    double* keyed_values;
    SkMeshPose* mesh_poses;
    PosedSkin* skins;
    int32_t last_pose, last_skins; // The pose that was written last, and whose skins it used.
    uint8_t *resets, *jumps;

    // This is working memory.
    Sample lead_in;
    SkLocal *locals, *between;
    SkTransform *worlds, *shown_worlds;
    SkTransform root; // From the model to the samples' coordinates.
    SpringFrame* frames;
    OwnFrame* own_frames;
    Quat* rotations;
    double* floor_depths; // By how much each floor gave way in the last sample.
    Vec3* velocities;
    SkSwing* shown;
    Swung* swung;
};

#define RIG_MARK 0x5377617952696731U

static inline bool is_rig(const SkRig* rig) { return is_aligned(rig, 8) && rig->mark == RIG_MARK; }

static inline bool looks_ahead(const SkRig* rig) { return rig->def.poses_per_second > 0; }

static inline const Sample* sample_at(const SkRig* rig, int64_t number) {
    return &rig->samples[number % KEPT_SAMPLES];
}

// Steps before the first have its swings.
static inline SkSwing* swings_at(const SkRig* rig, int64_t step) {
    return rig->swings + (step < 0 ? 0 : step % KEPT_SWINGS) * rig->def.solver.spring_count;
}

// Return a skin's two poses, at the start and the end of a pose of the solver's input.
static inline SkMeshPose* mesh_poses_of(const SkRig* rig, int32_t pose, int32_t skin) {
    return rig->mesh_poses + 2 * ((ptrdiff_t)pose * rig->skin_count + skin);
}

static inline int64_t whole_part(double x) { return (int64_t)x - ((double)(int64_t)x > x); }

static inline bool deforms(const SkRig* rig, int32_t collider) {
    return rig->def.solver.colliders[collider].shape == SK_DEFORMING_MESH;
}

// ---- check_rig.c ----

SkStatus sk_check_rig_def(const SkRigDef* def);
SkStatus sk_check_pose_call(const SkRig* rig, const SkRigPose* pose);

// Tell whether some doubles are all small enough to compute with.
bool sk_are_sane(const void* numbers, size_t size);
bool sk_is_sane_pose(const SkRig* rig, const SkRigPose* pose);

// ---- sampling.c ----

// Fill in the rig's `worlds` and `frames`, from its `root`.
void sk_place_springs(const SkRig* rig, const SkLocal* locals);
void sk_sample(SkRig* rig, const SkTransform* placement, const SkLocal* locals,
               const Sample* sample);
SkPlacement sk_placement_of(const SkRigCollider* collider, const SkTransform* world);

// Return the uniform scale that changes a volume as much as a transform does.
double sk_uniform_scale(const SkTransform* transform);
void sk_copy_sample(const SkRig* rig, const Sample* to, const Sample* from);

// Fill in the rig's `lead_in` with the last pose, taken a share of the way to the rest pose.
void sk_sample_lead_in(SkRig* rig, double share);
bool sk_needs_lead_in(const SkRig* rig);

// ---- plain_chains.c ----

void sk_find_plain_chains(SkRig* rig);

// Tell whether the shortcut holds for a pose under the rig's `root`. If so, fill in `own_frames`.
bool sk_is_plain_pose(const SkRig* rig, const SkLocal* locals);

// This leaves the sample's tips for the next function, as few steps need them.
void sk_mount_plain_chains(const SkRig* rig, const SkLocal* locals, const Sample* sample);
void sk_find_tips(const SkRig* rig, const Sample* sample);

// ---- curves.c ----

// Fill in the rig's `current` at a position that counts in samples.
void sk_interpolate(const SkRig* rig, double position);

// Return the meters by which an animated tip moves per sample, at a position.
Vec3 sk_tip_slope(const SkRig* rig, int32_t spring, double position);

// Return how sharply the animation bends at the sample before a position.
double sk_bend_before(const SkRig* rig, double position);

// Return 1 if a bend is the sudden start of a move, and 0 for smooth motion.
double sk_sudden_share(double bend, double earlier_bend);

// ---- spaces.c ----

// Fill in `spaces` and `motions` for the current sample. `share` leads from the last frame to this.
void sk_start_spaces(const SkRig* rig, double share);
void sk_update_spaces(const SkRig* rig, double share, bool carries);

// Write a sample into one pose of the solver's input.
void sk_write_input(const SkRig* rig, const Sample* sample, int32_t pose, double share);

// ---- skins.c ----

// Write the deforming meshes of a sample, which move there from the pose `before`, unless that is
// -1.
void sk_write_skins(SkRig* rig, const Sample* sample, int32_t pose, int32_t before);

// ---- floors.c ----

void sk_lower_floor(SkPlacement* floor, double depth);

// This also fills in `floor_depths`.
void sk_lower_floors_to_capsules(const SkRig* rig, const Sample* sample);

// This acts on one pose of the solver's input, since only that has the skins' points.
void sk_lower_floors_to_skins(const SkRig* rig, int32_t pose);

// ---- stepping.c ----

void sk_start_rig(SkRig* rig);
void sk_resume_rig(SkRig* rig);
void sk_step_rig(SkRig* rig);

// Return a step's position among the samples.
double sk_position_of(const SkRig* rig, int64_t step);
