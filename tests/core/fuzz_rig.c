// This is libFuzzer's entry point for rigs. The input damages a sound definition that has every
// feature, and then makes up frames. Each array is a block of its own, for the sanitizer to watch.
#include "swaykit_rig.h"

#include <stdlib.h>

enum { NODES = 7, SPRINGS = 4, COLLIDERS = 5, POINTS = 4, FRAMES = 8 };

static const SkTransform IDENTITY = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}};
static const float CORNERS[3 * POINTS] = {0, 0, 0, 0.4F, 0, 0, 0, 0.4F, 0, 0, 0, 0.4F};
static const int32_t FACES[12] = {0, 2, 1, 0, 1, 3, 1, 2, 3, 2, 0, 3};

static const uint8_t* bytes;
static size_t left;
static void* blocks[64];
static size_t block_count;

static void* array_of(size_t count, size_t size) {
    return blocks[block_count++] = calloc(count, size);
}

static int32_t choose(int32_t count) {
    if (left == 0) {
        return 0;
    }
    left--;
    return *bytes++ % count;
}

static int32_t index_near(int32_t right) {
    static const int32_t wrong[] = {-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6, 7, INT32_MAX, INT32_MIN};
    return choose(128) == 127 ? wrong[choose(sizeof wrong / sizeof wrong[0])] : right;
}

static double number_near(double right, int32_t rarity) {
    static const double wrong[] = {0, -1, 1e-300, 0.3, 3, 1e9, -1e11, 1e200, __builtin_nan("")};
    return choose(rarity) == rarity - 1 ? wrong[choose(sizeof wrong / sizeof wrong[0])] : right;
}

static SkVec3 vector_near(double x, double y, double z) {
    x = number_near(x, 256);
    y = number_near(y, 256);
    return (SkVec3){x, y, number_near(z, 256)};
}

static void define_springs(SkRigDef* def) {
    SkSpringDef* defs = array_of(SPRINGS, sizeof *defs);
    SkRigSpring* springs = array_of(SPRINGS, sizeof *springs);
    SkRigNode* nodes = array_of(NODES, sizeof *nodes);
    for (int32_t i = 0; i < NODES; i++) {
        nodes[i] = (SkRigNode){.rest_rotation = {1, 0, 0, 0}, .is_led_in = i > 0};
        nodes[i].parent = index_near(i % 2 ? 0 : i - 1);
        nodes[i].spring = index_near(i <= SPRINGS ? i - 1 : i == 6 ? 3 : -1);
        nodes[i].is_follower = i == 6;
    }
    for (int32_t i = 0; i < SPRINGS; i++) {
        defs[i] = (SkSpringDef){.parent = index_near(i % 2 ? i - 1 : -1), .flags = choose(16)};
        defs[i].beside = index_near(i < 2 ? i + 2 : -1);
        for (int k = 0; k < SK_SETTING_COUNT; k++) {
            defs[i].settings[k] = k == SK_MAX_ANGLE_DEGREES ? 90 : choose(4) / 3.0;
        }
        springs[i] = (SkRigSpring){.tip = vector_near(0, -0.2, 0), .squash = 1, .slack = choose(3)};
        springs[i].node = index_near(i + 1);
        springs[i].tip_node = index_near(i % 2 ? -1 : i + 2);
        springs[i].object = index_near(0);
        springs[i].center = index_near(choose(2) ? 0 : SK_NO_CENTER);
    }
    def->solver.springs = defs;
    def->springs = springs;
    def->nodes = nodes;
}

static void define_skin(SkColliderDef* shape, SkRigCollider* skin) {
    SkShell shell = {4, SK_CLOSED_SHELL};
    size_t size = sk_deforming_mesh_size(4, 1);
    SkDeformingMesh* mesh = array_of(1, size);
    sk_create_deforming_mesh(mesh, size, &(SkDeformingMeshDef){CORNERS, FACES, &shell, 4, 4, 1});
    SkSkinJoint* joints = array_of(2, sizeof *joints);
    int32_t* influences = array_of(4 * POINTS, sizeof *influences);
    float* weights = array_of(4 * POINTS, sizeof *weights);
    for (int k = 0; k < 4 * POINTS; k++) {
        influences[k] = index_near(k % 2);
        weights[k] = 0.25F;
    }
    joints[0] = (SkSkinJoint){IDENTITY, index_near(5)};
    joints[1] = (SkSkinJoint){IDENTITY, index_near(SK_IN_LEVEL)};
    shape->deforming_mesh = mesh;
    skin->joint_count = 2;
    skin->joints = joints;
    skin->points = CORNERS;
    skin->influences = influences;
    skin->weights = weights;
}

static void define_colliders(SkRigDef* def) {
    static const int32_t kinds[] = {SK_CAPSULE, SK_PLANE, SK_DEFORMING_MESH, SK_PIN, SK_BOX};
    SkColliderDef* shapes = array_of(COLLIDERS, sizeof *shapes);
    SkRigCollider* colliders = array_of(COLLIDERS, sizeof *colliders);
    int32_t* stopped = array_of(COLLIDERS, sizeof *stopped);
    for (int32_t i = 0; i < COLLIDERS; i++) {
        shapes[i] = (SkColliderDef){.shape = index_near(kinds[i]), .spring_count = 1};
        shapes[i].carrier = index_near(-1);
        stopped[i] = index_near(1);
        colliders[i] = (SkRigCollider){.transform = IDENTITY, .size = vector_near(0.1, 0.1, 0.1)};
        colliders[i].node = index_near(i == COLLIDERS - 1 ? SK_IN_WORLD : 5);
        colliders[i].gives_way = index_near(i == 1);
        colliders[i].scales = colliders[i].is_worn = choose(2);
    }
    define_skin(&shapes[2], &colliders[2]);
    SkWindField* wind = array_of(1, sizeof *wind);
    *wind = (SkWindField){IDENTITY, 3, number_near(1.5, 16), 0, 9, index_near(0), 0};
    def->solver.colliders = shapes;
    def->solver.stopped_springs = stopped;
    def->colliders = colliders;
    def->winds = wind;
    def->wind_count = choose(2);
}

static void play_frame(SkRig* rig, double seconds, SkLocal* locals, SkTransform* transforms) {
    for (int i = 0; i < NODES; i++) {
        locals[i].translation = vector_near(0.1 * (i % 3), -0.2, choose(8) / 20.0);
        locals[i].rotation = (SkQuat){number_near(1, 256), 0, 0, 0};
        locals[i].scale = vector_near(1, 1, 1);
        transforms[i] = IDENTITY;
        transforms[i].origin = vector_near(0, 0, 0);
    }
    SkRigFrame frame = {seconds, seconds - 0.05, transforms[0], .colliders = transforms};
    frame.wind = vector_near(1, 0, 0);
    frame.restarts = choose(16) == 15 ? 1 + choose(2) : SK_GOES_ON;
    frame.teleports = choose(8) == 7;
    SkRigPose pose = {transforms[1], choose(2), locals};
    sk_begin_frame(rig, &frame);
    double wanted = 0;
    for (int count = choose(2) * choose(8); count > 0 && sk_wants_pose(rig, &wanted); count--) {
        sk_add_pose(rig, &pose);
    }
    if (choose(8) < 7) {
        sk_follow_pose(rig, &pose);
    }
    sk_show_pose(rig, &pose, transforms);
}

int LLVMFuzzerTestOneInput(const uint8_t* input, size_t size) {
    static const double rates[] = {0, 24, 0.01, 200};
    bytes = input;
    left = size;
    SkRigDef def = {.solver = {.step = 1.0 / 60, .spring_count = SPRINGS}, .node_count = NODES};
    def.solver.collider_count = def.solver.stopped_count = COLLIDERS;
    def.unit = number_near(1, 64);
    def.teleport_distance = number_near(8, 8);
    def.poses_per_second = rates[choose(4)];
    def.anchor = index_near(0);
    define_springs(&def);
    define_colliders(&def);
    size_t needed = sk_rig_size(&def);
    if (size == 0 && needed == 0) {
        __builtin_trap(); // With no damage, the definition must be accepted.
    }
    SkRig* rigs[] = {array_of(1, needed), array_of(1, needed)};
    if (sk_create_rig(rigs[0], needed, &def) == SK_OK) {
        sk_create_rig(rigs[1], needed, &def);
        SkLocal* locals = array_of(NODES, sizeof *locals);
        SkTransform* transforms = array_of(NODES, sizeof *transforms);
        double seconds = 0;
        for (int frame = 0; frame < FRAMES; frame++) {
            if (frame == FRAMES / 2) {
                sk_take_over_rig(rigs[1], rigs[0]);
            }
            seconds += (choose(8) - 1) / 150.0;
            play_frame(rigs[frame >= FRAMES / 2], seconds, locals, transforms);
        }
    }
    while (block_count > 0) {
        free(blocks[--block_count]);
    }
    return 0;
}
