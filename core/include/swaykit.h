// SPDX-License-Identifier: MIT
// This is Swaykit's spring solver: chains and cloth that swing behind an animation.
//
// The caller owns all memory, which must be aligned to 8 bytes and must not move. Every function
// checks its arguments, and changes nothing if it refuses them. Two solvers may run on two threads.
// Units are meters, seconds and kilograms, and Z is up.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifndef SK_API
#define SK_API
#endif

// This rises with each change to a struct or a function in this file.
enum { SK_VERSION = 3 };

typedef enum SkStatus {
    SK_OK,
    SK_BAD_POINTER, // A pointer is null, is misaligned, or is not what this library made.
    SK_BAD_SIZE,    // A count is out of range or is not the solver's, or the memory is too small.
    SK_BAD_INDEX,   // An index names no spring, point, shape or setting that it may name.
    SK_BAD_NUMBER,  // A number is not finite, or a time is out of range.
    SK_NOT_STARTED, // Call sk_start, sk_resume or sk_load_state first.
} SkStatus;

// These index a spring's settings, which are clamped to the ranges in Swaykit's settings reference.
// clang-format off
typedef enum SkSetting {
    SK_STIFFNESS, SK_DAMPING, SK_GRAVITY, SK_BUOYANCY, SK_MASS, SK_BEND, SK_FOLLOW,
    SK_MAX_ANGLE_DEGREES, SK_WEIGHT, SK_AIR_DRAG, SK_FLUTTER, SK_WIND,
    SK_WIND_DIRECTION_X, SK_WIND_DIRECTION_Y, SK_WIND_DIRECTION_Z, SK_STRETCH, SK_TWIST,
    SK_LINK_STIFFNESS, SK_COLLISION_RADIUS, SK_BOUNCE, SK_FRICTION, SK_SPACING,
    SK_LIMIT_X_DEGREES_LEAST, SK_LIMIT_X_DEGREES_MOST, SK_LIMIT_Z_DEGREES_LEAST,
    SK_LIMIT_Z_DEGREES_MOST, SK_MAX_OFFSET, SK_PIN_WEIGHT, SK_SETTING_COUNT
} SkSetting;

typedef enum SkFlag { SK_ROPE = 1, SK_PULLS = 2, SK_BUMP = 4, SK_COLLIDES_WITH_CLOTH = 8 } SkFlag;

// A capsule lies along Z, and is a sphere if it has no length. A plane fills all below its Z = 0.
// A pin stops nothing. It is a point that holds the tips of its springs, and a spring has only one.
typedef enum SkShape {
    SK_CAPSULE, SK_INSIDE_CAPSULE, SK_BOX, SK_PLANE, SK_MESH, SK_PIN, SK_DEFORMING_MESH
} SkShape;

// Closed and open shells are solid inside, and may overlap. A sheet is thin, and has two sides.
// Ground is solid behind its faces for chains that hang in front, and must be a mesh's only shell.
typedef enum SkShellKind { SK_CLOSED_SHELL, SK_OPEN_SHELL, SK_SHEET, SK_GROUND } SkShellKind;

typedef struct SkVec3 { double x, y, z; } SkVec3;
typedef struct SkQuat { double w, x, y, z; } SkQuat;
// clang-format on

typedef struct SkMesh SkMesh;
typedef struct SkDeformingMesh SkDeformingMesh;
typedef struct SkMeshSample SkMeshSample;
typedef struct SkSolver SkSolver;

typedef struct SkSpringDef {
    int32_t parent; // An earlier spring, or -1 for a root.
    int32_t group;  // Springs bump only within a group. From 0 to below the number of springs.
    int32_t beside; // The next spring across a sheet, or -1. The panel between the two collides.
    int32_t flags;  // A sum of SkFlag.
    double settings[SK_SETTING_COUNT];
} SkSpringDef;

typedef struct SkShell {
    int32_t triangle_count;
    int32_t kind; // An SkShellKind.
} SkShell;

typedef struct SkDeformingMeshDef {
    const float* points;    // Three for each point, in any pose. It tells which are neighbors.
    const int32_t* corners; // Three points for each triangle, shell by shell.
    const SkShell* shells;
    int32_t point_count, triangle_count, shell_count;
} SkDeformingMeshDef;

typedef struct SkColliderDef {
    const SkMesh* mesh;                    // For SK_MESH. It must outlive the solver.
    const SkDeformingMesh* deforming_mesh; // The same for SK_DEFORMING_MESH.
    int32_t shape;                         // An SkShape.
    int32_t carrier;                       // The spring whose swing moves the collider, or -1.
    int32_t spring_count; // How many entries of `stopped_springs` are this collider's.
} SkColliderDef;

typedef struct SkSolverDef {
    double step;   // Seconds.
    double period; // The seconds after which the wind repeats, or 0.
    const SkSpringDef* springs;
    const int32_t* links; // Two springs for each link.
    const SkColliderDef* colliders;
    const int32_t* stopped_springs; // The springs that each collider stops, collider by collider.
    int32_t spring_count, link_count, collider_count, stopped_count;
} SkSolverDef;

// This is a spring's animated pose, in the frame of its parent's tip or else in the world.
typedef struct SkMount {
    SkQuat rotation; // Its Y points from head to tip. It need not be normalized.
    SkVec3 head;     // Meters.
    double length;   // Meters.
} SkMount;

// This is a collider's animated pose in the world.
typedef struct SkPlacement {
    SkQuat rotation;
    SkVec3 position;    // Meters.
    SkVec3 size;        // Radii or half sides in meters. For a mesh, its scale.
    double half_length; // Meters from a capsule's center to the center of either end.
} SkPlacement;

// This takes points into the world. Its axes may be scaled, sheared or mirrored.
typedef struct SkTransform {
    SkVec3 x, y, z, origin;
} SkTransform;

// This is a deforming mesh at one time, between the second and the third of four samples that are
// evenly spaced in time. It takes the place of the collider's SkPlacement.
typedef struct SkMeshPose {
    const SkMeshSample* samples[4];
    SkTransform transforms[4];
    double share;        // 0 at the second sample, and 1 at the third. At most 2.
    int32_t is_straight; // Not 0 if the first and the last sample do not bend the points' paths.
} SkMeshPose;

// This is the animation at consecutive steps. Arrays are [step][spring] or [step][collider].
typedef struct SkAnimation {
    const SkMount* mounts;
    const SkPlacement* placements;
    const SkVec3* velocities; // Optional. Of the animated tips, in m/s, for a start or a reset.
    const SkVec3* breezes;    // Optional. The push of wind fields, in m/s^2.
    const uint8_t* resets;    // Optional. Not 0 where a spring restarts from the animated pose.
    const uint8_t* jumps;     // Optional. Not 0 where a collider has teleported.
    const int32_t* keyed_settings; // The SkSetting of each animated setting.
    const double* keyed_values;    // [step][spring][animated setting]
    const SkMeshPose* mesh_poses;  // [step][deforming mesh][2], as the step starts and ends.
    int32_t step_count, spring_count, collider_count, keyed_count;
} SkAnimation;

// This is a spring's motion, in the frame of its mount after the parent's swing has moved that.
typedef struct SkSwing {
    SkQuat rotation;
    double length_scale; // Its length divided by the animated length.
    double twist;        // Radians about its own Y, after the rotation.
    SkVec3 offset;       // Meters by which its head lags, in its axes before the rotation.
} SkSwing;

SK_API int32_t sk_version(void);

// Return the bytes that a mesh needs, or 0 for a count that is out of range.
SK_API size_t sk_mesh_size(int32_t triangle_count);

// Copy and index triangles. A point is three floats, and a triangle three indices of points.
// A closed mesh is solid inside. An open one is solid behind its faces for chains that hang in
// front.
SK_API SkStatus sk_create_mesh(SkMesh* memory, size_t size, const float* points,
                               int32_t point_count, const int32_t* corners, int32_t triangle_count,
                               int32_t is_closed);

// Return the bytes that a deforming mesh needs, or 0 for counts that are out of range.
SK_API size_t sk_deforming_mesh_size(int32_t triangle_count, int32_t shell_count);
SK_API SkStatus sk_create_deforming_mesh(SkDeformingMesh* memory, size_t size,
                                         const SkDeformingMeshDef* def);

// Index the points that a deforming mesh has at one time. They are not copied, and must outlive the
// sample. This is the only work on an animation that follows the size of the whole mesh.
SK_API size_t sk_mesh_sample_size(const SkDeformingMesh* mesh);
SK_API SkStatus sk_create_mesh_sample(SkMeshSample* memory, size_t size,
                                      const SkDeformingMesh* mesh, const float* points,
                                      int32_t point_count);

// Return the bytes that a solver needs, or 0 for counts that are out of range.
SK_API size_t sk_solver_size(const SkSolverDef* def);
SK_API SkStatus sk_create_solver(SkSolver* memory, size_t size, const SkSolverDef* def);

// Start settled in the animation's last pose, and write one swing for each spring. Any poses before
// it are a lead-in from the rest pose, which brings cloth to the right side of the colliders.
SK_API SkStatus sk_start(SkSolver* solver, const SkAnimation* animation, SkSwing* swings,
                         size_t swing_count);

// Start from given swings, as [2][spring]: those of the animation's last two poses, which are one
// step apart and so give the velocities. With more poses, the first is the rest pose, as above.
SK_API SkStatus sk_resume(SkSolver* solver, const SkAnimation* animation, const SkSwing* swings,
                          size_t swing_count);

// Take one step for each pose of the animation, and write the swings as [step][spring].
SK_API SkStatus sk_step(SkSolver* solver, const SkAnimation* animation, SkSwing* swings,
                        size_t swing_count);

// Move the springs a share of the way to one swing each, and take the share `braking` of their own
// motion from them. Both go from 0 to 1. The next step keeps the springs out of the colliders,
// which a blend would not.
SK_API SkStatus sk_steer(SkSolver* solver, const SkSwing* swings, size_t swing_count, double share,
                         double braking);

// Return the number of springs that the last step solved. The others were asleep.
SK_API int32_t sk_awake_count(const SkSolver* solver);

// A state holds no pointer. It can be put back into any solver that has the same definition.
SK_API size_t sk_state_size(const SkSolver* solver);
SK_API SkStatus sk_save_state(const SkSolver* solver, void* state, size_t size);
SK_API SkStatus sk_load_state(SkSolver* solver, const void* state, size_t size);
