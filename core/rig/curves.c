// SPDX-License-Identifier: MIT
// This file interpolates between samples, exactly as addon/motion/interpolation.py does.
#include "rig.h"

enum { WIDEST = 4 };

// A move starts suddenly if it bends the animation this many times more than the sample before did,
// and by more than this many meters.
#define SUDDEN 20.0
#define LEAST_BEND 1e-4

// This is a place between the second and the third of four samples.
typedef struct Span {
    const Sample* samples[4];
    bool is_first; // The first sample is then the one after the fourth, as there is none before.
    bool leaps[4]; // The motion leaps to these samples.
    double share;
} Span;

// This is one value around a span.
typedef struct Parabola {
    double start[WIDEST], change[WIDEST], early[WIDEST], late[WIDEST], bulge[WIDEST];
} Parabola;

// Return a span whose leaps are the springs', and also a collider's unless that is -1.
static Span span_at(const SkRig* rig, double position, int32_t collider) {
    int64_t number = whole_part(position + 1e-7);
    Span span = {.is_first = number == 0, .share = position - (double)number};
    for (int k = 0; k < 4; k++) {
        span.samples[k] = sample_at(rig, number + k + KEPT_SAMPLES - 1);
    }
    for (int k = 0; k < 4; k++) {
        const Sample* now = span.samples[k];
        const Sample* before = span.samples[(k + 3) % 4];
        bool leaps =
            now->leaps->teleports != before->leaps->teleports ||
            now->leaps->cuts != before->leaps->cuts ||
            (collider >= 0 && now->collider_leaps[collider] != before->collider_leaps[collider]);
        span.leaps[k] = leaps && k != (span.is_first ? 1 : 0);
    }
    return span;
}

static double squared_length(const double* values, int width) {
    double sum = 0;
    for (int k = 0; k < width; k++) {
        sum += square(values[k]);
    }
    return sum;
}

// Fill in the change up to the first sample, by going on with the cubic through the first four.
static void change_before_start(const Span* span, const double* const* rows, int width,
                                double* change) {
    double first[WIDEST];
    for (int k = 0; k < width; k++) {
        first[k] = rows[2][k] - rows[1][k];
        change[k] = 3 * first[k] - 3 * (rows[3][k] - rows[2][k]) + rows[0][k] - rows[3][k];
    }
    double most = 3 * square_root(squared_length(first, width));
    double factor = lesser(1, most / (square_root(squared_length(change, width)) + TINY));
    bool is_smooth = !(span->leaps[0] || span->leaps[2] || span->leaps[3]);
    for (int k = 0; k < width; k++) {
        change[k] *= is_smooth ? factor : 0;
    }
}

// `offset` finds the value among a sample's numbers.
static Parabola parabola_of(const Span* span, ptrdiff_t offset, int width) {
    const double* rows[4];
    for (int k = 0; k < 4; k++) {
        rows[k] = span->samples[k]->numbers + offset;
    }
    double before[WIDEST];
    for (int k = 0; k < width; k++) {
        before[k] = span->leaps[1] ? 0 : rows[1][k] - rows[0][k];
    }
    if (span->is_first) {
        change_before_start(span, rows, width, before);
    }
    Parabola p = {0};
    for (int k = 0; k < width; k++) {
        // In the span before a leap, the motion carries on at its previous velocity.
        p.start[k] = rows[1][k];
        p.change[k] = span->leaps[2] ? before[k] : rows[2][k] - rows[1][k];
        p.early[k] = span->leaps[1] ? 0 : p.change[k] - before[k];
        p.late[k] = span->leaps[2] || span->leaps[3] ? 0 : rows[3][k] - rows[2][k] - p.change[k];
    }
    double early = squared_length(p.early, width);
    double late = squared_length(p.late, width);
    double half = 0.5 / (early + late + TINY);
    for (int k = 0; k < width; k++) {
        p.bulge[k] = p.early[k] * (late * half) + p.late[k] * (early * half);
    }
    return p;
}

static ptrdiff_t offset_of(const SkRig* rig, const void* value) {
    return (const double*)value - rig->current.numbers;
}

// Interpolate one value of the rig's current sample, of `size` bytes.
static void curve(const SkRig* rig, const Span* span, void* value, size_t size) {
    int width = (int)(size / sizeof(double));
    Parabola p = parabola_of(span, offset_of(rig, value), width);
    for (int k = 0; k < width; k++) {
        double slope = p.change[k] + (span->share - 1) * p.bulge[k];
        ((double*)value)[k] = p.start[k] + span->share * slope;
    }
}

static void interpolate_springs(const SkRig* rig, const Span* span) {
    const Sample* current = &rig->current;
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        SkMount* mount = &current->mounts[i];
        curve(rig, span, &mount->rotation, sizeof(Quat));
        curve(rig, span, &mount->head, sizeof(Vec3));
        curve(rig, span, &mount->length, sizeof(double));
        mount->rotation = quat_unit(mount->rotation);
        curve(rig, span, &current->tips[i], sizeof(Vec3));
        current->breezes[i] = lerp(current->breezes[i], span->samples[2]->breezes[i], span->share);
    }
    for (int32_t space = 1; space < rig->space_count; space++) {
        Rigid* center = &current->centers[space];
        curve(rig, span, &center->rotation, sizeof(Quat));
        curve(rig, span, &center->position, sizeof(Vec3));
        center->rotation = quat_unit(center->rotation);
    }
}

void sk_interpolate(const SkRig* rig, double position) {
    Span span = span_at(rig, position, -1);
    sk_copy_sample(rig, &rig->current, span.samples[1]);
    if (span.share < 1e-7) {
        return;
    }
    interpolate_springs(rig, &span);
    for (int32_t k = 0; k < rig->joint_count; k++) {
        SkTransform* joint = &rig->current.joints[k];
        Vec3* columns[] = {&joint->x, &joint->y, &joint->z, &joint->origin};
        for (int column = 0; column < 4; column++) {
            curve(rig, &span, columns[column], sizeof(Vec3));
        }
    }
    for (int32_t i = 0; i < rig->own_collider_count; i++) {
        Span own = span_at(rig, position, i);
        SkPlacement* placement = &rig->current.placements[i];
        const SkPlacement* next = &own.samples[2]->placements[i];
        curve(rig, &own, &placement->rotation, sizeof(Quat));
        curve(rig, &own, &placement->position, sizeof(Vec3));
        placement->rotation = quat_unit(placement->rotation);
        placement->size = lerp(placement->size, next->size, own.share);
        placement->half_length = mix(placement->half_length, next->half_length, own.share);
    }
}

Vec3 sk_tip_slope(const SkRig* rig, int32_t spring, double position) {
    Span span = span_at(rig, position, -1);
    Parabola p = parabola_of(&span, offset_of(rig, &rig->current.tips[spring]), 3);
    return add_scaled((Vec3){p.change[0], p.change[1], p.change[2]},
                      (Vec3){p.bulge[0], p.bulge[1], p.bulge[2]}, 2 * span.share - 1);
}

// Return the most that a value of `size` bytes bends at a span's first sample.
static double bend_of(const SkRig* rig, const Span* span, const void* value, size_t size) {
    int width = (int)(size / sizeof(double));
    Parabola p = parabola_of(span, offset_of(rig, value), width);
    double bend = 0;
    for (int k = 0; k < width; k++) {
        bend = greater(bend, absolute(p.early[k]));
    }
    return bend;
}

double sk_bend_before(const SkRig* rig, double position) {
    Span span = span_at(rig, position, -1);
    const Sample* current = &rig->current;
    double bend = 0;
    for (int32_t i = 0; i < rig->def.solver.spring_count; i++) {
        bend = greater(bend, bend_of(rig, &span, &current->tips[i], sizeof(Vec3)));
        bend = greater(bend, bend_of(rig, &span, &current->breezes[i], sizeof(Vec3)));
    }
    for (int32_t i = 0; i < rig->own_collider_count; i++) {
        bend = greater(bend, bend_of(rig, &span, &current->placements[i].rotation, sizeof(Quat)));
        bend = greater(bend, bend_of(rig, &span, &current->placements[i].position, sizeof(Vec3)));
    }
    return bend;
}

double sk_sudden_share(double bend, double earlier_bend) {
    return clamp(bend / (SUDDEN * earlier_bend + LEAST_BEND) - 1, 0, 1);
}
