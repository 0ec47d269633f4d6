// SPDX-License-Identifier: MIT
// This file defines the solver's data. `stages.h` lists the functions that work on it.
//
// An island is a set of springs that act on each other. Islands are solved one at a time, and all
// indices inside one count from its first spring, with parents before their children.
//
// A force that turns with what it pushes on also resists that turn. This is geometric stiffness. It
// has no part in the balance, but steadies the solve: as `tension` in a bone, and `bracing` at a
// tip.
#pragma once

#include "controls.h"
#include "deforming.h"
#include "elementary.h"
#include "shapes.h"
#include "vector.h"

// Cloth divides each step into this many.
enum { CLOTH_SUBSTEPS = 2 };

// The wind is a sum of sine waves: three for each axis that wander, two that ripple, and one gust.
enum { WANDER_WAVES = 9, RIPPLE_WAVES = 6, GUST_WAVE = 15, WAVE_COUNT = 16 };

// Radians, or fractions of a length, by which the state may pass a limit. The output never does.
#define LIMIT_GIVE 1e-3

// ---- What never changes ----

typedef struct Spring {
    int32_t index;  // In the caller's arrays.
    int32_t parent; // Or -1.
    int32_t root, group;
    int32_t beside; // The other side of this spring's panel of cloth, or -1.
    int32_t pin;    // The collider that holds its tip, or -1.
    bool is_rope, pulls, bumps, collides_with_cloth, has_link;
    bool is_linked_beside; // The lower edge of its panel is a link.
} Spring;

// An island learns the order of this many sheets. Any more still collide, on both their sides.
enum { ORDERED_SHEETS = 64 };

// This is a spring's place among the layers of cloth and hair (see layers.h).
typedef struct Layout {
    int32_t layer, next; // The first and the next spring of its layer. `next` may be -1.
    int32_t panel;       // The spring whose panel its bone borders, or -1 in a strand.
    int32_t sheet;       // Its sheet's number, below ORDERED_SHEETS, or -1.
    int32_t child_count;
    bool collides, has_panel;
    bool is_top;      // No piece above has its head and its upper edge.
    bool is_reversed; // Its panel's row runs the other way from its sheet's first.
} Layout;

typedef struct Link {
    int32_t a, b;
} Link;

typedef struct Collider {
    const SkMesh* mesh;
    SkShape shape;
    int32_t carrier; // In the island of the springs that it stops, or -1.
} Collider;

// A use is one collider and the springs of one island that it stops.
typedef struct Use {
    int32_t collider;
    int32_t first, count; // In `SkSolver.stopped` and `SkSolver.sides`.
} Use;

// ---- The state, which is saved and loaded, and so holds no pointer and no index ----

typedef struct Joint {
    Quat rotation;
    double extent; // The length divided by the animated length.
    double spin;   // Radians of the `twist` setting.
} Joint;

// This is how a chain is built, as measured in its first pose. All lengths are in meters.
typedef struct Proportions {
    double length;
    double gap;        // From the parent's tip to the head.
    double from_root;  // The length of the chain down to the tip.
    double reach;      // The lever of what the spring carries, divided by its own length.
    double give_share; // How many joints like this one would make up the chain.
} Proportions;

// These follow from the settings and the proportions, and are worked out when a setting changes.
typedef struct Coefficients {
    double inertia;           // kg, fitted to the step.
    double drag;              // kg/s against the tip's motion through the world.
    double own_damping;       // 1/s beyond the parent's, which acts in the joint.
    double stiffness;         // 1/s^2, with `bend`.
    double carried_mass;      // kg of the spring and all below it.
    double joint_mass;        // kg by which the joint's stiffness and damping are multiplied.
    double joint_scale;       // N/m. About how hard the joint is to turn within one step.
    double link_firmness;     // N/m of a link under tension.
    double firmness;          // N/m of a contact.
    double strength;          // N beyond which a contact gives way.
    double lasting_strength;  // The same once the spring is trapped.
    double lift;              // N upward, of gravity or buoyancy.
    CosSin limit;             // Of half the largest swing.
    CosSin loose_limit;       // The same with LIMIT_GIVE.
    double shortest, longest; // Extents.
    uint8_t has_axis_limits;
    AxisLimit axis_limits[2]; // About X and Z.
} Coefficients;

typedef struct SpringState {
    Joint joint, last_joint;
    Vec3 tip;                 // m
    Vec3 move;                // m that the tip moved in the last step.
    Vec3 velocity;            // m/s
    Vec3 gain;                // m/s that the velocity changed by in the last step.
    Vec3 target, target_move; // The same as `tip` and `move`, of the animated tip.
    SkMount mount;            // The last input.
    Vec3 breeze;              // m/s^2
    double settings[SK_SETTING_COUNT];
    Proportions proportions;
    Coefficients coefficients;
} SpringState;

// This is kept up only in islands that have links, colliders or bumps. Pairs are of the last step
// and the one before.
typedef struct ContactState {
    Vec3 head, tip;     // m, where the joints put them.
    Vec3 head_velocity; // m/s, of a root.
    double bracing[2];  // N/m of sideways stiffness that the rows' forces give the tip.
    double tension[2];  // N of the rows' forces on all that the spring carries.
    double pressure;    // N with which the tip and its surroundings press on colliders.
    double trapped;     // From 0 to 1: for how long that has been more than a resting weight.
    Vec3 resting_place; // m, where the tip was when IslandState.calm_time began.
    Vec3 shear;         // m by which static friction is strained.
    Vec3 escape;        // The way back through a limb, for cloth on its wrong side.
    double escape_time; // Seconds for which the cloth still goes that way.
    double escape_side; // The side on which the limb in its panel belongs, or 0.

    Vec3 layer_shear;      // As `shear`, on another layer.
    double returning_time; // Seconds for which it is still drawn to its side of other layers.
    double loose_time;     // Seconds for which it still passes through cloth that it has crossed.
    double astray_time;    // Seconds for which it has lain on the wrong side of a layer,
    uint8_t is_astray;     // as it did in the last step.
} ContactState;

// Peers are the pieces of one layer, or any two strands.
enum { BETWEEN_LAYERS, AMONG_PEERS };

// This is what a spring that collides with cloth has learned from the rest pose. A reset keeps it.
typedef struct LayerState {
    double radii[2][2];           // The most m, by the enum above, at the head and at the tip.
    int8_t sides[ORDERED_SHEETS]; // In a layer's first spring: 1 in front of a sheet, -1 behind.
} LayerState;

typedef struct AirState {
    CosSin phases[WAVE_COUNT];
} AirState;

typedef struct ColliderState {
    SkPlacement placement; // The last input.
    Frame carried;         // Where its carrier last put it.
} ColliderState;

typedef struct IslandState {
    double tangled_time;  // Seconds for which its cloth has tried to get back through a limb.
    double calm_time;     // Seconds since its input last changed, or its cloth last strayed.
    double contact_time;  // Seconds for which it still counts as lying on something.
    double pin_delay;     // Before the start, the share of their way that pins have yet to go.
    uint8_t jiggle_steps; // For how many steps, up to 2, the places of its heads are known.
    uint8_t is_asleep;
    uint8_t is_pressed; // Some spring has a pressure.
    uint8_t is_led_in;  // The lead-in has moved it.
    uint8_t is_held;    // Some row acted on it while it sought its balance.
} IslandState;

typedef struct SolverState {
    double step_number;
} SolverState;

// ---- Working memory, which holds nothing from one step to the next ----

// This is a rigid motion (a spin, then the move at the chain's root) or a torque and a force.
typedef struct Spatial {
    double v[6];
} Spatial;

// This is one spring's part of a motion or of a load. The joint has three freedoms: radians about
// its X and its Z, and extent. In a motion, `body` is the sum of the joints' motions from the root.
typedef struct Element {
    double joint[3];
    Spatial body;
} Element;

// This is a spring during one solve. Positions are in the world, in meters.
typedef struct Body {
    SkMount next_mount, mount; // At the end of the step, and of this substep.
    Quat animated;             // The rotation with no swing.
    Vec3 target, target_velocity;

    Joint joint;   // The guess, which each solve improves.
    Quat rotation; // It includes the spin.
    Vec3 head, tip, direction;
    Vec3 solved_tip;

    Vec3 air;                         // N of wind.
    Vec3 push;                        // N that do not depend on the swing.
    Vec3 anchor;                      // Inertia and drag tie the tip to this point,
    double tie;                       // with this many N/m.
    Vec3 aim;                         // N m on the spring's direction, in the frame of its mount.
    double joint_stiffness;           // N m
    double extent_anchor, extent_tie; // As `anchor` and `tie`.
    double bracing, tension;          // As in ContactState.
    Vec3 sum;                         // Any sum over what the spring carries.
} Body;

// This is the energy of a spring to second order around the guess, and its factors (see tree.c).
typedef struct Node {
    Spatial freedoms[3];                  // The rigid motion for a unit of each freedom.
    Vec3 arm;                             // m from the chain's root to the tip.
    Vec3 force;                           // N on the tip.
    double tip_stiffness, turn_stiffness; // N/m, and N m against the body's rotation.
    double torques[3], stiffness[3];      // N m in the joint.
    double limit_firmness, extent_firmness, stretch_stiffness; // N m
    bool is_elastic;

    double joint_matrix[4]; // XX, XZ, ZZ and extent, with the limits that act.
    int extent_range;       // Which piece of the extent's energy that is for.
    bool is_at_limit;
    Spatial inertia[6];
    Spatial gains[3];
    double inverse[4];
} Node;

// This is a place on one bone, or a weighted sum of places on two.
typedef struct Site {
    int32_t springs[2]; // The second may be -1.
    double weights[2];
    double share; // From 0 at the heads to 1 at the tips.
} Site;

enum { MAX_ENDS = 4 };

// A row is a gap that a stiff spring keeps near 0: a link, a contact or friction.
typedef struct Row {
    Site site;
    Vec3 direction;                 // The gap grows as the site moves this way.
    double gap;                     // m at the guess.
    double last_gap;                // m as the last step ended.
    double closing, opening;        // N/m while the gap is below and above 0.
    double curvature;               // 1/m at which the direction or the lever changes.
    double value, slope, stiffness; // The gap, its rate along a search, and N/m, during a solve.
    bool is_contact, is_hit;
    double leaving_speed; // m/s along the direction, with which the site leaves a hit.

    // A row between two layers has a second site, whose weights are negative. The springs of both
    // are the row's ends.
    int32_t end_count, ends[MAX_ENDS];
    Spatial jacobian[MAX_ENDS]; // The gap's growth for a rigid motion of each end.
    Site other;
    double recovery; // m of its depth that it tries to undo in this step.
} Row;

// This is a row that acts and joins several springs.
typedef struct Coupling {
    int32_t row;
    double forces[MAX_ENDS]; // N on each end from the others' motion, during a solve.
} Coupling;

// This sums up the surfaces that a tip rubs on.
typedef struct Rub {
    double weight;
    Vec3 surface_move; // m, times the weight.
    Vec3 normal;       // Of the touch with the greatest weight,
    double greatest;   // which is this.
} Rub;

// This is a spring's bone in the frame of the collider that is being tested.
typedef struct Probe {
    int32_t use;      // Which use this is for. The other fields are stale for any other.
    double clearance; // m that the bone's middle is from the surface, less how far it has come.
    bool is_placed;   // The fields below are filled in.
    Segment now, before;
    Vec3 root;
    double root_depth; // m
} Probe;

typedef struct Piece Piece;

typedef struct SortKey {
    double key;
    int32_t index;
} SortKey;

// This is a collider at the start of a step and at the end of each substep of cloth.
typedef struct ColliderPath {
    Frame frames[CLOTH_SUBSTEPS + 1];
    bool has_moved, has_jumped;
} ColliderPath;

enum { CHANGE, RESIDUAL, NEWTON_STEP, PRECONDITIONED, SEARCH, SEARCH_LOAD, VECTOR_COUNT };

typedef enum Mode {
    PLAYING,
    RELAXING, // Before the start: time passes, but nothing bounces and the wind is steady.
    SEEKING,  // The same, but each step starts from rest, and so nothing rubs.
} Mode;

typedef struct Workspace {
    Body* bodies;
    Node* nodes;
    Element* vectors[VECTOR_COUNT];
    Row* rows;
    Coupling* couplings;
    Rub* rubs;
    Probe* probes;
    Piece* pieces;
    SortKey* keys;
    ColliderPath* paths;
    Surface* surfaces; // One for each collider. Only that of a deforming mesh has a mesh.
    int32_t row_count, coupling_count;
    int32_t layer_row_stop;        // The touches of layers may fill the rows up to here.
    int32_t path_before, path_now; // The indices in `frames` of this substep's start and end.
    Mode mode;
    bool is_extrapolated; // The guess comes from the last steps, and not from a solve.
    double surface_move;  // Meters that the fastest surface in touch has moved in this step.
    double tolerance;     // Joules by which an iterative solve may miss the least energy.
} Workspace;

typedef struct Island {
    SkSolver* solver;
    Workspace* work;
    Spring* springs;
    Layout* layouts; // This and `layers` are there only with `has_layers`.
    LayerState* layers;
    Link* links;
    Use* uses;
    SpringState* states;
    ContactState* contacts;
    ControlState* controls;
    AirState* air;
    IslandState* state;
    int32_t count, link_count, use_count, row_capacity;
    bool is_cloth, has_bumps, has_layers, has_pins, has_rows, carries_colliders;

    // A velocity is (new tip - tip - history * move) / span. A history of 1/3 makes that BDF2, and
    // 0 backward Euler.
    int32_t substeps;
    double step, history, span;
} Island;

struct SkSolver {
    uint64_t mark; // It tells a solver from other memory.
    double step, period;
    int32_t spring_count, collider_count, deforming_count, island_count, awake_count;
    bool is_started;
    Island* islands;
    Collider* colliders;
    int32_t* stopped;

    unsigned char* state_bytes;
    size_t state_size;
    SolverState* state;
    ColliderState* collider_states;
    int8_t* sides;      // Which side of each stopped spring's panel the collider belongs on, or 0.
    PanelState* panels; // One for each of those, if any collider deforms.

    Workspace work;
};

#define SOLVER_MARK 0x5377617953766c31U

// An island has room for this many rows for each spring, and one for each link.
enum { ROWS_PER_SPRING = 32 };

// One with layers has this many more for each spring.
enum { LAYER_ROWS_PER_SPRING = 24 };

static inline bool is_aligned(const void* pointer, size_t alignment) {
    return pointer && (uintptr_t)pointer % alignment == 0;
}

static inline bool is_within(int32_t value, int32_t low, int32_t stop) {
    return value >= low && value < stop;
}

// Return the seconds that a step stands for. The long steps before the start count as ordinary
// ones.
static inline double seconds_of(const Island* island) {
    return lesser(island->step, island->solver->step);
}

static inline double spatial_dot(const Spatial* a, const Spatial* b) {
    // Even and odd terms are summed apart, so that a compiler may work on both at once.
    double even = a->v[0] * b->v[0] + a->v[2] * b->v[2] + a->v[4] * b->v[4];
    double odd = a->v[1] * b->v[1] + a->v[3] * b->v[3] + a->v[5] * b->v[5];
    return even + odd;
}

static inline void spatial_add(Spatial* restrict sum, const Spatial* restrict a, double factor) {
    for (int k = 0; k < 6; k++) {
        sum->v[k] += a->v[k] * factor;
    }
}

static inline Spatial spatial_of(Vec3 angular, Vec3 linear) {
    return (Spatial){{angular.x, angular.y, angular.z, linear.x, linear.y, linear.z}};
}

static inline Vec3 angular_part(const Spatial* a) { return (Vec3){a->v[0], a->v[1], a->v[2]}; }
static inline Vec3 linear_part(const Spatial* a) { return (Vec3){a->v[3], a->v[4], a->v[5]}; }

// Return how far a rigid motion moves the point at `arm` from the chain's root.
static inline Vec3 move_at(const Spatial* motion, Vec3 arm) {
    return add(linear_part(motion), cross(angular_part(motion), arm));
}

static inline Site tip_site(int32_t spring) { return (Site){{spring, -1}, {1, 0}, 1}; }
