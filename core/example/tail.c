// SPDX-License-Identifier: MIT
// This example plays a tail of three bones on a body that runs for a second, and then stops.
// It prints the time and the place of the tail's tip on the body. docs/c-library.md explains it.
#include "swaykit_rig.h"

#include <stdio.h>
#include <stdlib.h>

enum { BONES = 3, FRAMES = 200 };

static const double FRAME_SECONDS = 1.0 / 40;
static const SkTransform IDENTITY = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}};

// A game fills these in from a rig of SWAYKIT_springs. They must outlive the SkRig.
static SkSpringDef spring_defs[BONES];
static SkRigSpring springs[BONES];
static SkRigNode nodes[BONES];

static SkRigDef define_tail(void) {
    for (int32_t i = 0; i < BONES; i++) {
        spring_defs[i] = (SkSpringDef){.parent = i - 1,
                                       .beside = -1,
                                       .settings = {[SK_STIFFNESS] = 60,
                                                    [SK_DAMPING] = 6,
                                                    [SK_MASS] = 1,
                                                    [SK_WEIGHT] = 1,
                                                    [SK_MAX_ANGLE_DEGREES] = 70,
                                                    [SK_LIMIT_X_DEGREES_LEAST] = -180,
                                                    [SK_LIMIT_X_DEGREES_MOST] = 180,
                                                    [SK_LIMIT_Z_DEGREES_LEAST] = -180,
                                                    [SK_LIMIT_Z_DEGREES_MOST] = 180}};
        springs[i] = (SkRigSpring){.tip = {0, -0.3, 0},
                                   .side = {1, 0, 0},
                                   .node = i,
                                   .tip_node = -1,
                                   .object = SK_IN_MODEL,
                                   .center = SK_NO_CENTER};
        nodes[i] = (SkRigNode){.parent = i == 0 ? SK_IN_MODEL : i - 1, .spring = i};
    }
    return (SkRigDef){.solver = {.step = 1.0 / 60, .springs = spring_defs, .spring_count = BONES},
                      .unit = 1,
                      .teleport_distance = 8,
                      .nodes = nodes,
                      .springs = springs,
                      .node_count = BONES,
                      .anchor = SK_IN_MODEL};
}

static SkVec3 transformed(const SkTransform* t, SkVec3 p) {
    return (SkVec3){t->origin.x + t->x.x * p.x + t->y.x * p.y + t->z.x * p.z,
                    t->origin.y + t->x.y * p.x + t->y.y * p.y + t->z.y * p.z,
                    t->origin.z + t->x.z * p.x + t->y.z * p.y + t->z.z * p.z};
}

int main(void) {
    SkRigDef def = define_tail();
    size_t size = sk_rig_size(&def);
    SkRig* rig = malloc(size);
    SkStatus status = sk_create_rig(rig, size, &def);

    // This is the animation, which a game would change on each frame.
    SkLocal animated[BONES];
    for (int i = 0; i < BONES; i++) {
        animated[i] = (SkLocal){{0, i == 0 ? 0 : -0.3, 0}, {1, 0, 0, 0}, {1, 1, 1}};
    }
    SkRigPose pose = {.placement = IDENTITY, .locals = animated};
    for (int number = 0; number < FRAMES && status == SK_OK; number++) {
        SkRigFrame frame = {.seconds = number * FRAME_SECONDS, .world = IDENTITY};
        frame.world.origin.x = 2 * (frame.seconds < 1 ? frame.seconds : 1);

        SkTransform swung[BONES];
        sk_begin_frame(rig, &frame);
        sk_follow_pose(rig, &pose);
        status = sk_show_pose(rig, &pose, swung);

        SkVec3 tip = springs[BONES - 1].tip;
        for (int i = BONES - 1; i >= 0 && status == SK_OK; i--) {
            tip = transformed(&swung[i], tip);
        }
        printf("%.3f %.5f %.5f %.5f\n", frame.seconds, tip.x, tip.y, tip.z);
    }
    free(rig);
    return status == SK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
