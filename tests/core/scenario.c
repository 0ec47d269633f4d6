#include "scenario.h"

#include "swaykit.h"

#include <stdbool.h>

enum { GRID = 5, MESH_POINTS = GRID * GRID, MESH_TRIANGLES = 2 * (GRID - 1) * (GRID - 1) };

// A deforming mesh has this many samples, each four steps after the one before.
enum { MAX_COLLIDERS = 4, MESH_SAMPLES = 6, STEPS_PER_SAMPLE = 4 };

typedef struct Scenario {
    const uint8_t* bytes;
    size_t left;
    bool is_wild; // Numbers may be absurd, and indices and counts wrong.
    uint64_t hash;
    int32_t columns, rows;
    double spacing;
    SkSolverDef def;
    const SkMeshSample* samples[MAX_COLLIDERS][MESH_SAMPLES];
} Scenario;

static void require(bool condition) {
    if (!condition) {
        __builtin_trap();
    }
}

static int32_t choose(Scenario* s, int32_t count) {
    if (s->left == 0) {
        return 0;
    }
    s->left--;
    return *s->bytes++ % count;
}

static bool goes_wrong(Scenario* s) { return s->is_wild && choose(s, 256) == 255; }

static double number(Scenario* s, double low, double high) {
    static const double absurd[] = {
        0, 1e-300, 1e-9, 1e9, -1e9, 1e150, -1e299, __builtin_inf(), __builtin_nan("")};
    if (s->is_wild && choose(s, 256) > 250) {
        return absurd[choose(s, sizeof absurd / sizeof absurd[0])];
    }
    return low + (high - low) * choose(s, 256) / 255;
}

static int32_t index_or_wrong(Scenario* s, int32_t right) {
    static const int32_t wrong[] = {-1, -2, INT32_MIN, INT32_MAX, 1 << 20, 0, 1,
                                    2,  3,  7,         12,        29,      30};
    return goes_wrong(s) ? wrong[choose(s, sizeof wrong / sizeof wrong[0])] : right;
}

// Only the caller can know that an array is too short, so a wrong count is never slightly too
// large.
static int32_t count_or_wrong(Scenario* s, int32_t right) {
    const int32_t wrong[] = {-1, INT32_MIN, INT32_MAX, 0, right / 2};
    return goes_wrong(s) ? wrong[choose(s, sizeof wrong / sizeof wrong[0])] : right;
}

static void* array_of(int32_t count, size_t size) { return allocate((size_t)count * size); }
static void* maybe_null(Scenario* s, void* pointer) { return goes_wrong(s) ? NULL : pointer; }

static SkVec3 vector(Scenario* s, double size) {
    SkVec3 v;
    v.x = number(s, -size, size);
    v.y = number(s, -size, size);
    v.z = number(s, -size, size);
    return v;
}

static void add_to_hash(Scenario* s, const void* data, size_t size) {
    for (size_t i = 0; i < size; i++) {
        s->hash = (s->hash ^ ((const uint8_t*)data)[i]) * 0x100000001b3U;
    }
}

static bool succeeds(Scenario* s, SkStatus status) {
    require(status == SK_OK || s->is_wild);
    s->hash = s->hash * 31 + status;
    return status == SK_OK;
}

// Return the points of a bumpy grid, or of one that is rolled up into a bumpy tube.
static float* make_points(Scenario* s, bool is_tube) {
    static const double around[GRID] = {0, 1, 0, -1, 0};
    float* points = array_of(3 * MESH_POINTS, sizeof(float));
    for (int32_t i = 0; i < MESH_POINTS; i++) {
        double height = number(s, -0.5, 0.5);
        height = is_tube ? around[(i + 1) % GRID % (GRID - 1)] * (1 + height) : height;
        points[3 * i] = (float)(is_tube ? around[i % GRID] : i % GRID - 2);
        points[3 * i + 1] = (float)(i / GRID - 2);
        points[3 * i + 2] = height > 1e38 || height < -1e38 ? __builtin_inff() : (float)height;
    }
    return points;
}

static int32_t* make_corners(Scenario* s) {
    int32_t* corners = array_of(3 * MESH_TRIANGLES, sizeof(int32_t));
    for (int32_t i = 0; i < 3 * MESH_TRIANGLES; i++) {
        static const int32_t offsets[] = {0, 1, GRID + 1, 0, GRID + 1, GRID};
        int32_t quad = i / 6;
        corners[i] = index_or_wrong(s, quad + quad / (GRID - 1) + offsets[i % 6]);
    }
    return corners;
}

static const SkMesh* make_mesh(Scenario* s) {
    float* points = make_points(s, false);
    int32_t* corners = make_corners(s);
    int32_t triangles = count_or_wrong(s, 1 + choose(s, MESH_TRIANGLES));
    size_t size = sk_mesh_size(triangles) / (goes_wrong(s) ? 2 : 1);
    SkMesh* mesh = allocate(size);
    int32_t point_count = count_or_wrong(s, MESH_POINTS);
    SkStatus status =
        sk_create_mesh(mesh, size, points, point_count, corners, triangles, choose(s, 2));
    return succeeds(s, status) ? mesh : NULL;
}

static const SkMeshSample* make_sample(Scenario* s, const SkDeformingMesh* mesh, bool is_tube) {
    size_t size = sk_mesh_sample_size(mesh) / (goes_wrong(s) ? 2 : 1);
    SkMeshSample* sample = allocate(size);
    float* points = maybe_null(s, make_points(s, is_tube));
    int32_t count = count_or_wrong(s, MESH_POINTS);
    return succeeds(s, sk_create_mesh_sample(sample, size, mesh, points, count)) ? sample : NULL;
}

// Make a mesh whose triangles are cut into shells of any kind, whether that suits them or not. They
// are there twice, so that a shell can have more than one cluster.
static const SkDeformingMesh* make_deforming_mesh(Scenario* s, const SkMeshSample** samples) {
    bool is_tube = choose(s, 2);
    int32_t* grid = make_corners(s);
    int32_t* corners = array_of(6 * MESH_TRIANGLES, sizeof(int32_t));
    for (int32_t i = 0; i < 6 * MESH_TRIANGLES; i++) {
        corners[i] = grid[i % (3 * MESH_TRIANGLES)];
    }
    int32_t triangles = 1 + choose(s, 2 * MESH_TRIANGLES);
    int32_t shell_count = choose(s, 2) ? 1 : 1 + choose(s, triangles);
    SkShell* shells = array_of(shell_count, sizeof(SkShell));
    for (int32_t i = 0; i < shell_count; i++) {
        shells[i].triangle_count = index_or_wrong(s, (triangles + i) / shell_count);
        shells[i].kind = index_or_wrong(s, choose(s, SK_GROUND + 1));
    }
    SkDeformingMeshDef def;
    def.points = maybe_null(s, make_points(s, is_tube));
    def.corners = maybe_null(s, corners);
    def.shells = maybe_null(s, shells);
    def.point_count = count_or_wrong(s, MESH_POINTS);
    def.triangle_count = count_or_wrong(s, triangles);
    def.shell_count = count_or_wrong(s, shell_count);
    size_t size = sk_deforming_mesh_size(triangles, shell_count) / (goes_wrong(s) ? 2 : 1);
    SkDeformingMesh* mesh = allocate(size);
    if (!succeeds(s, sk_create_deforming_mesh(mesh, size, &def))) {
        return NULL;
    }
    for (int k = 0; k < MESH_SAMPLES; k++) {
        samples[k] = k == 0 || choose(s, 2) ? make_sample(s, mesh, is_tube) : samples[k - 1];
    }
    return mesh;
}

// These are ordinary upper values, in the order of SkSetting.
static const double LARGE_SETTINGS[SK_SETTING_COUNT] = {
    80, 10,  10,  0, 2,    8, 1, 180, 1, 0.1, 0.7, 3,   1,    1,
    1,  0.1, 0.3, 1, 0.04, 1, 1, 0.1, 0, 180, 0,   180, 0.05, 1};

// Leave each axis free, or limit it, or lock it for a hinge. Most heads do not lag.
static void choose_controls(Scenario* s, double* settings) {
    for (int least = SK_LIMIT_X_DEGREES_LEAST; least <= SK_LIMIT_Z_DEGREES_LEAST; least += 2) {
        int32_t kind = choose(s, 6);
        settings[least] = kind < 4 ? -180 : number(s, -90, 10) * (kind == 4);
        settings[least + 1] = kind < 4 ? 180 : number(s, -10, 90) * (kind == 4);
    }
    settings[SK_MAX_OFFSET] *= choose(s, 3) == 0;
}

// Make a grid of chains, of which some are joined into a sheet or a ring.
static void make_springs(Scenario* s) {
    int32_t count = s->columns * s->rows;
    SkSpringDef* springs = array_of(count, sizeof(SkSpringDef));
    int32_t* links = array_of(2 * count, sizeof(int32_t));
    int32_t joined = s->columns > 1 ? choose(s, s->columns + 1) : 0;
    int32_t link_count = 0;
    int32_t flags = choose(s, 3) ? 0 : SK_COLLIDES_WITH_CLOTH;
    for (int32_t i = 0; i < count; i++) {
        int32_t beside = i / s->rows < joined ? (i + s->rows) % count : -1;
        springs[i].parent = index_or_wrong(s, i % s->rows ? i - 1 : -1);
        springs[i].group = index_or_wrong(s, 0);
        springs[i].beside = index_or_wrong(s, beside);
        springs[i].flags = index_or_wrong(s, choose(s, 4) ? flags : choose(s, 16));
        bool is_new = i == 0 || choose(s, 8) == 7;
        for (int k = 0; k < SK_SETTING_COUNT; k++) {
            springs[i].settings[k] =
                is_new ? number(s, 0, LARGE_SETTINGS[k]) : springs[0].settings[k];
        }
        if (is_new) {
            choose_controls(s, springs[i].settings);
        }
        if (beside >= 0 && choose(s, 8) < 7) {
            links[2 * link_count] = index_or_wrong(s, i);
            links[2 * link_count++ + 1] = index_or_wrong(s, beside);
        }
    }
    s->def.springs = maybe_null(s, springs);
    s->def.spring_count = count_or_wrong(s, count);
    s->def.links = maybe_null(s, links);
    s->def.link_count = count_or_wrong(s, link_count);
}

static void make_colliders(Scenario* s) {
    int32_t count = choose(s, MAX_COLLIDERS + 1);
    int32_t springs = s->columns * s->rows;
    SkColliderDef* colliders = array_of(count, sizeof(SkColliderDef));
    int32_t* stopped = array_of(count * springs, sizeof(int32_t));
    int32_t total = 0;
    for (int32_t i = 0; i < count; i++) {
        int32_t shape = choose(s, 2) ? SK_CAPSULE : choose(s, SK_DEFORMING_MESH + 3);
        shape = shape < SK_DEFORMING_MESH ? shape : SK_DEFORMING_MESH;
        int32_t first = choose(s, 4) && shape != SK_PIN ? 0 : choose(s, springs);
        colliders[i].mesh = shape == SK_MESH ? make_mesh(s) : NULL;
        colliders[i].deforming_mesh =
            shape == SK_DEFORMING_MESH ? make_deforming_mesh(s, s->samples[i]) : NULL;
        // A pin holds one spring, though it may be given more.
        int32_t stop = shape == SK_PIN && choose(s, 4) ? first + 1 : springs;
        colliders[i].shape = index_or_wrong(s, shape);
        colliders[i].carrier = index_or_wrong(s, first - 1);
        colliders[i].spring_count = index_or_wrong(s, stop - first);
        for (int32_t spring = first; spring < stop; spring++) {
            stopped[total++] = index_or_wrong(s, spring);
        }
    }
    s->def.colliders = maybe_null(s, colliders);
    s->def.collider_count = count_or_wrong(s, count);
    s->def.stopped_springs = maybe_null(s, stopped);
    s->def.stopped_count = count_or_wrong(s, total);
}

// Return a point that goes back and forth along `way`, once in 24 steps.
static SkVec3 moved(SkVec3 point, SkVec3 way, int32_t step) {
    double x = step % 24 / 12.0 - 1;
    double share = (1 - x * x) * (1 - x * x);
    return (SkVec3){point.x + way.x * share, point.y + way.y * share, point.z + way.z * share};
}

static SkMount* animate_springs(Scenario* s, int32_t steps) {
    int32_t count = s->def.spring_count;
    SkMount* mounts = array_of(steps * count, sizeof(SkMount));
    SkVec3 way = vector(s, choose(s, 2) * 0.3);
    for (int32_t i = 0; i < count; i++) {
        bool is_root = i % s->rows == 0;
        SkQuat rotation = {1, is_root ? -1 : 0, 0, 0};
        rotation.z = number(s, -0.05, 0.05);
        SkVec3 head = {(i / s->rows - s->columns / 2) * s->spacing, 0, 0};
        double length = number(s, s->spacing, 1.1 * s->spacing);
        for (int32_t step = 0; step < steps; step++) {
            SkVec3 at = is_root ? moved(head, way, step) : (SkVec3){0, 0, 0};
            mounts[step * count + i] = (SkMount){rotation, at, length};
        }
    }
    return mounts;
}

static SkPlacement* animate_colliders(Scenario* s, int32_t steps) {
    int32_t count = s->def.collider_count;
    SkPlacement* placements = array_of(steps * count, sizeof(SkPlacement));
    for (int32_t i = 0; i < count; i++) {
        SkVec3 position = vector(s, 0.25);
        SkVec3 way = vector(s, 0.5);
        SkVec3 turn = vector(s, 1);
        double radius = number(s, 0.03, 0.2);
        SkVec3 size = {radius, choose(s, 4) ? radius : number(s, 0.03, 0.2), radius};
        double half_length = number(s, -0.1, 0.3);
        position.z -= 0.3;
        for (int32_t step = 0; step < steps; step++) {
            SkVec3 v = moved((SkVec3){0, 0, 0}, turn, step);
            placements[step * count + i] =
                (SkPlacement){{1, v.x, v.y, v.z}, moved(position, way, step), size, half_length};
        }
    }
    return placements;
}

// Return a mesh's pose at a step. It goes round its samples, and moves as its placement does.
static SkMeshPose mesh_pose(const SkMeshSample* const* samples, const SkPlacement* placements,
                            int32_t stride, int32_t step, int32_t steps) {
    SkMeshPose pose;
    for (int32_t k = 0; k < 4; k++) {
        int32_t sample = step / STEPS_PER_SAMPLE + k;
        int32_t at = sample * STEPS_PER_SAMPLE < steps ? sample * STEPS_PER_SAMPLE : steps - 1;
        const SkPlacement* own = &placements[at * stride];
        double shear = own->rotation.x * own->size.x;
        pose.samples[k] = samples[sample % MESH_SAMPLES];
        pose.transforms[k] = (SkTransform){{own->half_length, shear, 0},
                                           {-shear, own->size.y, 0},
                                           {0, 0, own->size.z},
                                           own->position};
    }
    pose.share = step % STEPS_PER_SAMPLE / (double)STEPS_PER_SAMPLE;
    pose.is_straight = step % 7 == 0;
    return pose;
}

static SkMeshPose* animate_meshes(Scenario* s, const SkPlacement* placements, int32_t steps) {
    int32_t colliders = s->def.collider_count;
    int32_t meshes = 0;
    for (int32_t i = 0; i < colliders; i++) {
        meshes += s->def.colliders[i].shape == SK_DEFORMING_MESH;
    }
    SkMeshPose* poses = array_of(2 * steps * meshes, sizeof(SkMeshPose));
    int32_t count = 0;
    for (int32_t i = 0; i < 2 * steps * colliders; i++) {
        int32_t own = i / 2 % colliders;
        if (s->def.colliders[own].shape == SK_DEFORMING_MESH) {
            int32_t step = i / 2 / colliders + i % 2;
            poses[count++] = mesh_pose(s->samples[own], placements + own, colliders, step, steps);
        }
    }
    if (count > 0 && s->is_wild && choose(s, 8) == 0) {
        SkMeshPose* pose = &poses[choose(s, count)];
        pose->share = number(s, -0.1, 2.1);
        pose->transforms[1].x = vector(s, 9);
        pose->samples[3] = s->samples[choose(s, colliders)][0];
    }
    return poses;
}

// Return an optional array of flags, with one of them set.
static uint8_t* one_flag(Scenario* s, int32_t count) {
    if (count == 0 || choose(s, 4) < 3) {
        return NULL;
    }
    uint8_t* flags = array_of(count, 1);
    int32_t set = choose(s, count);
    for (int32_t i = 0; i < count; i++) {
        flags[i] = i == set;
    }
    return flags;
}

// Return an array whose numbers go evenly from one value to another.
static void* ramp(Scenario* s, int32_t count) {
    double* numbers = array_of(count, sizeof(double));
    double first = number(s, 0, 2);
    double last = number(s, 0, 2);
    for (int32_t i = 0; i < count; i++) {
        numbers[i] = first + (last - first) * i / count;
    }
    return numbers;
}

static SkAnimation make_animation(Scenario* s, int32_t steps) {
    int32_t poses = steps * s->def.spring_count;
    int32_t keyed = choose(s, 3);
    int32_t* settings = array_of(keyed, sizeof(int32_t));
    for (int32_t k = 0; k < keyed; k++) {
        settings[k] = index_or_wrong(s, choose(s, SK_SETTING_COUNT));
    }
    SkAnimation animation;
    animation.mounts = maybe_null(s, animate_springs(s, steps));
    SkPlacement* placements = animate_colliders(s, steps);
    animation.placements = maybe_null(s, placements);
    animation.mesh_poses = maybe_null(s, animate_meshes(s, placements, steps));
    animation.velocities = choose(s, 2) ? ramp(s, 3 * poses) : NULL;
    animation.breezes = choose(s, 2) ? ramp(s, 3 * poses) : NULL;
    animation.resets = one_flag(s, poses);
    animation.jumps = one_flag(s, steps * s->def.collider_count);
    animation.keyed_settings = maybe_null(s, settings);
    animation.keyed_values = maybe_null(s, ramp(s, keyed * poses));
    animation.step_count = count_or_wrong(s, steps);
    animation.spring_count = index_or_wrong(s, s->def.spring_count);
    animation.collider_count = index_or_wrong(s, s->def.collider_count);
    animation.keyed_count = count_or_wrong(s, keyed);
    return animation;
}

static void check_swings(Scenario* s, const SkSwing* swings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        SkQuat q = swings[i].rotation;
        double squared = q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z;
        require(squared > 1 - 1e-9 && squared < 1 + 1e-9);
        require(swings[i].length_scale >= 0.05 && swings[i].length_scale <= 1.5);
        require(swings[i].twist - swings[i].twist == 0);
        SkVec3 offset = swings[i].offset;
        require(offset.x - offset.x == 0 && offset.y - offset.y == 0 && offset.z - offset.z == 0);
    }
    add_to_hash(s, swings, count * sizeof(SkSwing));
}

static SkSolver* make_solver(Scenario* s) {
    size_t size = sk_solver_size(&s->def) - (goes_wrong(s) && sk_solver_size(&s->def));
    SkSolver* solver = allocate(size);
    return succeeds(s, sk_create_solver(solver, size, &s->def)) ? solver : NULL;
}

// Step the solver, and a new one from a copy of its state. The two must give the same bits.
static void step_twice(Scenario* s, SkSolver* solver, int32_t steps) {
    size_t size = sk_state_size(solver);
    size_t count = (size_t)(steps * s->def.spring_count);
    uint8_t* state = allocate(size);
    SkSwing* first = allocate(count * sizeof(SkSwing));
    SkSwing* second = allocate(count * sizeof(SkSwing));
    SkAnimation animation = make_animation(s, steps);
    SkSolver* copy = make_solver(s);
    if (!copy || !succeeds(s, sk_save_state(solver, state, size)) ||
        !succeeds(s, sk_step(solver, &animation, first, count))) {
        return;
    }
    check_swings(s, first, count);
    int32_t damaged = s->is_wild ? choose(s, 32) : 0;
    for (int32_t i = 0; i < damaged; i++) {
        size_t at = (size_t)choose(s, 256) * 256;
        at = (at + (size_t)choose(s, 256)) % size;
        state[at] = (uint8_t)choose(s, 256);
    }
    require(sk_load_state(copy, state, size) == SK_OK);
    require(sk_step(copy, &animation, second, count) == SK_OK);
    for (size_t i = 0; i < count * sizeof(SkSwing) && damaged == 0; i++) {
        require(((uint8_t*)first)[i] == ((uint8_t*)second)[i]);
    }
}

// Start again from, and steer to, swings that need not be of unit length, within their limits or
// outside the colliders.
static void resume(Scenario* s, SkSolver* solver) {
    int32_t count = 2 * s->def.spring_count;
    SkSwing* swings = array_of(count, sizeof(SkSwing));
    for (int32_t i = 0; i < count; i++) {
        SkVec3 turn = vector(s, 0.5);
        double length_scale = number(s, 0.9, 1.1);
        swings[i] = (SkSwing){{1, turn.x, turn.y, turn.z}, length_scale, number(s, -1, 1), turn};
    }
    SkAnimation poses = make_animation(s, 2 + choose(s, 2));
    size_t given = (size_t)count_or_wrong(s, count);
    if (succeeds(s, sk_resume(solver, &poses, maybe_null(s, swings), given))) {
        size_t half = (size_t)count_or_wrong(s, count / 2);
        double share = number(s, 0, 1);
        double braking = number(s, 0, 1);
        succeeds(s, sk_steer(solver, maybe_null(s, swings), half, share, braking));
        step_twice(s, solver, 1 + choose(s, 12));
    }
}

uint64_t run_scenario(const uint8_t* bytes, size_t size) {
    Scenario scenario = {.bytes = bytes, .left = size};
    Scenario* s = &scenario;
    s->is_wild = choose(s, 2);
    s->columns = 1 + choose(s, 6);
    s->rows = 1 + choose(s, 5);
    s->spacing = number(s, 0.05, 0.2);
    s->def.step = number(s, 1.0 / 60, 1.0 / 50);
    s->def.period = choose(s, 2) * number(s, 0.5, 10);
    make_springs(s);
    make_colliders(s);
    SkSolver* solver = make_solver(s);
    if (!solver) {
        return s->hash;
    }
    size_t count = (size_t)s->def.spring_count;
    SkSwing* swings = allocate(count * sizeof(SkSwing));
    SkAnimation lead_in = make_animation(s, 1 + choose(s, 6));
    if (succeeds(s, sk_start(maybe_null(s, solver), &lead_in, swings, count))) {
        check_swings(s, swings, count);
    }
    step_twice(s, solver, 1 + choose(s, 48));
    if (choose(s, 2)) {
        resume(s, solver);
    }
    return s->hash;
}
