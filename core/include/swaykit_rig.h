// SPDX-License-Identifier: MIT
// This plays a rig of the glTF extension SWAYKIT_springs in a game: node transforms go in, and the
// same nodes come out with their swing. docs/c-library.md shows how to use it.
//
// The rules of swaykit.h hold, except that transforms and the frame's wind have glTF's axes, with Y
// up. Whatever a definition points to must outlive the rig, and must not change.
#pragma once

#include "swaykit.h"

typedef struct SkRig SkRig;

// These stand in for the index of a node.
enum {
    SK_IN_MODEL = -1, // The model's own coordinates, which its topmost nodes are in.
    SK_IN_LEVEL = -2, // The coordinates that a pose's `placement` puts the model in.
    SK_IN_WORLD = -3, // For a collider that each frame places. Such colliders come last.
    SK_NO_CENTER = -4,
};

// A slack rope scales its bone, or keeps its length and moves its children or itself.
typedef enum SkSlack { SK_SHORTENS, SK_MOVES_CHILDREN, SK_MOVES_ITSELF } SkSlack;

// This is a node's transform in its parent's coordinates.
typedef struct SkLocal {
    SkVec3 translation;
    SkQuat rotation;
    SkVec3 scale;
} SkLocal;

// A rig needs the nodes that it names, and all their ancestors.
typedef struct SkRigNode {
    SkQuat rest_rotation; // These two are read only with `is_led_in`.
    SkVec3 rest_translation;
    int32_t parent;      // An earlier node, or SK_IN_MODEL.
    int32_t spring;      // The spring that is on this node or that it follows, or -1.
    int32_t is_follower; // Not 0 if it only hangs from that spring, and keeps its own shape.
    int32_t is_led_in;   // Not 0 if a start leads it in from its rest pose.
} SkRigNode;

typedef struct SkRigSpring {
    SkVec3 tip, side; // In the node's coordinates. The X of the limits is along `side`.
    SkVec3 push;      // m/s^2. Like the wind's direction among the settings, this has Z up.
    double length;    // Meters, or 0 for the distance to the tip.
    double squash;
    int32_t node;
    int32_t tip_node; // The tip is at this node's origin, or with -1 at `tip`.
    int32_t object;   // The collision radius scales with this node, or with SK_IN_MODEL.
    int32_t center;   // The node whose motion it does not feel, SK_IN_MODEL or SK_NO_CENTER.
    int32_t slack;    // An SkSlack.
} SkRigSpring;

// This takes the points of a deforming mesh into the coordinates of a node that moves them.
typedef struct SkSkinJoint {
    SkTransform transform;
    int32_t node;
} SkSkinJoint;

typedef struct SkRigCollider {
    SkTransform transform; // From the shape's coordinates to its node's.
    SkVec3 size;           // This and the next are as in SkPlacement, at a scale of 1.
    double half_length;
    int32_t node;
    int32_t scales;    // Not 0 if its size follows the scale of its transform.
    int32_t gives_way; // Not 0 for a plane that sinks with the body on it.
    int32_t is_worn;   // Not 0 if the lead-in moves it.

    // These are for SK_DEFORMING_MESH, which needs none of the above but `is_worn`.
    int32_t joint_count;
    const SkSkinJoint* joints;
    const float* points;       // Three for each point of the mesh.
    const int32_t* influences; // Four of the joints for each point,
    const float* weights;      // and their weights, which add up to 1.
} SkRigCollider;

// This is one of Blender's wind fields, which blows along the Z of its transform.
typedef struct SkWindField {
    SkTransform transform;
    double strength; // m/s^2
    double falloff_power, least_distance, most_distance;
    int32_t node;
    int32_t is_flat; // Not 0 if distances are from its plane, and not from its origin.
} SkWindField;

typedef struct SkRigDef {
    SkSolverDef solver;
    double unit;              // The meters in the unit of length that it is solved in.
    double teleport_distance; // Meters. A longer move between two poses is no motion.

    // With 0, a pose is asked for at each step. Otherwise poses are asked for at this rate, up to
    // four poses ahead of time, and are interpolated exactly as in Blender.
    double poses_per_second;

    const SkRigNode* nodes;
    const SkRigSpring* springs;     // One for each spring of `solver`.
    const SkRigCollider* colliders; // One for each collider of `solver`.
    const SkWindField* winds;
    int32_t node_count, wind_count;
    int32_t anchor; // The lead-in holds this node still. It may be SK_IN_MODEL.
} SkRigDef;

// A start takes new gusts of wind from the springs' places. A replay keeps those of the last start.
typedef enum SkRestart { SK_GOES_ON, SK_STARTS, SK_REPLAYS } SkRestart;

// This is what the game knows once a frame. A part of it that is not finite keeps its last value.
typedef struct SkRigFrame {
    double seconds;       // A clock. After a leap or a step back, the rig restarts by itself.
    double start_seconds; // With `restarts`, the springs settle at this earlier time.
    SkTransform world;    // From the level to the world.
    SkVec3 wind;          // m/s^2
    int32_t restarts;     // An SkRestart.
    int32_t teleports;    // Not 0 if the springs must not feel this frame's move.
    const SkTransform* colliders; // One for each collider that is SK_IN_WORLD.
} SkRigFrame;

// This is the model's animation at one time, without the swing.
typedef struct SkRigPose {
    SkTransform placement; // From the model to the level. For a model alone, the identity.
    int32_t cuts;          // This changes where the pose may leap, as a clip starts over.
    const SkLocal* locals; // One for each node.
} SkRigPose;

// Return the bytes that a rig needs, or 0 for a definition that sk_create_rig would refuse.
SK_API size_t sk_rig_size(const SkRigDef* def);
SK_API SkStatus sk_create_rig(SkRig* memory, size_t size, const SkRigDef* def);

// Go on with the motion of a rig whose definition differs only in the colliders of the world.
SK_API SkStatus sk_take_over_rig(SkRig* rig, const SkRig* earlier);

// Begin a frame. Then call sk_follow_pose once, or sk_add_pose for as long as sk_wants_pose says.
SK_API SkStatus sk_begin_frame(SkRig* rig, const SkRigFrame* frame);

// Take the frame's steps, through poses between the last frame's and this one.
SK_API SkStatus sk_follow_pose(SkRig* rig, const SkRigPose* pose);

// Take as many of the frame's steps as the poses so far allow. If another pose is needed, write its
// time and return 1. A pose that is not finite counts as the one before it.
SK_API int32_t sk_wants_pose(SkRig* rig, double* seconds);
SK_API SkStatus sk_add_pose(SkRig* rig, const SkRigPose* pose);

// Add the swing of the frame's time to that time's pose, and write each node's local transform.
// Only those of the nodes that have or follow a spring differ from the pose's. Do not use them
// after SK_BAD_NUMBER, which tells of a pose that is not finite.
SK_API SkStatus sk_show_pose(SkRig* rig, const SkRigPose* pose, SkTransform* locals);
